"""Where the matching classifier cannot recognise the new image in the old one."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

import cv2
import numpy as np
from numpy.typing import NDArray

from mapupdate.files import content_hash
from mapupdate.geo.drawing import grow
from mapupdate.geo.grid import Grid, TileIndex
from mapupdate.geo.imagery import Imagery
from mapupdate.models.cache import Arrays
from mapupdate.models.confidences import Confidences
from mapupdate.models.layer import TiledLayer

_TILE_PX, _MARGIN_PX = 128, 16
_BATCH_TILES = 16
_MASKS = {"road": (30, 6), "building": (60, 5)}
"""For each subject: the confidence, of 255, from which a pixel is in the mask, and metres of widening."""

Window = tuple[Grid, Grid, NDArray]


def _compute(old: Imagery, new: Imagery, weights: Path, windows: list[Window]) -> list[Arrays]:
    from mapupdate.models.inference import mismatch_probabilities

    pairs = []
    for old_grid, new_grid, mask in windows:
        (before, had_data), (after, has_data) = old.read(old_grid), new.read(new_grid)
        pairs.append(np.dstack([before, after, (mask & had_data & has_data).view(np.uint8)]))
    tiles, inner = [], np.s_[_MARGIN_PX:-_MARGIN_PX, _MARGIN_PX:-_MARGIN_PX]
    for pair, cells in zip(pairs, mismatch_probabilities(weights, pairs), strict=True):
        mask = pair[..., 6][inner]
        heat = (cv2.resize(cells, pair.shape[1::-1])[inner] * 255).round().astype(np.uint8)
        tiles.append({"mismatch": heat * mask, "mask": mask * np.uint8(255)})
    return tiles


class Mismatch(TiledLayer):
    """The images `mismatch` and `mask`, over the roads or buildings that one date shows.

    The mask follows the network's confidences instead of each candidate, so one pass serves every
    threshold, and retracing never waits for the classifier.
    """

    tile_px = _TILE_PX
    tiles_in_memory = 2048
    stage = "Comparing the dates"

    def __init__(self, without: Confidences, having: Confidences, subject: str, weights: Path) -> None:
        """`having` is the date that shows the subject, "road" or "building"; `without` is the other."""
        super().__init__(
            having.grid, without.key, having.key, _MASKS[subject], subject, content_hash(weights)
        )
        self._without, self._having, self._subject, self._weights = without, having, subject, weights

    def _batch_size(self) -> int:
        return _BATCH_TILES

    def _task(self, indices: list[TileIndex]) -> Callable[[], list[Arrays]]:
        least, widening_m = _MASKS[self._subject]
        windows, size = [], _TILE_PX + 2 * _MARGIN_PX
        for index in indices:
            window = *self.window_of(index, _MARGIN_PX)[:2], size, size
            mask = grow(self._having.read(self._subject, *window) >= least, widening_m)
            windows.append((self._without.grid.window(*window), self.grid.window(*window), mask))
        return partial(_compute, self._without.imagery, self._having.imagery, self._weights, windows)
