"""What the road network sees in one image."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from mapupdate.files import content_hash
from mapupdate.geo.grid import Grid, TileIndex
from mapupdate.geo.imagery import Imagery
from mapupdate.models.cache import Arrays
from mapupdate.models.layer import TiledLayer
from mapupdate.models.layout import BLANK, CELL_PX, DIRECTIONS, SPEED_BINS_MPH

TILE_PX = 512
MARGIN_PX = 32
"""Context that the network sees around a tile and that is then cut off, so that tiles meet without seams."""

_GPU_BATCH_TILES = 16
_ALONG_BUCKETS = np.add.outer([0, DIRECTIONS // 2], np.arange(-3, 4)).ravel()


def read_blanked(imagery: Imagery, grid: Grid) -> tuple[NDArray, NDArray]:
    """Pixels as the networks take them, with neutral grey for no data, and the has-data mask."""
    rgb, valid = imagery.read(grid)
    if not valid.all():
        rgb[~valid] = BLANK
    return rgb, valid


def _compute(imagery: Imagery, weights: Path, windows: list[Grid]) -> list[Arrays]:
    from mapupdate.models.inference import road_confidences

    reads = [read_blanked(imagery, window) for window in windows]
    tiles = road_confidences(weights, [rgb for rgb, _ in reads], MARGIN_PX)
    for tile, (_, valid) in zip(tiles, reads, strict=True):
        valid = valid[MARGIN_PX:-MARGIN_PX, MARGIN_PX:-MARGIN_PX]
        for name in ("road", "building", "core"):
            tile[name] *= valid
        tile["rows"] *= valid[::CELL_PX, ::CELL_PX]
        tile["valid"] = valid * np.uint8(255)
    return tiles


class Confidences(TiledLayer):
    """The images `road`, `building`, `core` and `valid`, and each cell's directions and speed channels."""

    tile_px = TILE_PX
    tiles_in_memory = 128

    def __init__(self, imagery: Imagery, grid: Grid, weights: Path, stage: str = "Reading the image") -> None:
        super().__init__(grid, imagery.key, content_hash(weights), MARGIN_PX)
        self.imagery, self.weights, self.stage = imagery, weights, stage

    def _batch_size(self) -> int:
        from mapupdate.models.device import best_device

        return 1 if best_device().name == "cpu" else _GPU_BATCH_TILES

    def _task(self, indices: list[TileIndex]) -> Callable[[], list[Arrays]]:
        return partial(
            _compute, self.imagery, self.weights, [self.network_window(index) for index in indices]
        )

    def network_window(self, index: TileIndex) -> Grid:
        """A tile with its margin, rounded up to what the networks' strides divide."""
        column, row, width, height = self.window_of(index, MARGIN_PX)
        return self.grid.window(column, row, width + -width % 32, height + -height % 32)

    def _sample_table(self, name: str, channels: int, xy: NDArray) -> NDArray:
        values = np.zeros((len(xy), channels), np.float32)
        for tile, members, within in self._under_points(xy):
            cells = within // CELL_PX
            values[members] = tile[name][tile["rows"][cells[:, 1], cells[:, 0]]] / np.float32(255)
        return values

    def directions(self, xy: NDArray) -> NDArray:
        """The (n, 64) confidences, 0-1, that a road leaves (n, 2) pixel positions in each direction."""
        return self._sample_table("directions", DIRECTIONS, xy)

    def along(self, xy: NDArray, headings: NDArray) -> NDArray:
        """The confidence, 0-1, that a road passes each position along its (n, 2) heading, one way or the other."""
        nearest = np.round(np.arctan2(headings[:, 1], headings[:, 0]) * DIRECTIONS / (2 * np.pi)).astype(int)
        buckets = (nearest[:, None] + _ALONG_BUCKETS) % DIRECTIONS
        values = np.zeros(len(xy), np.float32)
        for tile, members, within in self._under_points(xy):
            cells = within // CELL_PX
            rows = tile["rows"][cells[:, 1], cells[:, 0]]
            values[members] = tile["directions"][rows[:, None], buckets[members]].max(axis=1) / 255
        return values

    def speed_channels(self, xy: NDArray) -> NDArray:
        """The (n, 7) confidences, 0-1, of the speed bins at (n, 2) pixel positions."""
        return self._sample_table("speed", len(SPEED_BINS_MPH), xy)
