"""What `detect` found, and its files."""

import json
import os
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any

import geopandas as gpd
import numpy as np
import shapely

from mapupdate.change.candidates import COLUMNS
from mapupdate.change.thresholds import Thresholds
from mapupdate.errors import InputError
from mapupdate.files import StrPath, atomic_path
from mapupdate.geo.grid import Grid, for_files
from mapupdate.geo.lines import Lines, as_lines, join_onto, network_labels
from mapupdate.geo.scene import Scene
from mapupdate.geo.vectors import geojson_text
from mapupdate.pipeline.alignment import Alignment

FORMAT_VERSION = 1
CANDIDATES_FILE = "candidates.geojson"
SETTINGS_FILE = "settings.json"


@dataclass(frozen=True, eq=False)
class Result:
    """Candidate edits, kept and pruned, in the scene grid's CRS and the map's frame."""

    scene: Scene
    candidates: gpd.GeoDataFrame
    thresholds: Thresholds
    method: str
    find: tuple[str, ...]
    alignment: Alignment = field(default_factory=Alignment)
    weights: dict[str, Any] = field(default_factory=dict)

    def kept(self, kind: str | None = None) -> gpd.GeoDataFrame:
        """The candidates that pass the thresholds, of one kind or of all."""
        kept = self.candidates[self.candidates["kept"]]
        return kept if kind is None else kept[kept["kind"] == kind]

    def with_filter(self, t_filter: float) -> "Result":
        """The same candidates, kept or pruned at another T_filter."""
        candidates = self.candidates.assign(kept=self.candidates["score"] >= t_filter)
        candidates["connected"] = _reaches_map(candidates, self.scene)
        return replace(self, candidates=candidates, thresholds=replace(self.thresholds, filter=t_filter))

    def roads_before(self) -> gpd.GeoDataFrame:
        """The mapped roads, with `speed_mph`."""
        return self.scene.ways.loc[self.scene.ways["is_road"], ["speed_mph", "geometry"]]

    def roads_after(self) -> gpd.GeoDataFrame:
        """The mapped roads less the removed stretches, joined with the new roads, with `speed_mph` and `is_new`."""
        return updated_roads(
            self.roads_before(), self.kept("new_road"), self.kept("removed_road").geometry.to_numpy()
        )

    def for_files(self, frame: gpd.GeoDataFrame) -> gpd.GeoDataFrame:
        """A frame in WGS 84, or in local metres with no CRS if the imagery has no georeference."""
        return for_files(frame, georeferenced=self.scene.georeferenced)

    def save(self, folder: StrPath) -> Path:
        """Write `candidates.geojson` and `settings.json` into a folder, and return it."""
        scene, folder = self.scene, Path(folder)
        paths = {
            "old": scene.old.path,
            "new": scene.new.path,
            "road_map": scene.road_map and scene.road_map.path,
            "truth": scene.truth_path,
        }
        settings = {
            "format_version": FORMAT_VERSION,
            "method": self.method,
            "find": self.find,
            "thresholds": asdict(self.thresholds),
            "alignment": asdict(self.alignment),
            "weights": self.weights,
            "georeferenced": scene.georeferenced,
            "grid": asdict(scene.grid),
            "saved_in": str(folder.resolve()),
            "scene": {
                "name": scene.name,
                **scene.image_options,
                **{k: p and str(p) for k, p in paths.items()},
            },
        }
        if scene.road_map is not None and scene.road_map.path is None:
            settings["scene"]["road_map"] = str((folder / "map.geojson").resolve())  # type: ignore[index]
            with atomic_path(folder / "map.geojson") as scratch:
                scratch.write_text(geojson_text(scene.road_map.features))
        with atomic_path(folder / CANDIDATES_FILE) as first, atomic_path(folder / SETTINGS_FILE) as second:
            first.write_text(geojson_text(self.for_files(self.candidates)))
            second.write_text(json.dumps(settings, indent=2) + "\n")
        return folder

    @classmethod
    def load(cls, folder: StrPath) -> "Result":
        """Open a folder that `save` wrote. The scene's files must be where they were, or have moved with it."""
        folder = Path(folder)
        try:
            settings = json.loads((folder / SETTINGS_FILE).read_bytes())
            if settings["format_version"] != FORMAT_VERSION:
                raise InputError(f"{folder}: was saved in a newer format. Upgrade mapupdate.")
            features = json.loads((folder / CANDIDATES_FILE).read_bytes())["features"]
            scene = replace(Scene.from_files(**_follow_move(settings, folder)), grid=Grid(**settings["grid"]))
            stored = gpd.GeoDataFrame.from_features(
                features, crs=4326 if scene.georeferenced else scene.grid.crs, columns=[*COLUMNS, "geometry"]
            )
            return cls(
                scene,
                stored.astype(COLUMNS).to_crs(scene.grid.crs),
                Thresholds(**settings["thresholds"]),
                settings["method"],
                tuple(settings["find"]),
                Alignment(**{name: tuple(shift) for name, shift in settings["alignment"].items()}),
                settings["weights"],
            )
        except InputError:
            raise
        except (OSError, ValueError, KeyError, TypeError) as error:
            raise InputError(
                f"{folder}: not a whole result ({error}). Name a folder that `mapupdate detect` wrote."
            ) from error

    def summary(self) -> str:
        """What was kept, in a line."""
        parts = []
        for find, kind, name in (("roads", "new_road", "new"), ("removed", "removed_road", "removed")):
            if find in self.find:
                kept = self.kept(kind)
                parts.append(f"{len(kept)} {name} roads ({kept['length_m'].sum() / 1000:.2f} km)")
        if "buildings" in self.find:
            parts.append(f"{len(self.kept('new_building'))} new buildings")
        return f"{', '.join(parts)}; {(~self.candidates['kept']).sum()} pruned"

    def explore(self) -> Any:
        """A leafmap swipe of the two dates with the candidates, for notebooks. It needs the `notebooks` extra."""
        from mapupdate.plots.explore import explore

        return explore(self)

    def _repr_jpeg_(self) -> bytes | None:
        from mapupdate.plots.pictures import result_picture

        return result_picture(self)._repr_jpeg_()

    def __repr__(self) -> str:
        return f"<Result {self.scene.name}: {self.summary()}>"


