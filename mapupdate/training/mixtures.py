"""The data sets that can be mixed in a training run, by name."""

import zlib
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal

import geopandas as gpd
import numpy as np
import shapely
from rasterio.features import rasterize

from mapupdate.errors import InputError
from mapupdate.geo.drawing import grow
from mapupdate.geo.grid import GSD_M, Grid
from mapupdate.geo.imagery import Imagery
from mapupdate.geo.lines import network_labels
from mapupdate.geo.road_map import RoadMap
from mapupdate.models.confidences import read_blanked
from mapupdate.progress import Progress, silent
from mapupdate.sources.looks import LOOKS, Look
from mapupdate.sources.mvoi import MVOI_BANDS, find_chips
from mapupdate.sources.town import generate_town
from mapupdate.training import real_data
from mapupdate.training.labels import (
    UNKNOWN,
    LabelledImage,
    building_layer_of_polygons,
    road_layer,
    speed_layer,
)
from mapupdate.training.pairs import Site
from mapupdate.training.roads import Mixture

FIRST_TRAINING_TOWN_SEED = 1000
"""Lower seeds are for the sample and for scoring."""

_TOWN_SIZE_M = 1024
LOOK_SETS = {
    "7": LOOKS[:1],
    **{b: tuple(k for k in LOOKS if k.bin == b) for b in ("NADIR", "OFF", "VOFF")},
    "ALL": LOOKS,
}
"""The looks that each of the look-angle paper's five models trains on."""


@dataclass(frozen=True)
class Sources:
    """Where the data sets come from."""

    data: Path | None = None
    mvoi: Path | None = None
    teacher: Path | None = None
    looks: Sequence[Look] = ()
    towns: int = 40


def labelled_by_map(imagery: Imagery, grid: Grid, ways: gpd.GeoDataFrame) -> LabelledImage:
    """A window of imagery, labelled by rows of `RoadMap.ways`. Tunnels and no data are unknown."""
    rgb, valid = read_blanked(imagery, grid)
    roads = ways[ways["is_road"]]
    roads = roads.iloc[np.sort(roads.sindex.query(shapely.box(*grid.bounds).buffer(20)))]
    lines, visible = grid.to_pixels(roads.geometry.to_numpy()), roads["is_visible"].to_numpy()
    road = np.where(valid, road_layer(rgb.shape, lines[visible], GSD_M, unsure=lines[~visible]), UNKNOWN)
    speed = speed_layer(rgb.shape, lines[visible], roads["speed_mph"].to_numpy()[visible], GSD_M)
    return LabelledImage.of(
        rgb, GSD_M, lines=lines[visible], road=road, speed=np.where(valid, speed, UNKNOWN)
    )


def towns(sources: Sources) -> list[LabelledImage]:
    """Generated towns, which have every label. Their traps are unknown: one image cannot tell them from roads."""
    images = []
    for number in range(sources.towns):
        town = generate_town(FIRST_TRAINING_TOWN_SEED + number, _TOWN_SIZE_M, tracts=number % 5 in (1, 3))
        date: Literal["old", "new"] = "old" if number % 4 == 3 else "new"
        look = sources.looks[number % len(sources.looks)] if sources.looks else None
        rgb, grid, roads = (
            town.render(date, gsd_m=GSD_M, look=look),
            Grid.covering(town.bounds, town.crs.to_string()),
            town.roads(date),
        )
        lines, traps, footprints = (
            grid.to_pixels(f.geometry.to_numpy()) for f in (roads, town.traps, town.buildings(date))
        )
        road = road_layer(rgb.shape, lines, GSD_M)
        if len(traps):
            road[grow(rasterize(traps, rgb.shape[:2], dtype="uint8"), 2) & (road == 0)] = UNKNOWN
        building = building_layer_of_polygons(rgb.shape, footprints, GSD_M)
        speed = speed_layer(rgb.shape, lines, roads["speed_mph"].to_numpy(), GSD_M)
        images.append(LabelledImage.of(rgb, GSD_M, lines=lines, road=road, building=building, speed=speed))
    return images


