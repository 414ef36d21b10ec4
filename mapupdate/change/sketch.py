"""The graph that tracing draws onto the map, with the quick searches that each step needs."""

from collections import defaultdict
from itertools import combinations
from math import hypot
from typing import NamedTuple

import numpy as np
import shapely

from mapupdate.change.mapped import MappedWays
from mapupdate.geo.lines import Lines, as_lines

TRACED_CLEARANCE_M = 6.5
_BUCKET_M = 32
_REACH_M = 14
"""The farthest beyond a segment's claim that a search can find it."""

_SNAP_TO_VERTEX_M = 3.0
_STRAIGHT_ON = -0.7
"""Two edges continue each other when the cosine of the angle between them is below this."""

ON_MAP = -1
Point = tuple[float, float]


class Segment(NamedTuple):
    """A traced edge between two vertices, or a mapped one, whose vertices are `ON_MAP`."""

    x0: float
    y0: float
    x1: float
    y1: float
    clearance_m: float
    first: int = ON_MAP
    second: int = ON_MAP


class Contact(NamedTuple):
    """A point on a segment, and how far it is from where the search began."""

    distance_m: float
    point: Point
    segment: Segment


class Sketch:
    """Traced vertices and edges. Plain floats and lists, since NumPy is slow on a handful of values."""

    def __init__(self, roads: MappedWays) -> None:
        self.points: list[Point] = []
        self.neighbours: list[list[int]] = []
        self.anchors: dict[Point, int] = {}
        self._roads = roads
        self._traced: dict[tuple[int, int], list[Segment]] = defaultdict(list)
        self._mapped: dict[tuple[int, int], list[Segment]] = {}

    def add_vertex(self, point: Point) -> int:
        """A new vertex with no edges."""
        self.points.append(point)
        self.neighbours.append([])
        return len(self.points) - 1

    def is_anchor(self, vertex: int) -> bool:
        """Whether a vertex lies on the map."""
        return self.points[vertex] in self.anchors

    def connect(self, first: int, second: int) -> None:
        """Add an edge."""
        if first == second or second in self.neighbours[first]:
            return
        self.neighbours[first].append(second)
        self.neighbours[second].append(first)
        segment = Segment(*self.points[first], *self.points[second], TRACED_CLEARANCE_M, first, second)
        for bucket in _buckets_around(segment):
            self._traced[bucket].append(segment)

    def vertex_at(self, contact: Contact) -> int:
        """The vertex at a contact: one that is close by, or a new one that splits the segment."""
        segment, point = contact.segment, contact.point
        ends = [(segment.x0, segment.y0), (segment.x1, segment.y1)]
        if segment.first == ON_MAP:
            ends += [
                p for s in self._traced.get(_bucket(point), ()) for p in (s[:2], s[2:4]) if p in self.anchors
            ]
        closest = min(ends, key=lambda end: hypot(end[0] - point[0], end[1] - point[1]))
        snaps = hypot(closest[0] - point[0], closest[1] - point[1]) < _SNAP_TO_VERTEX_M
        if segment.first == ON_MAP:
            point = closest if snaps else point
            if point not in self.anchors:
                self.anchors[point] = self.add_vertex(point)
            return self.anchors[point]
        if snaps:
            return segment.first if closest == ends[0] else segment.second
        self.neighbours[segment.first].remove(segment.second)
        self.neighbours[segment.second].remove(segment.first)
        for bucket in _buckets_around(segment):
            self._traced[bucket].remove(segment)
        middle = self.add_vertex(point)
        self.connect(segment.first, middle)
        self.connect(middle, segment.second)
        return middle

    def within_hops(self, vertex: int, hops: int) -> set[int]:
        """The vertices that a few edges lead to."""
        reached = {vertex}
        for _ in range(hops):
            reached.update([other for member in reached for other in self.neighbours[member]])
        return reached

    def load_map_around(self, box: tuple[int, int, int, int]) -> None:
        """Index the mapped segments of one box at once, which is far quicker than a bucket at a time."""
        columns = range(box[0] // _BUCKET_M, -(-box[2] // _BUCKET_M))
        rows = range(box[1] // _BUCKET_M, -(-box[3] // _BUCKET_M))
        segments, clearances_m = self._roads.segments_near(box, _REACH_M)
        found: dict[tuple[int, int], list[Segment]] = {
            (column, row): [] for column in columns for row in rows
        }
        for values in np.column_stack([segments.reshape(-1, 4), clearances_m]).tolist():
            segment = Segment(*values)
            for bucket in _buckets_around(segment, columns, rows):
                found[bucket].append(segment)
        if len(self._mapped) > 20_000:
            self._mapped.clear()
        self._mapped.update(found)

    def _segments_near(self, point: Point) -> list[Segment]:
        bucket = _bucket(point)
        if bucket not in self._mapped:
            left, top = (number // 4 * 4 * _BUCKET_M for number in bucket)
            self.load_map_around((left, top, left + 4 * _BUCKET_M, top + 4 * _BUCKET_M))
        return self._mapped[bucket] + self._traced.get(bucket, [])

    def nearest(self, point: Point, *, within_m: float = 0, besides: int | None = None) -> Contact | None:
        """The closest segment whose claim comes within a distance of a point, leaving out one vertex's edges."""
        x, y = point
        best = None
        for segment in self._segments_near(point):
            x0, y0, x1, y1, clearance_m, first, second = segment
            dx, dy = x1 - x0, y1 - y0
            along = ((x - x0) * dx + (y - y0) * dy) / (dx * dx + dy * dy)
            along = 0.0 if along < 0 else 1.0 if along > 1 else along
            distance_m = hypot(x0 + along * dx - x, y0 + along * dy - y)
            closer = distance_m < clearance_m + within_m and (best is None or distance_m < best.distance_m)
            if closer and besides != first and besides != second:
                best = Contact(distance_m, (x0 + along * dx, y0 + along * dy), segment)
        return best

    def ahead(self, point: Point, heading: Point, within_m: float) -> Contact | None:
        """The first segment that a ray crosses at over 30 degrees, at most `within_m` before its claim."""
        (x, y), (east, south) = point, heading
        best = None
        for segment in self._segments_near(point):
            x0, y0, x1, y1, clearance_m, _, _ = segment
            dx, dy = x1 - x0, y1 - y0
            cross = east * dy - south * dx
            if 4 * cross * cross > dx * dx + dy * dy:
                distance_m = ((x0 - x) * dy - (y0 - y) * dx) / cross
                along = ((x0 - x) * south - (y0 - y) * east) / cross
                hits = 0 <= along <= 1 and 1e-6 < distance_m < clearance_m + within_m
                if hits and (best is None or distance_m < best.distance_m):
                    best = Contact(distance_m, (x0 + along * dx, y0 + along * dy), segment)
        return best

    def heading(self, tail: int, head: int) -> Point:
        """The unit vector from one vertex to another."""
        (x0, y0), (x1, y1) = self.points[tail], self.points[head]
        length = hypot(x1 - x0, y1 - y0) or 1.0
        return (x1 - x0) / length, (y1 - y0) / length

    def _continuations(self, vertex: int) -> dict[int, int]:
        """Which neighbour a street goes on to from each neighbour. Streets end at the map."""
        around = self.neighbours[vertex]
        if self.is_anchor(vertex):
            return {}
        if len(around) == 2:
            return {around[0]: around[1], around[1]: around[0]}
        headings = {other: self.heading(vertex, other) for other in around}
        onward: dict[int, int] = {}
        for cosine, a, b in sorted(
            (np.dot(headings[a], headings[b]), a, b) for a, b in combinations(around, 2)
        ):
            if cosine < _STRAIGHT_ON and a not in onward and b not in onward:
                onward |= {a: b, b: a}
        return onward

    def _walk(self, tail: int, head: int | None, unwalked: list[list[int]]) -> list[int]:
        """The vertices of the street that begins with an edge. Its edges are struck from `unwalked`."""
        path = [tail]
        while head is not None and head in unwalked[tail]:
            unwalked[tail].remove(head)
            unwalked[head].remove(tail)
            path.append(head)
            tail, head = head, self._continuations(head).get(tail)
        return path

    def streets(self) -> Lines:
        """The sketch as smooth lines that run straight through junctions and share their vertices there."""
        xy = np.array(self.points).reshape(-1, 2)
        free = [v for v, around in enumerate(self.neighbours) if len(around) == 2 and not self.is_anchor(v)]
        beside = np.array([self.neighbours[vertex] for vertex in free], int).reshape(-1, 2)
        xy[free] = 0.6 * xy[free] + 0.4 * xy[beside].mean(axis=1)

        unwalked, streets = [around.copy() for around in self.neighbours], []
        # Streets with an end come first; what is left after them are rings.
        for only_ends in (True, False):
            for tail, around in enumerate(unwalked):
                for head in around.copy():
                    if head in around and not (only_ends and head in self._continuations(tail)):
                        streets.append(shapely.linestrings(xy[self._walk(tail, head, unwalked)]))
        return as_lines(streets)


def _bucket(point: Point) -> tuple[int, int]:
    return int(point[0] // _BUCKET_M), int(point[1] // _BUCKET_M)


def _buckets_around(
    segment: Segment, columns: range | None = None, rows: range | None = None
) -> list[tuple[int, int]]:
    """Every bucket from which the segment can be in reach, so that a search looks in its own bucket only."""
    x0, y0, x1, y1, clearance_m, _, _ = segment
    reach_m = _REACH_M + clearance_m
    left, top = _bucket((min(x0, x1) - reach_m, min(y0, y1) - reach_m))
    right, bottom = _bucket((max(x0, x1) + reach_m, max(y0, y1) + reach_m))
    if columns and rows:
        left, top, right, bottom = (
            max(left, columns[0]),
            max(top, rows[0]),
            min(right, columns[-1]),
            min(bottom, rows[-1]),
        )
    return [(column, row) for column in range(left, right + 1) for row in range(top, bottom + 1)]
