"""Change-seeking iterative tracing (section 3.1 of the map-update paper)."""

from collections.abc import Iterator
from math import cos, hypot, radians
from operator import mul

import numpy as np
import shapely
from numpy.typing import NDArray

from mapupdate.change.mapped import MappedWays
from mapupdate.change.openings import Openings
from mapupdate.change.sketch import ON_MAP, TRACED_CLEARANCE_M, Point, Sketch
from mapupdate.geo.grid import TileIndex
from mapupdate.geo.lines import index_points, segments_of
from mapupdate.models.confidences import TILE_PX, Confidences
from mapupdate.models.layout import CELL_PX, DIRECTION_ANGLES
from mapupdate.progress import Progress, silent

STEP_M = 8.0
_LEAPS_M = (16.0, 24.0)
_JOIN_AHEAD_M = 7.0
_COAST_STEPS = 16
_SEED_CONFIDENCE = 110
_ALONG_AN_EDGE = cos(radians(30))
_SIDEWAYS_M = (-4, -3, -2, -1, 0, 1, 2, 3, 4)
_UNITS = np.column_stack([np.cos(DIRECTION_ANGLES), np.sin(DIRECTION_ANGLES)])
_HEADINGS: list[Point] = [(east, south) for east, south in _UNITS.tolist()]


def _dot(first: Point, second: Point) -> float:
    return first[0] * second[0] + first[1] * second[1]


def _moved(point: Point, heading: Point, distance_m: float) -> Point:
    return point[0] + heading[0] * distance_m, point[1] + heading[1] * distance_m


def unmapped_cells(new: Confidences, roads: MappedWays, index: TileIndex, t_new: float) -> NDArray:
    """The mask of a tile's cells that show a road off the map. Only tiles with some need the old image."""
    tile = new.tile(index)
    claimed = roads.claimed(*new.window_of(index), shrink=CELL_PX)
    rows = tile["rows"][: claimed.shape[0], : claimed.shape[1]]
    return (tile["directions"].max(axis=1) >= max(1, 255 * t_new))[rows] & ~claimed