def naip_pair_sites(data: Path, road_weights: Path, *, held_out: bool = False) -> list[Site]:
    """The NAIP sites with the roads and buildings that a network sees in them."""
    sites = real_data.naip_sites(data, held_out=held_out)
    return [Site.seen_by(road_weights, site.years, site.transform @ (0, 0)) for site in sites]


def naip_model_labelled(sources: Sources) -> list[LabelledImage]:
    """Leaf-on suburbs with no map, labelled by the starting network where all years agree with confidence."""
    if sources.teacher is None:
        raise InputError("naip-model-labelled needs a network to label it. Give one with --start.")
    images = []
    for naip in real_data.naip_sites(_data(sources)):
        if naip.city != "santa_monica":
            site = Site.seen_by(sources.teacher, naip.years, (0, 0))
            groups = network_labels(site.lines)
            sure = site.lines[(np.bincount(groups, shapely.length(site.lines)) > 40)[groups]]
            road = road_layer(site.road.shape, sure, GSD_M)
            road[(road == 0) & grow((site.road > 30) & ~grow(road, 2), 4)] = UNKNOWN
            images += [LabelledImage.of(rgb, GSD_M, lines=sure, road=road) for rgb in site.dates]
    return images


def mvoi(sources: Sources) -> list[LabelledImage]:
    """The labelled chips of a SpaceNet MVOI folder, less the tiles that `look-angles` scores on."""
    if sources.mvoi is None:
        raise InputError("The mvoi data set needs its folder. Give it with --mvoi.")
    images = []
    for chip in find_chips(sources.mvoi):
        if chip.roads_path and not is_held_out_tile(chip.tile) and chip.look in (sources.looks or LOOKS):
            imagery = Imagery.open(chip.image_path, bands=MVOI_BANDS)
            grid = imagery.grid()
            images.append(labelled_by_map(imagery, grid, RoadMap.open(chip.roads_path).ways(grid.crs)))
    return images


def is_held_out_tile(tile: str) -> bool:
    """One MVOI tile in five, at every angle, is kept for scoring."""
    return zlib.crc32(tile.encode()) % 5 == 0


def _data(sources: Sources) -> Path:
    if sources.data is None:
        raise InputError("The real data sets need their folder. Give it with --data.")
    return sources.data


DATA_SETS: dict[str, Callable[[Sources], list[LabelledImage]]] = {
    "massachusetts-roads": lambda sources: real_data.massachusetts_roads(_data(sources)),
    "massachusetts-buildings": lambda sources: real_data.massachusetts_buildings(_data(sources)),
    "santa-monica": lambda sources: real_data.santa_monica(_data(sources)),
    "naip-model-labelled": naip_model_labelled,
    "towns": towns,
    "mvoi": mvoi,
}
HAS_OWN_LOOKS = ("towns", "mvoi")
"""Other data sets are seen from above, and get a look's optics when cropped."""


def load_mixture(shares: Mapping[str, float], sources: Sources, progress: Progress = silent) -> Mixture:
    """Load the named data sets, each with its share of the crops."""
    if unknown := sorted(shares.keys() - DATA_SETS.keys()):
        raise InputError(f"There is no data set {unknown[0]!r}. Choose from {', '.join(DATA_SETS)}.")
    mixture = []
    for done, (name, share) in enumerate(shares.items()):
        progress("Loading data", done, len(shares), name)
        images = DATA_SETS[name](sources)
        if not images:
            raise InputError(f"The data set {name} has no labelled images to train on. Check its folder.")
        looks = () if name in HAS_OWN_LOOKS else sources.looks
        mixture.append((share, [replace(image, looks=looks) for image in images]))
    progress("Loading data", len(shares), len(shares))
    return mixture
