"""From building confidences to the pixels of each building."""

from collections.abc import Iterator

import cv2
import numpy as np
from numpy.typing import NDArray

from mapupdate.geo.grid import TileIndex
from mapupdate.models.confidences import Confidences

FOOTPRINT_THRESHOLD = 0.42
CORE_THRESHOLD = 0.33
SMALLEST_BUILDING_M2 = 40
_RIM_M = 5
_MARGINS_PX = (64, 256, 1024)


def _cores(confidences: Confidences, index: TileIndex) -> tuple[tuple[int, int, int, int], NDArray, NDArray]:
    """A window around a tile that cuts none of the tile's cores, the numbered cores in it, and their boxes."""
    for margin_px in _MARGINS_PX:
        window = confidences.window_of(index, margin_px)
        is_core = cv2.GaussianBlur(confidences.read("core", *window), (0, 0), 1.5) >= 255 * CORE_THRESHOLD
        _, numbers, stats, _ = cv2.connectedComponentsWithStats(is_core.view(np.uint8), connectivity=4)
        low, high, size = stats[1:, :2], stats[1:, :2] + stats[1:, 2:4], np.array(window[2:])
        in_tile = ((high > margin_px) & (low < size - margin_px)).all(axis=1)
        if not (in_tile & ((low <= _RIM_M) | (high >= size - _RIM_M)).any(axis=1)).any():
            break
    return window, numbers, stats


def building_pixels(confidences: Confidences, index: TileIndex) -> Iterator[NDArray]:
    """The (n, 2) pixel centres of each building that belongs to a tile. Its core's middle decides which."""
    window, numbers, stats = _cores(confidences, index)
    middles = (stats[:, :2] + stats[:, 2:4] // 2 + window[:2]) // confidences.tile_px
    own = np.flatnonzero((middles == index).all(axis=1)[1:]) + 1
    if not len(own):
        return
    # Each footprint pixel goes to the nearest core, which parts houses that touch.
    is_footprint = confidences.read("building", *window) >= 255 * FOOTPRINT_THRESHOLD
    grown = numbers.astype(np.float32)
    for step in range(_RIM_M):
        kernel = cv2.getStructuringElement(cv2.MORPH_RECT if step % 2 else cv2.MORPH_CROSS, (3, 3))
        cv2.copyTo(cv2.dilate(grown, kernel), (is_footprint & (grown == 0)).view(np.uint8), grown)
    for number, (x, y, width, height, _) in zip(own.tolist(), stats[own].tolist(), strict=True):
        left, top = max(0, x - _RIM_M), max(0, y - _RIM_M)
        rows, columns = np.nonzero(grown[top : y + height + _RIM_M, left : x + width + _RIM_M] == number)
        if len(rows) >= SMALLEST_BUILDING_M2:
            yield np.column_stack([columns + (left + window[0] + 0.5), rows + (top + window[1] + 0.5)])