class Tracer:
    """Draws the roads that `Openings` allows, depth-first from the map and then from roads that touch none."""

    def __init__(self, openings: Openings, roads: MappedWays) -> None:
        self.sketch = Sketch(roads)
        self.steps: list[tuple[Point, Point]] = []
        """Every edge in the order that it was drawn."""
        self._openings, self._any_road, self._roads = openings, openings.without_t_old(), roads

    def run(self, tiles: list[TileIndex], progress: Progress = silent) -> Sketch:
        """Trace from every start in the tiles. A road is followed wherever it leads."""
        for done, index in enumerate(self._openings.walk(tiles), 1):
            column, row, width, height = self._openings.new.window_of(index)
            box = column, row, column + width, row + height
            self.sketch.load_map_around(box)
            for point, direction, clearance_m in self._starts_on_map(index, box):
                self._search(self._branch(point, direction, clearance_m))
            for point in self._seeds(index):
                if self.sketch.nearest(point, within_m=3) is None:
                    self._search(self._seed(point))
            progress("Tracing", done, len(tiles))
        return self.sketch

    def _starts_on_map(
        self, index: TileIndex, box: tuple[int, int, int, int]
    ) -> Iterator[tuple[Point, int, float]]:
        """Open directions at the densified map's vertices that lie 30 degrees off its edges, best first."""
        mapped, clearances_m = self._roads.segments_near(box, 0)
        segments, owner = segments_of(shapely.segmentize(shapely.linestrings(mapped), STEP_M))
        points, ends = index_points(segments)
        vectors = segments[:, 1] - segments[:, 0]
        cosines = (vectors / np.hypot(*vectors.T)[:, None]) @ _UNITS.T
        barred, clearance_m = np.zeros((len(points), len(_UNITS)), bool), np.zeros(len(points))
        for end, sign in ((0, 1), (1, -1)):
            edge, direction = np.nonzero(sign * cosines > _ALONG_AN_EDGE)
            barred[ends[edge, end], direction] = True
            clearance_m[ends[:, end]] = clearances_m[owner]
        inside = np.flatnonzero(((points >= box[:2]) & (points < box[2:])).all(axis=1))
        cells = (points[inside] - box[:2]).astype(int) // CELL_PX
        rows, table = self._openings.of_tile(index)
        roses = table[rows[cells[:, 1], cells[:, 0]]] * ~barred[inside]
        vertex, direction = np.nonzero(roses)
        for start in np.argsort(~roses[vertex, direction], kind="stable"):
            x, y = points[inside[vertex[start]]].tolist()
            yield (x, y), int(direction[start]), float(clearance_m[inside[vertex[start]]])

    def _seeds(self, index: TileIndex) -> list[Point]:
        """Centres of cells on a confident new centre line off the map, best first."""
        rows, table = self._openings.of_tile(index)
        road = self._openings.new.tile(index)["road"][CELL_PX // 2 :: CELL_PX, CELL_PX // 2 :: CELL_PX]
        confidence = np.minimum(table.max(axis=1)[rows], road)
        row, column = np.nonzero(unmapped_cells(self._openings.new, self._roads, index, 0))
        chosen = (confidence[row, column] >= _SEED_CONFIDENCE) & ((row + column) % 2 == 0)
        order = np.argsort(~confidence[row, column][chosen], kind="stable")
        xy = (np.column_stack([column, row])[chosen][order] + 0.5) * CELL_PX + np.multiply(index, TILE_PX)
        return [(x, y) for x, y in xy.tolist()]

    def _seed(self, point: Point) -> int | None:
        openings = self._openings.at(point)
        if not openings:
            return None
        return self.sketch.add_vertex(self._centred(point, _HEADINGS[openings[0][1]]))

    def _search(self, start: int | None) -> None:
        """Follow a road to its end, then try each of its vertices for side streets on the way back."""
        stack = [] if start is None else [start]
        while stack:
            vertex = stack[-1]
            is_tip = len(self.sketch.neighbours[vertex]) < 2
            reached = self._extend(vertex) if is_tip else None
            if reached is None:
                reached = self._side_street(vertex)
            if reached is None:
                stack.pop()
            else:
                stack.append(reached)

    def _free_directions(self, vertex: int) -> list[tuple[int, int]]:
        taken = [self.sketch.heading(vertex, other) for other in self.sketch.neighbours[vertex]]
        return [
            (confidence, direction)
            for confidence, direction in self._openings.at(self.sketch.points[vertex])
            if all(_dot(_HEADINGS[direction], edge) < _ALONG_AN_EDGE for edge in taken)
        ]

    def _centred(self, point: Point, heading: Point) -> Point:
        """The point, moved sideways onto the centre line."""
        sideways = -heading[1], heading[0]
        confidences = self._openings.centre_line([_moved(point, sideways, offset) for offset in _SIDEWAYS_M])
        weights = [confidence * confidence for confidence in confidences]
        # The constant keeps a faint centre line from pulling the trace about.
        pull = sum(map(mul, weights, _SIDEWAYS_M)) / (sum(weights) + 4000)
        return _moved(point, sideways, 1.4 * pull)

    def _draw(self, tail: int, head: int) -> int:
        self.sketch.connect(tail, head)
        self.steps.append((self.sketch.points[tail], self.sketch.points[head]))
        return head

    def _extend(self, tip: int) -> int | None:
        """Take a step from a loose end. Gives None if the road ends here or has joined another."""
        sketch, point = self.sketch, self.sketch.points[tip]
        options = self._free_directions(tip)
        moves = [(_HEADINGS[direction], STEP_M) for _, direction in options]
        if sketch.neighbours[tip]:
            heading = sketch.heading(sketch.neighbours[tip][0], tip)
            crossing = sketch.ahead(point, heading, _JOIN_AHEAD_M)
            if crossing and not {crossing.segment.first, crossing.segment.second} & sketch.within_hops(
                tip, 2
            ):
                self._draw(tip, sketch.vertex_at(crossing))
                return None
            ranked = sorted(((c * (2 + _dot(_HEADINGS[d], heading)), d) for c, d in options), reverse=True)
            moves = [(_HEADINGS[d], STEP_M) for _, d in ranked if _dot(_HEADINGS[d], heading) > -0.1]
            moves = moves or self._leap(point, heading)
            if not moves:
                self._coast_to_map(tip, heading)

        for heading, distance_m in moves:
            target = self._on_grid(self._centred(_moved(point, heading, distance_m), heading), point)
            if hypot(target[0] - point[0], target[1] - point[1]) < 2:
                continue
            contact = sketch.nearest(target, besides=tip)
            if contact is None:
                return self._draw(tip, sketch.add_vertex(target))
            recent = sketch.within_hops(tip, 3)
            if contact.segment.first == ON_MAP and any(map(sketch.is_anchor, sketch.within_hops(tip, 2))):
                continue
            if not {contact.segment.first, contact.segment.second} & recent:
                self._draw(tip, sketch.vertex_at(contact))
                return None
        return None

    def _leap(self, point: Point, heading: Point) -> list[tuple[Point, float]]:
        """A jump over a shadow or a crown, if the road goes straight on beyond it."""
        for distance_m in _LEAPS_M:
            openings = self._openings.at(_moved(point, heading, distance_m))
            if any(_dot(_HEADINGS[direction], heading) > 0.92 for _, direction in openings):
                return [(heading, STEP_M)]
        return []

    def _coast_to_map(self, tip: int, heading: Point) -> None:
        """Go on over road that the old image shows too, if it soon meets the map.

        Builders leave paved stubs that are not mapped, and stopping there would cut the new street off.
        """
        path = [self.sketch.points[tip]]
        for _ in range(_COAST_STEPS):
            ahead = [
                _HEADINGS[d] for _, d in self._any_road.at(path[-1]) if _dot(_HEADINGS[d], heading) > 0.7
            ]
            if not ahead:
                return
            heading = ahead[0]
            point = self._centred(_moved(path[-1], heading, STEP_M), heading)
            contact = self.sketch.ahead(path[-1], heading, _JOIN_AHEAD_M) or self.sketch.nearest(
                point, besides=tip
            )
            if contact is not None:
                if contact.segment.first == ON_MAP:
                    for step in path[1:]:
                        tip = self._draw(tip, self.sketch.add_vertex(step))
                    self._draw(tip, self.sketch.vertex_at(contact))
                return
            path.append(point)

    def _on_grid(self, target: Point, origin: Point) -> Point:
        """The target, pulled back toward the origin if it lies off the grid."""
        grid, share = self._openings.new.grid, 1.0
        for start, end, size in zip(origin, target, (grid.width, grid.height), strict=True):
            if not 0 <= end <= size and end != start:
                share = min(share, max(0.0, (min(max(end, 0), size) - start) / (end - start)))
        return origin[0] + share * (target[0] - origin[0]), origin[1] + share * (target[1] - origin[1])

    def _side_street(self, vertex: int) -> int | None:
        for _, direction in self._free_directions(vertex):
            reached = self._branch(self.sketch.points[vertex], direction, TRACED_CLEARANCE_M)
            if reached is not None:
                return reached
        return None

    def _branch(self, point: Point, direction: int, clearance_m: float) -> int | None:
        """Start a street beside a road, if one leads away there, and join it to the road squarely."""
        heading = _HEADINGS[direction]
        target = _moved(point, heading, clearance_m + 6)
        onward = [_HEADINGS[d] for _, d in self._openings.at(target) if _dot(_HEADINGS[d], heading) > 0.6]
        if not onward:
            return None
        target = self._centred(self._centred(target, onward[0]), onward[0])
        if self.sketch.nearest(target) or self.sketch.nearest(_moved(target, onward[0], STEP_M), within_m=2):
            return None
        backward = -onward[0][0], -onward[0][1]
        root = self.sketch.ahead(target, backward, 12) or self.sketch.nearest(target, within_m=12)
        if root is None or not self._openings.contains(target):
            return None
        return self._draw(self.sketch.vertex_at(root), self.sketch.add_vertex(target))
