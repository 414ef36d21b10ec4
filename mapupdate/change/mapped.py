"""The existing map in pixel coordinates, as the change detectors need it."""

from dataclasses import dataclass
from functools import cached_property

import geopandas as gpd
import numpy as np
import shapely
from numpy.typing import NDArray

from mapupdate.geo.drawing import draw_lines
from mapupdate.geo.grid import Grid
from mapupdate.geo.lines import Lines, pieces_of, segments_of

_ROAD_SLACK_M = 4.0
"""How far beyond a mapped road's edge a traced line still counts as that road."""


@dataclass(frozen=True, eq=False)
class MappedWays:
    """Lines with how far each one's claim reaches, so a highway claims more ground than a lane."""

    lines: Lines
    clearance_m: NDArray

    @classmethod
    def of(cls, ways: gpd.GeoDataFrame, grid: Grid) -> "MappedWays":
        """From rows of `Scene.ways`."""
        slack_m = np.where(ways["is_road"], _ROAD_SLACK_M, 1.5)
        return cls(grid.to_pixels(ways.geometry.to_numpy()), ways["half_width_m"].to_numpy(float) + slack_m)

    @cached_property
    def tree(self) -> shapely.STRtree:
        """An index of the lines."""
        return shapely.STRtree(self.lines)

    def segments_near(
        self, box: tuple[float, float, float, float], reach_m: float
    ) -> tuple[NDArray, NDArray]:
        """The (n, 2, 2) segments whose claim comes within reach of a box, and their clearances."""
        grown = np.add(box, np.array([-1, -1, 1, 1]) * (reach_m + self._widest_m))
        near = np.sort(self.tree.query(shapely.box(*grown)))
        segments, owner = segments_of(self.lines[near])
        inside = ((segments.max(axis=1) >= grown[:2]) & (segments.min(axis=1) <= grown[2:])).all(axis=1)
        return segments[inside], self.clearance_m[near][owner[inside]]

    @cached_property
    def _widest_m(self) -> float:
        return float(self.clearance_m.max(initial=0))

    def claimed(self, column: int, row: int, width: int, height: int, *, shrink: int = 1) -> NDArray:
        """The mask of a window's ground that the ways claim, at one value for `shrink` pixels."""
        mask = np.zeros((-(-height // shrink), -(-width // shrink)), np.uint8)
        near = self.tree.query(
            shapely.box(column, row, column + width, row + height), "dwithin", self._widest_m
        )
        lines = shapely.transform(self.lines[near], lambda xy: (xy - (column, row)) / shrink)
        for clearance_m in np.unique(self.clearance_m[near]):
            draw_lines(mask, lines[self.clearance_m[near] == clearance_m], width_px=2 * clearance_m / shrink)
        return mask > 0

    def touched_by(self, xy: NDArray) -> NDArray:
        """Which (n, 2) points lie on a way."""
        return np.bincount(self.tree.query(shapely.points(xy), "dwithin", 0.01)[0], minlength=len(xy)) > 0

    def claimed_share(self, lines: Lines) -> NDArray:
        """The share of each line's length that lies on claimed ground."""
        if not len(self.lines):
            return np.zeros(len(lines))
        pieces = pieces_of(lines, 4)
        points = shapely.points(pieces.xy)
        point, way = self.tree.query(points, "dwithin", self._widest_m)
        claimed = point[shapely.distance(points[point], self.lines[way]) < self.clearance_m[way]]
        return pieces.means(np.bincount(claimed, minlength=len(points)) > 0)
