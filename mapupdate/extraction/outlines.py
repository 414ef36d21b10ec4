"""From the pixels of buildings to squared-off polygons that do not overlap."""

import cv2
import numpy as np
import shapely
from numpy.typing import NDArray

from mapupdate.geo.grid import Grid
from mapupdate.geo.imagery import Imagery
from mapupdate.geo.lines import largest

_YARD_M = 5
_WALL_M = 5.0
"""The shortest wall that a building with wings has."""

_SMALLEST_WITH_WINGS_M2 = 500
"""At 1 m a pixel, the notches in a house's mask are mostly noise."""

_RECTANGLE_FILL = 0.78
_INSET_M, _MOST_INSETS = 0.4, 5


def wall_angles(imagery: Imagery, grid: Grid, buildings: list[NDArray]) -> list[float]:
    """The way that each building's walls run, in radians, from the edges in and around its (n, 2) pixels.

    A mask is too round to tell. Fences and drives run the same way as walls, so the yard votes too.
    """
    if not buildings:
        return []
    lows = np.array([pixels.min(axis=0) for pixels in buildings], int) - _YARD_M
    highs = np.array([pixels.max(axis=0) for pixels in buildings], int) + _YARD_M + 1
    corner = lows.min(axis=0)
    rgb, valid = imagery.read(grid.window(*corner.tolist(), *(highs.max(axis=0) - corner).tolist()))
    grey = cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY)
    edges = cv2.Scharr(grey, cv2.CV_32F, 1, 0) + 1j * cv2.Scharr(grey, cv2.CV_32F, 0, 1)
    edges *= cv2.erode(valid.view(np.uint8), np.ones((3, 3), np.uint8))
    # Four times the angle makes walls at right angles vote alike.
    squares = edges * edges
    votes = squares * squares / (np.abs(squares) + 1)
    boxes = np.hstack([lows - corner, highs - corner]).tolist()
    return [float(np.angle(votes[top:bottom, left:right].sum())) / 4 for left, top, right, bottom in boxes]


def square_off(pixels: NDArray, wall_angle: float) -> shapely.Polygon:
    """An outline with right angles only: a rectangle of the same area, or blocks if the building has wings."""
    centre, cos, sin = pixels.mean(axis=0), np.cos(wall_angle), np.sin(wall_angle)
    axes = np.array([[cos, sin], [-sin, cos]])
    upright = (pixels - centre) @ axes.T
    spread = np.sqrt(upright.var(axis=0) + 1 / 12)  # a pixel has a spread of its own
    half = spread * np.sqrt(len(pixels) / spread.prod()) / 2
    outline = shapely.box(*-half, *half)
    low, high = upright.min(axis=0) - 0.3, upright.max(axis=0) + 0.3
    if _SMALLEST_WITH_WINGS_M2 <= len(pixels) < _RECTANGLE_FILL * np.prod(high - low):
        blocks = np.clip(((high - low) / _WALL_M).astype(int), 2, 12)
        xs, ys = (np.linspace(low[axis], high[axis], blocks[axis] + 1) for axis in (0, 1))
        i, j = np.nonzero(np.histogramdd(upright, bins=[xs, ys])[0] >= 0.5 * np.prod((high - low) / blocks))
        if len(i):
            joined = largest(shapely.union_all(shapely.box(xs[i], ys[j], xs[i + 1], ys[j + 1])))
            outline = shapely.Polygon(shapely.normalize(joined).exterior).simplify(1e-6)
    return shapely.transform(outline, lambda xy: xy @ axes + centre)


def _touching_pairs(outlines: NDArray) -> NDArray:
    pairs = shapely.STRtree(outlines).query(outlines, "intersects")
    return pairs[:, pairs[0] < pairs[1]]


def set_apart(outlines: NDArray) -> NDArray:
    """Draw in the walls of outlines that touch. One that lies too deep in a larger one is emptied."""
    apart, pairs = outlines.copy(), _touching_pairs(outlines)
    for _ in range(_MOST_INSETS):
        crowded = np.unique(pairs)
        apart[crowded] = shapely.buffer(apart[crowded], -_INSET_M, join_style="mitre")
        pairs = pairs[:, shapely.intersects(*apart[pairs])]
    apart[np.where(np.less(*shapely.area(outlines[pairs])), *pairs)] = shapely.Polygon()
    for split in np.flatnonzero(shapely.get_num_geometries(apart) > 1):
        apart[split] = largest(apart[split])
    return apart
