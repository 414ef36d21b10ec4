"""Continuing both networks on the user's own scene, with no labelling."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import shapely

from mapupdate.errors import InputError
from mapupdate.files import StrPath, write_atomically
from mapupdate.geo.grid import Grid
from mapupdate.geo.scene import Scene
from mapupdate.models.weights import MATCHER_FILE, ROADS_FILE, Weights
from mapupdate.pipeline.detection import Detector
from mapupdate.progress import Progress, silent
from mapupdate.training.labels import UNKNOWN, LabelledImage, building_layer_of_mask
from mapupdate.training.loop import Recipe
from mapupdate.training.matcher import train_matcher
from mapupdate.training.mixtures import Sources, labelled_by_map, towns
from mapupdate.training.pairs import Site
from mapupdate.training.roads import train_roads

DEFAULT_STEPS = 150
_LEARNING_RATE = 1.5e-4
_SITE_PX, _MAP_WINDOW_PX = 160, 512
_MOST_SITES, _MOST_MAP_WINDOWS = 400, 80
_LEAST_MAPPED_M = 500
_REHEARSAL_TOWNS = 3


def _shuffled_windows(grid: Grid, size_px: int, seed: int) -> list[tuple[int, int]]:
    corners = np.array(list(grid.tiles(size_px))) * size_px
    return [(column, row) for column, row in np.random.default_rng(seed).permutation(corners).tolist()]


def unchanged_sites(detector: Detector, seed: int = 0) -> list[Site]:
    """Windows to learn "the same place" from. Those with new construction would teach it wrongly."""
    evidence, sites = detector.evidence, []
    for column, row in _shuffled_windows(evidence.new.grid, _SITE_PX, seed):
        window = column, row, _SITE_PX, _SITE_PX
        built = [
            np.maximum(d.read("road", *window), d.read("building", *window))
            for d in (evidence.old, evidence.new)
        ]
        changed = np.abs(np.subtract(*built, dtype=int)) > 170
        if changed.mean() < 0.04 and all(
            d.read("valid", *window).mean() > 240 for d in (evidence.old, evidence.new)
        ):
            dates = [date.imagery.read(date.grid.window(*window))[0] for date in (evidence.old, evidence.new)]
            sites.append(Site.seen_by(evidence.weights.roads, dates, (column, row)))
            if len(sites) == _MOST_SITES:
                break
    return sites


def _mapped_windows(detector: Detector, seed: int) -> list[LabelledImage]:
    """The old image labelled by the map. The network's own buildings keep that head from drifting."""
    old, images = detector.evidence.old, []
    ways = detector.scene.ways.assign(speed_mph=0.0)  # most maps' speeds are guesses
    ways.geometry = ways.translate(
        old.grid.west - detector.map_grid.west, old.grid.north - detector.map_grid.north
    )
    for column, row in _shuffled_windows(old.grid, _MAP_WINDOW_PX, seed):
        window = (
            column,
            row,
            min(_MAP_WINDOW_PX, old.grid.width - column),
            min(_MAP_WINDOW_PX, old.grid.height - row),
        )
        image = labelled_by_map(old.imagery, old.grid.window(*window), ways)
        if image.walks is not None:
            road, seen = image.layers[..., 0], old.read("building", *window)
            # A road that the network is sure of may be missing from the map, and must not be taught as none.
            road[(road == 0) & (old.read("road", *window) > 180)] = UNKNOWN
            mask = np.select([seen > 150, seen < 50], [255, 0], UNKNOWN).astype(np.uint8)
            image.layers[..., 1] = building_layer_of_mask(mask, old.grid.gsd_m)
            images.append(image)
            if len(images) == _MOST_MAP_WINDOWS:
                break
    return images


def adapt(
    scene: Scene,
    out: StrPath,
    *,
    weights: StrPath | Weights | None = None,
    steps: int = DEFAULT_STEPS,
    seed: int = 0,
    progress: Progress = silent,
) -> Path:
    """Write a weights folder suited to a scene: the classifier learns from its pair, the road network from its map."""
    out, start = Path(out), Weights.open(weights)
    detector = Detector(scene, weights=start, progress=progress)
    sites = unchanged_sites(detector, seed)
    mapped_m = scene.ways[scene.ways["is_road"]].intersection(shapely.box(*scene.grid.bounds)).length.sum()
    if len(sites) < 3 and mapped_m < _LEAST_MAPPED_M:
        raise InputError(
            f"{scene.name}: has too little unchanged ground or mapped road to learn from. Use a larger area."
        )
    recipe = Recipe(steps, learning_rate=_LEARNING_RATE, seed=seed, data={"adapted_to": scene.key})
    for name, path in ((MATCHER_FILE, start.matcher), (ROADS_FILE, start.roads)):
        write_atomically(out / name, path.read_bytes())
    if len(sites) >= 3:
        train_matcher(
            sites, replace(recipe, batch_size=16), out / MATCHER_FILE, start=start.matcher, progress=progress
        )
    if mapped_m >= _LEAST_MAPPED_M:
        mixture = [(0.75, _mapped_windows(detector, seed)), (0.25, towns(Sources(towns=_REHEARSAL_TOWNS)))]
        train_roads(mixture, recipe, out / ROADS_FILE, start=start.roads, progress=progress)
    return out
