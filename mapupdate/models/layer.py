"""A network's answers over a grid, computed a tile at a time, on demand, and cached."""

import threading
from abc import ABC, abstractmethod
from collections import OrderedDict
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from mapupdate.files import digest, write_atomically
from mapupdate.geo.grid import Grid, TileIndex
from mapupdate.models import cache
from mapupdate.models.cache import Arrays
from mapupdate.models.workers import Workers, map_ahead
from mapupdate.progress import Progress, silent

_READ_AHEAD_TILES = 8
_BAND_PX = 512


class TiledLayer(ABC):
    """Tiles are fixed on the grid, so a value never depends on the order, size or place of the work."""

    tile_px: int
    tiles_in_memory: int
    stage: str

    def __init__(self, grid: Grid, *key_parts: object) -> None:
        self.grid = grid
        self.key = digest(type(self).__name__, self.tile_px, grid, *key_parts)
        self.computed_tiles = 0
        self._folder = cache.tiles_dir() / self.key
        self._memory: OrderedDict[TileIndex, Arrays] = OrderedDict()
        self._lock = threading.Lock()

    @abstractmethod
    def _task(self, indices: list[TileIndex]) -> Callable[[], list[Arrays]]:
        """A call that computes these tiles and can be sent to another process."""

    @abstractmethod
    def _batch_size(self) -> int:
        """How many tiles make one task."""

    def _path(self, index: TileIndex) -> Path:
        return self._folder / f"{index[0]}_{index[1]}.tile"

    def _is_inside(self, index: TileIndex) -> bool:
        return (
            0 <= index[0] * self.tile_px < self.grid.width and 0 <= index[1] * self.tile_px < self.grid.height
        )

    def fill(
        self,
        indices: Iterable[TileIndex] | None = None,
        workers: Workers | None = None,
        progress: Progress = silent,
    ) -> None:
        """Compute, in parallel, those of the tiles (by default all) that the cache lacks."""
        wanted = list(filter(self._is_inside, self.grid.tiles(self.tile_px) if indices is None else indices))
        missing = [index for index in wanted if index not in self._memory and not self._path(index).exists()]
        if not missing:
            return
        # Band by band and west to east, so that small tiles use their neighbours' inputs while those are at hand.
        missing.sort(key=lambda index: (index[1] * self.tile_px // _BAND_PX, index))
        size, done = self._batch_size(), len(wanted) - len(missing)
        remark = f"{done} cached" if done else ""
        progress(self.stage, done, len(wanted), remark)
        batches = [missing[start : start + size] for start in range(0, len(missing), size)]
        tasks = map(self._task, batches)
        alone = len(batches) == 1 and not (workers and workers.scheduler)
        results = map(_encoded, tasks) if alone else (workers or Workers()).map(_encoded, tasks)
        for batch, blobs in zip(batches, results, strict=True):
            for index, blob in zip(batch, blobs, strict=True):
                write_atomically(self._path(index), blob)
            self.computed_tiles += len(batch)
            done += len(batch)
            progress(self.stage, done, len(wanted), remark)

    def tile(self, index: TileIndex) -> Arrays:
        """One tile's arrays: from memory, else from disk, else computed."""
        with self._lock:
            if index in self._memory:
                self._memory.move_to_end(index)
                return self._memory[index]
        arrays = cache.load(self._path(index))
        if arrays is None:
            (arrays,) = self._task([index])()
            write_atomically(self._path(index), cache.encode(arrays))
            self.computed_tiles += 1
        with self._lock:
            self._memory[index] = arrays
            if len(self._memory) > self.tiles_in_memory:
                self._memory.popitem(last=False)
        return arrays

    def tiles(self, indices: Sequence[TileIndex]) -> Iterator[Arrays]:
        """Tiles in order. On a long walk they are read ahead, so that the disk is never waited for."""
        if len(indices) <= _READ_AHEAD_TILES or all(index in self._memory for index in indices):
            yield from map(self.tile, indices)
        else:
            with ThreadPoolExecutor(4) as threads:
                yield from map_ahead(threads, self.tile, indices, _READ_AHEAD_TILES)

    def _under_points(self, xy: NDArray) -> Iterator[tuple[Arrays, NDArray, NDArray]]:
        """As `_by_tile`, with each tile's arrays in place of its index."""
        groups = list(self._by_tile(xy))
        for tile, (_, members, within) in zip(
            self.tiles([index for index, _, _ in groups]), groups, strict=True
        ):
            yield tile, members, within

    def tiles_under(self, xy: NDArray) -> list[TileIndex]:
        """The tiles that (n, 2) pixel positions fall in, row by row."""
        return [index for index, _, _ in self._by_tile(xy)]

    def _by_tile(self, xy: NDArray) -> Iterator[tuple[TileIndex, NDArray, NDArray]]:
        """Each tile with the indices of its points and their whole pixels in it. Strays go to the grid's edge."""
        pixels = np.clip(xy, 0, [self.grid.width - 1, self.grid.height - 1]).astype(np.int64).reshape(-1, 2)
        tiles, within = np.divmod(pixels, self.tile_px)
        numbers = tiles[:, 1] << 32 | tiles[:, 0]
        order = np.argsort(numbers, kind="stable")
        for members in np.split(order, np.flatnonzero(np.diff(numbers[order])) + 1) if len(order) else []:
            yield tuple(tiles[members[0]].tolist()), members, within[members]

    def sample(self, name: str, xy: NDArray) -> NDArray:
        """An image's values, 0-1, at (n, 2) pixel positions."""
        values = np.zeros(len(xy), np.float32)
        for tile, members, within in self._under_points(xy):
            values[members] = tile[name][within[:, 1], within[:, 0]] / 255
        return values

    def read(self, name: str, column: int, row: int, width: int, height: int) -> NDArray:
        """A window of an image, 0-255, and zero beyond the grid."""
        window, size = np.zeros((height, width), np.uint8), self.tile_px
        right, bottom = min(column + width, self.grid.width), min(row + height, self.grid.height)
        for top in range(max(0, row) // size * size, bottom, size):
            for left in range(max(0, column) // size * size, right, size):
                x0, y0, x1, y1 = (
                    max(left, column),
                    max(top, row),
                    min(left + size, right),
                    min(top + size, bottom),
                )
                if x0 < x1 and y0 < y1:
                    part = self.tile((left // size, top // size))[name][
                        y0 - top : y1 - top, x0 - left : x1 - left
                    ]
                    window[y0 - row : y1 - row, x0 - column : x1 - column] = part
        return window

    def window_of(self, index: TileIndex, margin_px: int = 0) -> tuple[int, int, int, int]:
        """Column, row, width and height of the part of a tile that lies on the grid, with a margin."""
        column, row = index[0] * self.tile_px, index[1] * self.tile_px
        width, height = min(self.tile_px, self.grid.width - column), min(self.tile_px, self.grid.height - row)
        return column - margin_px, row - margin_px, width + 2 * margin_px, height + 2 * margin_px


def _encoded(task: Callable[[], list[Arrays]]) -> list[bytes]:
    return [cache.encode(arrays) for arrays in task()]
