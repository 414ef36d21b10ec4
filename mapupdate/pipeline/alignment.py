"""Finding how far the old image and the map lie from the new image."""

from collections.abc import Callable
from dataclasses import dataclass

import cv2
import numpy as np
import shapely
from numpy.typing import NDArray

from mapupdate.change.evidence import Run
from mapupdate.change.mapped import MappedWays
from mapupdate.errors import InputError
from mapupdate.files import digest, write_atomically
from mapupdate.geo.drawing import draw_lines
from mapupdate.geo.grid import Grid, TileIndex
from mapupdate.geo.scene import Scene
from mapupdate.models import cache
from mapupdate.models.confidences import TILE_PX, Confidences
from mapupdate.models.workers import Workers
from mapupdate.pipeline.landmarks import landmark_shifts_m

_SMALLEST_SHIFT_M = 3.0
"""The networks forgive less than this, and leaning roofs make it unmeasurable."""

_CELL_M = 2
_REACH_CELLS = 100 // _CELL_M
_PEAK_CELLS = 6
_MOST_TILES, _LANDMARK_TILES = 9, 2
_CLEAR_LEAD = 1.5
_MISFIT_M = 8.0
_EDGE_GAIN = 110
_LEAST_BETWEEN_DATES, _LEAST_WITH_MAP = 300.0, 150.0
"""Agreement below these can be chance. A hundred metres of road give about 70."""

Shift = tuple[float, float]


@dataclass(frozen=True)
class Alignment:
    """How far east and north of its place in the new image a thing lies in the old image, and on the map."""

    old_shift_m: Shift = (0.0, 0.0)
    map_shift_m: Shift = (0.0, 0.0)

    def image_grid(self, grid: Grid, date: str) -> Grid:
        """Where to read the "old" or "new" image so that it fits a grid in the map's frame."""
        east_m, north_m = np.subtract(self.old_shift_m if date == "old" else (0, 0), self.map_shift_m)
        return grid.shifted(float(east_m), float(north_m))

    def __str__(self) -> str:
        shifts = {"old image": self.old_shift_m, "map": self.map_shift_m}
        return "; ".join(
            f"the {name} lies {east:+.0f} m east and {north:+.0f} m north of the new image"
            for name, (east, north) in shifts.items()
            if east or north
        )