def _follow_move(settings: dict[str, Any], folder: Path) -> dict[str, Any]:
    """The scene's settings. A file that is gone is sought at the same place relative to the result's folder."""
    scene = dict(settings["scene"])
    for role in ("old", "new", "road_map", "truth"):
        if scene[role] and not Path(scene[role]).exists():
            moved = folder / os.path.relpath(scene[role], settings["saved_in"])
            scene[role] = moved if moved.exists() else scene[role]
    return scene


def updated_roads(
    before: gpd.GeoDataFrame, added: gpd.GeoDataFrame, removed: Lines, join_within_m: float = 0.3
) -> gpd.GeoDataFrame:
    """Roads less some stretches, and joined with added roads."""
    mapped, joined = join_onto(before.geometry.to_numpy(), added.geometry.to_numpy(), tolerance=join_within_m)
    gone = shapely.buffer(removed, 0.05, cap_style="flat")
    for stretch, road in shapely.STRtree(mapped.copy()).query(gone, "intersects").T:
        if shapely.intersection(mapped[road], gone[stretch]).length > 1:  # not a road that only crosses it
            mapped[road] = shapely.difference(mapped[road], gone[stretch])
    columns = {
        "speed_mph": np.concatenate([before["speed_mph"], added["speed_mph"]]),
        "is_new": np.repeat([False, True], [len(before), len(added)]),
    }
    roads = gpd.GeoDataFrame(columns, geometry=np.concatenate([mapped, joined]), crs=before.crs).explode()
    return roads[roads.length > 0.1].reset_index(drop=True)


def _reaches_map(candidates: gpd.GeoDataFrame, scene: Scene) -> np.ndarray:
    """Whether one can drive from the map into each new road, over kept roads. True for other kinds."""
    is_new_road = (candidates["kind"] == "new_road").to_numpy()
    geometries = candidates.geometry.to_numpy()
    mapped = shapely.STRtree(scene.ways.geometry[scene.ways["is_road"]].to_numpy())
    touches = np.zeros(len(candidates), bool)
    for end in (0, -1):
        touches[mapped.query(shapely.get_point(geometries, end), "dwithin", 0.3)[0]] = True
    kept = np.flatnonzero(is_new_road & candidates["kept"].to_numpy())
    groups = network_labels(as_lines(geometries[kept]))
    reached = kept[np.isin(groups, groups[touches[kept]])]
    touches[shapely.STRtree(geometries[reached]).query(geometries, "dwithin", 1e-3)[0]] = True
    return touches | ~is_new_road
