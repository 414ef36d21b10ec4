"""The directions in which tracing may go: a road in the new image, and none in the old."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import lru_cache

import cv2
import numpy as np
from numpy.typing import NDArray

from mapupdate.change.sketch import Point
from mapupdate.change.thresholds import Thresholds
from mapupdate.geo.grid import TileIndex
from mapupdate.models.confidences import TILE_PX, Confidences
from mapupdate.models.layout import CELL_PX

_PEAK_BUCKETS = 3


def _widened(roses: NDArray) -> NDArray:
    """Each direction's highest confidence within a few buckets, around the circle."""
    wrapped = np.concatenate([roses[:, -_PEAK_BUCKETS:], roses, roses[:, :_PEAK_BUCKETS]], axis=1)
    return cv2.dilate(wrapped, np.ones((1, 2 * _PEAK_BUCKETS + 1), np.uint8))[:, _PEAK_BUCKETS:-_PEAK_BUCKETS]


class Openings:
    """For each cell, the peaks of the new image's directions that pass T_new, and T_old if `old` is given."""

    def __init__(self, new: Confidences, old: Confidences | None, thresholds: Thresholds) -> None:
        self.new, self._old, self._thresholds = new, old, thresholds
        self.of_tile: Callable[[TileIndex], tuple[NDArray, NDArray]] = lru_cache(maxsize=32)(self._of_tile)

    def _of_tile(self, index: TileIndex) -> tuple[NDArray, NDArray]:
        """Each cell's row, and the table of rows with the confidence, 0-255, of each open direction."""
        tile = self.new.tile(index)
        roses, rows = tile["directions"], tile["rows"]
        is_open = (roses == _widened(roses)) & (roses >= 255 * self._thresholds.new)
        if self._old is not None:
            before, cells = self._old.tile(index), np.nonzero(rows)
            was_free = _widened(before["directions"])[before["rows"][cells]] < 255 * self._thresholds.old
            is_open[rows[cells]] &= was_free & (before["valid"][::CELL_PX, ::CELL_PX][cells] > 0)[:, None]
        return rows, roses * is_open

    def walk(self, tiles: list[TileIndex]) -> Iterator[TileIndex]:
        """The tiles one by one, while both dates are read ahead."""
        dates = [date.tiles(tiles) for date in (self.new, self._old) if date is not None]
        return (index for index, *_ in zip(tiles, *dates, strict=True))

    def without_t_old(self) -> "Openings":
        """The openings whatever the old image shows, as long as it has data."""
        return Openings(self.new, self._old, replace(self._thresholds, old=1.0))

    def contains(self, point: Point) -> bool:
        """Whether a point lies on the grid."""
        return 0 <= point[0] < self.new.grid.width and 0 <= point[1] < self.new.grid.height

    def at(self, point: Point) -> list[tuple[int, int]]:
        """The (confidence, direction) pairs that are open at a point, best first."""
        if not self.contains(point):
            return []
        (column, x), (row, y) = divmod(int(point[0]), TILE_PX), divmod(int(point[1]), TILE_PX)
        rows, table = self.of_tile((column, row))
        rose = table[rows[y // CELL_PX, x // CELL_PX]]
        (directions,) = rose.nonzero()
        return sorted(zip(rose[directions].tolist(), directions.tolist(), strict=True), reverse=True)

    def centre_line(self, points: list[Point]) -> list[int]:
        """The new image's centre-line confidence, 0-255, at points. It is zero off the grid."""
        values, left, top, right, bottom = [], 0, 0, 0, 0
        for x, y in points:
            if not (left <= x < right and top <= y < bottom):
                if not self.contains((x, y)):
                    values.append(0)
                    continue
                index = int(x) // TILE_PX, int(y) // TILE_PX
                left, top, width, height = self.new.window_of(index)
                road, right, bottom = self.new.tile(index)["road"], left + width, top + height
            values.append(road.item(int(y) - top, int(x) - left))
        return values