def _detail(image: NDArray) -> NDArray:
    """An image at 2 m without its broad shading, which would match at any shift."""
    size = [max(1, extent // _CELL_M) for extent in image.shape[::-1]]
    small = cv2.resize(image, size, interpolation=cv2.INTER_AREA).astype(np.float32) / 255
    return small - cv2.blur(small, (11, 11))


def _agreement(reference: NDArray, other: NDArray) -> NDArray:
    """How well `other` fits `reference` when it lies at each offset within reach."""
    padded = np.pad(_detail(other), _REACH_CELLS)
    return cv2.matchTemplate(padded, _detail(reference), cv2.TM_CCORR)


def _clear_shift(agreement: NDArray, least: float) -> Shift | None:
    """The best offset, if no other comes close. Parallel streets fit in many ways, and then none is trusted."""
    row, column = np.unravel_index(agreement.argmax(), agreement.shape)
    rows, columns = np.indices(agreement.shape)
    away = np.hypot(rows - row, columns - column)
    best = agreement[row, column]
    if best < least or best < _CLEAR_LEAD * agreement[away > _PEAK_CELLS].max():
        return None
    weights = np.maximum(agreement - 0.8 * best, 0) * (away <= _PEAK_CELLS)
    east, south = ((np.average(axis, weights=weights) - _REACH_CELLS) * _CELL_M for axis in (columns, rows))
    return float(round(east)), float(round(-south))


def _refuse_misfit(shifts_m: NDArray, common_m: NDArray | Shift, what: str) -> None:
    """Stop if most places are clearly off by something other than the common shift."""
    errors_m = np.hypot(*(shifts_m - common_m).T)
    if (errors_m > _MISFIT_M).sum() >= max(3, len(errors_m) / 2):
        raise InputError(
            f"{what} by amounts that differ across the area by up to {errors_m.max():.0f} m, so no shift can "
            "correct it. It is probably turned or scaled: georeference it again."
        )


def _common_shift(agreements: NDArray, least: float, what: str) -> Shift | None:
    """The shift that all sampled tiles point to, or None if they are inconclusive."""
    shift = _clear_shift(np.sum(agreements, axis=0), least)
    if local := [s for agreement in agreements if (s := _clear_shift(agreement, least))]:
        _refuse_misfit(np.array(local), shift or np.median(local, axis=0), what)
    return shift


def _shift_by_landmarks(
    old: Confidences, new: Confidences, tiles: list[TileIndex], what: str
) -> Shift | None:
    """A slower search, which also notices an old image that lies far off or is turned."""
    tiles = [tiles[n] for n in np.argsort(-_road_cells(new, tiles), kind="stable")[:_LANDMARK_TILES]]
    shifts_m = _cached(
        ["landmarks", old.key, new.key, tiles],
        lambda: np.concatenate([landmark_shifts_m(old, new, index) for index in tiles]),
    )
    if not len(shifts_m):
        return None
    east_m, north_m = common_m = np.median(shifts_m, axis=0)
    _refuse_misfit(shifts_m, common_m, what)
    return float(round(east_m)), float(round(north_m))


def _worth_correcting(shift: Shift | None) -> Shift:
    return shift if shift and np.hypot(*shift) >= _SMALLEST_SHIFT_M else (0.0, 0.0)


def _cached(key: list[object], compute: Callable[[], NDArray]) -> NDArray:
    path = cache.tiles_dir() / "alignment" / f"{digest(*key)}.tile"
    if not (stored := cache.load(path)):
        stored = {"values": compute()}
        write_atomically(path, cache.encode(stored))
    return stored["values"]


def _road_cells(new: Confidences, tiles: list[TileIndex]) -> NDArray:
    return np.array([len(tile["speed"]) for tile in new.tiles(tiles)])


def _sample_tiles(new: Confidences) -> list[TileIndex]:
    """The most built-up tile from each part of the grid."""
    tiles = list(new.grid.tiles(TILE_PX))
    spread = [
        tiles[number] for number in np.unique(np.linspace(0, len(tiles) - 1, 4 * _MOST_TILES).astype(int))
    ]
    groups = np.array_split(np.arange(len(spread)), min(_MOST_TILES, len(spread)))
    road_cells = _road_cells(new, spread)
    return [spread[group[road_cells[group].argmax()]] for group in groups]


def _edges(date: Confidences, window: tuple[int, int, int, int]) -> NDArray:
    """Edge strength at even contrast. Trees and fences outlast seasons, and fix a shift where nothing is built."""
    rgb, valid = date.imagery.read(date.grid.window(*window))
    grey = cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY).astype(np.float32)
    edges = cv2.magnitude(cv2.Sobel(grey, -1, 1, 0), cv2.Sobel(grey, -1, 0, 1))
    inner = cv2.erode(valid.view(np.uint8), np.ones((25, 25), np.uint8))  # the rim of the data is no landmark
    edges = (edges - cv2.blur(edges, (21, 21))) * inner
    return _EDGE_GAIN * edges / (np.sqrt(np.abs(cv2.blur(edges**2, (41, 41)))) + 2)


def _between_dates(old: Confidences, new: Confidences, tiles: list[TileIndex], run: Run) -> NDArray:
    """Each tile's agreement of roads, buildings and edges."""
    old.fill(tiles, run.workers, run.progress)

    def in_tile(index: TileIndex) -> NDArray:
        window = new.window_of(index)
        views = [
            [date.read("road", *window), date.read("building", *window), _edges(date, window)]
            for date in (new, old)
        ]
        return np.sum(list(map(_agreement, *views)), axis=0)

    return np.stack(list(Workers().map(in_tile, tiles)))


def _with_map(new: Confidences, window: tuple[int, int, int, int], segments: NDArray) -> NDArray:
    """A window's agreement of the roads in the image with the map's (n, 2, 2) segments."""
    road = new.read("road", *window)
    return _agreement(
        road, draw_lines(np.zeros_like(road), shapely.linestrings(segments - window[:2]), width_px=7)
    )


def align(scene: Scene, old: Confidences, new: Confidences, run: Run) -> Alignment:
    """Measure both shifts on a sample of tiles. Where matching is inconclusive, the georeference is trusted."""
    tiles = _sample_tiles(new)
    agreements = _cached(
        ["agreements", old.key, new.key, tiles], lambda: _between_dates(old, new, tiles, run)
    )
    what = f"{scene.old.path}: lies off {scene.new.path.name}"
    old_shift_m = _worth_correcting(
        _common_shift(agreements, _LEAST_BETWEEN_DATES, what) or _shift_by_landmarks(old, new, tiles, what)
    )

    roads = MappedWays.of(scene.ways[scene.ways["is_road"] & scene.ways["is_visible"]], scene.grid)
    if scene.road_map is None or not len(roads.lines):
        return Alignment(old_shift_m)
    windows = [new.window_of(index) for index in tiles]
    segments = [roads.segments_near((x, y, x + width, y + height), 0)[0] for x, y, width, height in windows]
    with_map = _cached(
        ["map", new.key, tiles, [near.tobytes() for near in segments]],
        lambda: np.stack([_with_map(new, *pair) for pair in zip(windows, segments, strict=True)]),
    )
    what = f"{scene.road_map.path or 'The map'}: lies off the imagery"
    return Alignment(old_shift_m, _worth_correcting(_common_shift(with_map, _LEAST_WITH_MAP, what)))
