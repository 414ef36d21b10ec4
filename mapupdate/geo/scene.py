"""Two dates of imagery and an optional map of one place, on one grid."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import geopandas as gpd

from mapupdate.errors import InputError
from mapupdate.files import StrPath, digest
from mapupdate.geo.grid import Bounds, Grid
from mapupdate.geo.imagery import Imagery
from mapupdate.geo.raster_file import IMAGE_SUFFIXES
from mapupdate.geo.road_map import RoadMap
from mapupdate.geo.vectors import read_vectors

_SMALLEST_SIDE_M = 32


def _overlap(first: Bounds, second: Bounds) -> Bounds | None:
    west, south = max(first[0], second[0]), max(first[1], second[1])
    east, north = min(first[2], second[2]), min(first[3], second[3])
    return (west, south, east, north) if min(east - west, north - south) >= _SMALLEST_SIDE_M else None


def _image_in(folder: Path, date: str) -> Path:
    for name in (*(date + suffix for suffix in (*IMAGE_SUFFIXES, ".vrt")), date):
        if (folder / name).exists():
            return folder / name
    raise InputError(f"{folder}: has no {date}.tif. A scene is a folder with old.tif and new.tif.")


@dataclass(frozen=True, eq=False)
class Scene:
    """A place at two dates. Make one with `Scene.open` or `Scene.from_files`; neither decodes the images."""

    name: str
    old: Imagery
    new: Imagery
    grid: Grid
    road_map: RoadMap | None = None
    truth_path: Path | None = None
    image_options: dict[str, Any] = field(default_factory=dict)

    @classmethod
    def open(cls, folder: StrPath, **options: Any) -> "Scene":
        """Open a folder with `old.tif`, `new.tif` and perhaps `roads.geojson` (or `.osm`) and `truth.geojson`.

        Options are those of `from_files`.
        """
        folder = Path(folder).resolve()
        if not folder.is_dir():
            raise InputError(f"{folder}: no such folder. A scene is a folder with old.tif and new.tif.")
        roads = folder / ("roads.geojson" if (folder / "roads.geojson").exists() else "roads.osm")
        files = {"road_map": roads, "truth": folder / "truth.geojson"}
        found: dict[str, Any] = {role: path for role, path in files.items() if path.exists()}
        options = {"name": folder.name, **found, **options}
        return cls.from_files(_image_in(folder, "old"), _image_in(folder, "new"), **options)

    @classmethod
    def from_files(
        cls,
        old: StrPath,
        new: StrPath,
        road_map: StrPath | gpd.GeoDataFrame | None = None,
        *,
        truth: StrPath | None = None,
        name: str | None = None,
        gsd_m: float | None = None,
        bands: Sequence[int] | None = None,
        crs: str | None = None,
    ) -> "Scene":
        """Bring two images, and a map if there is one, onto a grid over the ground that both show.

        `gsd_m`, `bands` and `crs` are as for `Imagery.open`. `truth` is only ever read for scoring.
        """
        options: dict[str, Any] = {"gsd_m": gsd_m, "bands": bands and list(bands), "crs": crs}
        before, after = Imagery.open(old, **options), Imagery.open(new, **options)
        if before.georeferenced != after.georeferenced:
            placed, loose = (before, after) if before.georeferenced else (after, before)
            raise InputError(
                f"{loose.path}: has no georeference, but {placed.path.name} has. Add a world file."
            )
        bounds = _overlap(after.bounds_in(after.metric_crs), before.bounds_in(after.metric_crs))
        if bounds is None:
            raise InputError(
                f"{before.path} and {after.path}: the two dates do not overlap by {_SMALLEST_SIDE_M} m. "
                "Check that they show the same place and name the right CRS."
            )
        grid = Grid.covering(bounds, after.metric_crs)
        opened_map = None if road_map is None else RoadMap.open(road_map)
        if opened_map is not None and not opened_map.features.empty:
            if not after.georeferenced:
                raise InputError(
                    f"{after.path}: has no georeference, so the map cannot be laid over it. "
                    "Add a world file, or leave the map out."
                )
            opened_map.check_covers(grid)
        truth_path = None if truth is None else Path(truth).resolve()
        return cls(name or after.path.stem, before, after, grid, opened_map, truth_path, options)

    @property
    def georeferenced(self) -> bool:
        """Whether the coordinates are a real place. If not, they are metres from the top left corner."""
        return self.new.georeferenced

    @property
    def key(self) -> str:
        """Names the pair of images by content. A cropped scene has its whole scene's key."""
        return digest(self.old.key, self.new.key)

    @cached_property
    def ways(self) -> gpd.GeoDataFrame:
        """The map's lines in the grid's CRS, as `RoadMap.ways` gives them. Empty without a map."""
        road_map = self.road_map or RoadMap.open(gpd.GeoDataFrame(geometry=[], crs=self.grid.crs))
        return road_map.ways(self.grid.crs)

    def truth(self) -> gpd.GeoDataFrame | None:
        """The labelled changes in the grid's CRS, if the scene has any. Detection never calls this."""
        if self.truth_path is None:
            return None
        truth = read_vectors(self.truth_path).to_crs(self.grid.crs)
        if "kind" not in truth and not truth.empty:
            raise InputError(f"{self.truth_path}: its features have no `kind`. Add one, such as new_road.")
        return truth if "kind" in truth else truth.assign(kind="")

    def crop(self, bounds: Bounds) -> "Scene":
        """The part within (west, south, east, north), given in the grid's CRS."""
        part = _overlap(self.grid.bounds, bounds)
        if part is None:
            raise InputError(
                f"{self.name}: the box covers under {_SMALLEST_SIDE_M} m of it. Draw a larger one."
            )
        column, row = (round(value) for value in ~self.grid.transform @ (part[0], part[3]))
        size = Grid.covering(part, self.grid.crs)
        return replace(self, grid=self.grid.window(column, row, size.width, size.height))

    def without_map(self) -> "Scene":
        """The same imagery with no map."""
        return replace(self, road_map=None)

    def reversed(self) -> "Scene":
        """The scene backwards in time."""
        return replace(self, old=self.new, new=self.old)

    def _repr_jpeg_(self) -> bytes | None:
        from mapupdate.plots.pictures import scene_picture

        return scene_picture(self)._repr_jpeg_()

    def __repr__(self) -> str:
        roads_km = self.ways[self.ways["is_road"]].length.sum() / 1000
        return f"<Scene {self.name}: {self.grid.area_km2:.2f} km², {roads_km:.1f} km of mapped road>"
