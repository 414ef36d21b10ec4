"""Imagery and the networks' layers as pixels on any grid, for map tiles and still pictures alike."""

from collections.abc import Callable
from math import ceil, floor

import cv2
import numpy as np
from numpy.typing import NDArray

from mapupdate.geo.grid import Grid
from mapupdate.geo.scene import Scene
from mapupdate.models.layer import TiledLayer
from mapupdate.pipeline.alignment import Alignment
from mapupdate.plots.palette import INK, MISMATCH_RAMP, rgb_of

Painter = Callable[[Grid], NDArray]
"""Gives the RGB or RGBA pixels of a grid in the map's frame."""


def _pixels_under(source: Grid, grid: Grid) -> tuple[slice, slice]:
    """The rows and columns of `grid` that `source` covers."""
    west, south, east, north = source.bounds
    columns, rows = ~grid.transform @ (np.array([west, east]), np.array([north, south]))
    return slice(*rows.round().clip(0).astype(int)), slice(*columns.round().clip(0).astype(int))


def _resampled(read: Callable[[int, int, int, int], NDArray], source: Grid, grid: Grid) -> NDArray:
    """What `read` gives for windows of `source`, on another grid."""
    step = grid.gsd_m / source.gsd_m
    x, y = ~source.transform @ (grid.west, grid.north)
    column, row = floor(x) - 1, floor(y) - 1
    values = read(column, row, ceil(grid.width * step) + 3, ceil(grid.height * step) + 3)
    if step > 1.5:
        values = cv2.blur(values, (round(step) | 1,) * 2)
    matrix = np.array([[step, 0, x - column + (step - 1) / 2], [0, step, y - row + (step - 1) / 2]])
    return cv2.warpAffine(
        values, matrix, (grid.width, grid.height), None, cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    )


def _on_backdrop(rgb: NDArray, valid: NDArray) -> NDArray:
    rgb[~valid] = rgb_of(INK)
    return rgb


def imagery_painter(scene: Scene, date: str, alignment: Alignment) -> Painter:
    """The "old" or "new" image, aligned to the map and cut to the scene."""

    def paint(grid: Grid) -> NDArray:
        rgb, valid = getattr(scene, date).read(alignment.image_grid(grid, date))
        inside = np.zeros_like(valid)
        inside[_pixels_under(scene.grid.shifted(*alignment.map_shift_m), grid)] = True
        return _on_backdrop(rgb, valid & inside)

    return paint


def array_painter(rgb: NDArray, placed: Grid) -> Painter:
    """An image in memory that lies on `placed`."""

    def read(column: int, row: int, width: int, height: int) -> NDArray:
        shift = np.array([[1.0, 0, -column], [0, 1, -row]])
        return cv2.warpAffine(rgb, shift, (width, height), flags=cv2.INTER_NEAREST, borderValue=rgb_of(INK))

    return lambda grid: _resampled(read, placed, grid)


def _layer_on(layer: TiledLayer, name: str, placed: Grid, grid: Grid) -> NDArray:
    return _resampled(lambda *window: layer.read(name, *window), placed, grid)


def confidence_painter(layer: TiledLayer, placed: Grid, colour: str) -> Painter:
    """Road confidence as the opacity of one colour."""

    def paint(grid: Grid) -> NDArray:
        rgba = np.full((grid.height, grid.width, 4), (*rgb_of(colour), 0), np.uint8)
        rgba[..., 3] = _layer_on(layer, "road", placed, grid)
        return rgba

    return paint


def mismatch_colours(mismatch: NDArray, mask: NDArray) -> NDArray:
    """RGBA for a heatmap and the mask of what the classifier saw, both 0-255."""
    return np.dstack([MISMATCH_RAMP[mismatch], (mask * 0.85).astype(np.uint8)])


def mismatch_painter(layer: TiledLayer, placed: Grid) -> Painter:
    """The mismatch heatmap, clear where the classifier did not look."""

    def paint(grid: Grid) -> NDArray:
        mismatch, mask = (_layer_on(layer, name, placed, grid) for name in ("mismatch", "mask"))
        # Resampling fades both toward the mask's rim, where the ratio keeps the true value.
        return mismatch_colours(cv2.divide(mismatch, mask, scale=255), mask)

    return paint
