"""The look-angle experiment: how well roads and travel times are extracted as the sensor tilts."""

import tempfile
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from itertools import groupby, product
from pathlib import Path

import geopandas as gpd
import numpy as np
import pandas as pd
import rasterio
from numpy.typing import NDArray

from mapupdate.errors import InputError
from mapupdate.extraction.routes import RoadNetwork
from mapupdate.files import StrPath, bundled
from mapupdate.geo.grid import Grid
from mapupdate.geo.imagery import Imagery
from mapupdate.geo.road_map import RoadMap
from mapupdate.models.weights import Weights
from mapupdate.pipeline.extraction import extract
from mapupdate.progress import Progress, silent
from mapupdate.scoring.apls import WEIGHTS, apls
from mapupdate.sources.looks import LOOKS, Look, simulate_optics
from mapupdate.sources.mvoi import MVOI_BANDS, find_chips
from mapupdate.sources.town import generate_town
from mapupdate.training.mixtures import is_held_out_tile

LARGEST_SUBJECT_KM2 = 25


@dataclass(frozen=True, eq=False)
class Subject:
    """A place with known roads. `view` gives its RGB pixels on `grid` from a look, or None if it has no such look."""

    source: str
    is_simulated: bool
    grid: Grid
    roads: gpd.GeoDataFrame
    view: Callable[[Look], NDArray | None]


def _roads_on(grid: Grid, ways: gpd.GeoDataFrame) -> gpd.GeoDataFrame:
    roads = ways[ways["is_road"]] if "is_road" in ways else ways
    return roads.to_crs(grid.crs).clip(grid.bounds, keep_geom_type=True, sort=True)


def town_subject(seed: int, size_m: float = 768) -> Subject:
    """A generated town at its new date, where buildings and trees lean."""
    town = generate_town(seed, size_m)
    grid = Grid.covering(town.bounds, town.crs.to_string())
    return Subject(
        "generated towns",
        True,
        grid,
        town.roads("new"),
        lambda look: town.render("new", gsd_m=grid.gsd_m, look=look),
    )


def image_subject(imagery: Imagery, roads: gpd.GeoDataFrame, grid: Grid | None = None) -> Subject:
    """A real image seen through each look's optics. Nothing leans."""
    grid = grid or imagery.grid()
    if grid.area_km2 > LARGEST_SUBJECT_KM2:
        raise InputError(
            f"{imagery.path}: is over the {LARGEST_SUBJECT_KM2} km² that looks are simulated on. Use a part."
        )
    rgb, valid = imagery.read(grid)
    return Subject(
        "real images, simulated optics",
        True,
        grid,
        _roads_on(grid, roads),
        lambda look: simulate_optics(rgb, look, grid.gsd_m) * valid[..., None],
    )


def mvoi_subjects(folder: StrPath) -> list[Subject]:
    """The labelled tiles of a SpaceNet MVOI folder that training leaves out."""
    chips = sorted(
        (c for c in find_chips(folder) if c.roads_path and is_held_out_tile(c.tile)), key=lambda c: c.tile
    )
    if not chips:
        raise InputError(
            f"{folder}: none of its held-out tiles has road labels. Add spacenet-roads_<tile>_speed.geojson files."
        )
    return [
        _mvoi_subject({chip.look: chip.image_path for chip in members}, roads_path)
        for roads_path, members in groupby(chips, key=lambda chip: chip.roads_path)
        if roads_path
    ]


def _mvoi_subject(paths: Mapping[Look, Path], roads_path: Path) -> Subject:
    grid = Imagery.open(next(iter(paths.values())), bands=MVOI_BANDS).grid()

    def view(look: Look) -> NDArray | None:
        return Imagery.open(paths[look], bands=MVOI_BANDS).read(grid)[0] if look in paths else None

    return Subject(
        "SpaceNet MVOI", False, grid, _roads_on(grid, RoadMap.open(roads_path).ways(grid.crs)), view
    )


def score_view(
    subject: Subject, rgb: NDArray, weights: StrPath | Weights | None = None
) -> tuple[RoadNetwork, dict[str, float]]:
    """Extract the roads in one view as `mapupdate extract` would, and give their `apls_length` and `apls_time`."""
    grid = subject.grid
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        path = Path(folder, "view.tif")
        with rasterio.open(
            path, "w", "GTiff", grid.width, grid.height, 3, grid.crs, grid.transform, "uint8"
        ) as file:
            file.write(np.moveaxis(rgb, -1, 0))
        network = extract(path, weights=weights)
    return network, {f"apls_{weight}": apls(subject.roads, network.edges, weight).score for weight in WEIGHTS}


def look_angle_table(
    subjects: Sequence[Subject],
    models: Mapping[str, StrPath | Weights | None] | None = None,
    looks: Sequence[Look] = LOOKS,
    progress: Progress = silent,
) -> pd.DataFrame:
    """Mean APLS with its standard error over subjects, for each source, model and look."""
    models = {name: Weights.open(weights) for name, weights in (models or {"shipped": None}).items()}
    subjects, rows = [subject for subject in subjects if not subject.roads.empty], []
    for done, (subject, look) in enumerate(product(subjects, looks)):
        progress("Scoring looks", done, len(subjects) * len(looks))
        if (rgb := subject.view(look)) is not None:
            row = {"source": subject.source, "simulated": subject.is_simulated, "catalog_id": look.catalog_id}
            row |= {"signed_angle_deg": look.signed_angle_deg, "bin": look.bin}
            rows += [
                row | {"model": name} | score_view(subject, rgb, weights)[1]
                for name, weights in models.items()
            ]
    if not rows:
        raise InputError(
            "There are no true roads to score the looks against. Give a map with roads in the area."
        )
    keys = ["source", "simulated", "model", "catalog_id", "signed_angle_deg", "bin"]
    statistics = {
        f"apls_{w}{suffix}": (f"apls_{w}", how)
        for w in WEIGHTS
        for suffix, how in (("", "mean"), ("_se", "sem"))
    }
    return (
        pd.DataFrame(rows)
        .groupby(keys, sort=False)
        .agg(subjects=("apls_length", "size"), **statistics)
        .reset_index()
    )


def shipped_table() -> pd.DataFrame:
    """The five models' table on generated towns, as docs/look-angles.md's command made it."""
    return pd.read_csv(bundled("sample_data") / "look_angles.csv", dtype={"model": str, "catalog_id": str})
