"""The road network: a bent grid of main roads, and the streets that grow from them into each district."""

import math
from collections import deque
from collections.abc import Iterator

import networkx as nx
import numpy as np
import shapely

from mapupdate.sources.town import palette
from mapupdate.sources.town.plan import Dates, Frame, Paving, Plan, Road, across, compass, ring, tangents

STEP_M = 10
_MEDIAN_STEPS = 2
_EDGE_MARGIN_M = 18
# Lanes that a class may have, and the width of its shoulders together.
_SECTIONS = {
    "motorway": ((2, 3), 5.0),
    "primary": ((2, 4, 4), 5.5),
    "secondary": ((2, 4), 2.6),
    "tertiary": ((2, 2, 3), 1.0),
    "unclassified": ((1,), 2.2),
}
_LANE_M = 3.6
_LOOP_SHARE = 0.4

Mouth = tuple[Road, int, int]  # a road, one of its vertices, and the side


def main_paving(plan: Plan, highway: str) -> Paving:
    lane_counts, shoulders_m = _SECTIONS[highway]
    lanes = plan.pick(lane_counts)
    width_m = lanes * _LANE_M + shoulders_m + plan.rng.uniform(-0.3, 0.3)
    sidewalks = highway in ("secondary", "tertiary") and plan.rng.random() < 0.5
    return Paving(highway, lanes, width_m, plan.vary(plan.pick(palette.PAVEMENTS[:-1])), sidewalks=sidewalks)


def street_paving(plan: Plan, *, lived_in: bool = True) -> Paving:
    colour = plan.vary(plan.pick(palette.PAVEMENTS), 0.04)
    width_m = plan.rng.triangular(7, 8.5, 12)
    sidewalks = plan.rng.random() < 0.6
    parked_share = plan.pick((0, 0.04, 0.1, 0.3)) if lived_in else 0
    return Paving("residential", 2, width_m, colour, "paved", sidewalks, parked_share)


def lay_main_roads(plan: Plan) -> list[shapely.Polygon]:
    """Add the main roads, and return the districts between them, largest first."""
    town = shapely.box(0, 0, plan.size_m, plan.size_m)
    roads = [
        Road(shapely.get_coordinates(part), paving)
        for points, paving in _grid_lines(plan)
        for part in shapely.get_parts(shapely.LineString(points) & town)
        if part.length > 3 * STEP_M
    ]
    # A line that only cuts a corner of the town may meet no other.
    graph = nx.Graph(pair for road in roads for pair in nx.utils.pairwise(map(tuple, road.points)))
    connected = max(nx.connected_components(graph), key=len)
    for road in roads:
        if tuple(road.points[0]) in connected:
            add_road(plan, road)
    land = town - shapely.union_all([road.outline.buffer(2) for road in plan.roads])
    return sorted(shapely.get_parts(land), key=lambda part: -part.buffer(-30).area)


def _grid_lines(plan: Plan) -> Iterator[tuple[np.ndarray, Paving]]:
    """Rows and columns of one lattice, so that they cross at shared vertices; the larger roads first."""
    rng = plan.rng
    reach = int(plan.size_m * 0.85 / STEP_M)
    spacing = min(plan.size_m / 2.5, 390) / STEP_M
    lattice = np.stack(np.meshgrid(*[np.arange(-reach, reach + 1.0) * STEP_M] * 2), axis=-1)
    for wavelength_m in (2200, 800):
        waves = np.sin(lattice[..., ::-1] * math.tau / wavelength_m + rng.uniform(0, math.tau, 2))
        lattice = lattice + waves * wavelength_m * rng.uniform(0.004, 0.028, 2)
    lattice = Frame(np.full(2, plan.size_m / 2), compass(rng.uniform(0, 360))).place(lattice).round(2)
    highways = ["motorway", *map(str, rng.permutation(["primary", "secondary", "tertiary"]))]
    for offset in np.arange(0.5, reach / spacing - 0.2):
        for lines in (lattice, lattice.swapaxes(0, 1)):
            for sign in (1, -1):
                highway = highways.pop(0) if highways else plan.pick(("secondary", "tertiary", "tertiary"))
                index = reach + sign * round((offset + rng.uniform(-0.08, 0.08)) * spacing)
                paving = main_paving(plan, highway)
                yield lines[index], paving
                if highway == "motorway":
                    yield lines[index + _MEDIAN_STEPS], paving


def add_road(plan: Plan, road: Road) -> Road:
    plan.roads.append(road)
    plan.take(ring(road.outline.buffer(3 if road.paving.sidewalks else 1)))
    return road


def mouths(plan: Plan, district: shapely.Polygon) -> list[Mouth]:
    """Where a side road could leave a main road for the district, those with most room ahead first."""
    found = []
    inner = district.buffer(-25)
    for road in plan.roads:
        if road.paving.highway not in ("primary", "secondary", "tertiary"):
            continue
        normals = across(tangents(road.points))
        for side in (1, -1):
            ahead = road.points[:, None] + side * normals[:, None] * np.arange(45, 200, STEP_M)[:, None]
            room = shapely.contains_xy(inner, ahead[..., 0], ahead[..., 1]).cumprod(axis=1).sum(axis=1)
            found += [(room[i] * plan.rng.uniform(0.7, 1), (road, i, side)) for i in np.flatnonzero(room)]
    return [(road, int(i), side) for _, (road, i, side) in sorted(found, key=lambda pair: -pair[0])]


def mouth_frame(mouth: Mouth) -> Frame:
    """Axes whose `x` leaves the road at a right angle."""
    road, index, side = mouth
    return Frame(road.points[index], side * across(tangents(road.points)[index]))


class StreetGrower:
    """Grows streets step by step until they join a road ahead or come too near one, and branches them."""

    def __init__(self, plan: Plan, district: shapely.Polygon, paving: Paving, dates: Dates) -> None:
        self.plan, self.district, self.paving, self.dates = plan, district, paving, dates
        self.block_steps = int(plan.rng.integers(8, 11))
        self.bendiness = plan.pick((0.0, 0.015, 0.025, 0.04))
        self.join_share = plan.rng.uniform(0.5, 0.85) if self.bendiness else 0.9
        self.neighbours = [road for road in plan.roads if road.line.distance(district) < 20]
        self.junctions = [point for road in plan.roads for point in road.points[[0, -1]]]

    def network(self) -> list[Road]:
        """Fill the district with streets."""
        streets = []
        for entrance in mouths(self.plan, self.district):
            queue = deque([entrance])
            while queue:
                mouth = queue.popleft()
                street = self.grow(
                    mouth, (9, 45) if mouth is entrance else (4, self.plan.pick((5, 25, 45, 45)))
                )
                if street is None:
                    continue
                streets.append(street)
                for index in range(self.block_steps, len(street.points) - 4, self.block_steps):
                    queue.extend((street, index, side) for side in (1, -1))
        return streets

    def grow(self, mouth: Mouth, steps: tuple[int, int], *, may_join: bool = True) -> Road | None:
        """Add one street, if there is room for the least of `steps`, and no longer than the most."""
        rng = self.plan.rng
        frame = mouth_frame(mouth)
        gaps_m = np.linalg.norm(np.array(self.junctions) - frame.origin, axis=1)
        if ((gaps_m > 0) & (gaps_m < 60)).any():
            return None
        others = np.concatenate([road.points for road in self.neighbours])
        points = [frame.origin]
        heading = math.atan2(frame.direction[1], frame.direction[0])
        bend, drift = rng.normal(0, self.bendiness), 0.0
        corner_step, corner_sign = self.block_steps * int(rng.integers(1, 5)) - 2, self.plan.pick((-1, 1))
        corners = [corner_step] if self.bendiness else []
        joins = may_join and rng.random() < self.join_share
        if joins and rng.random() < _LOOP_SHARE:
            # Two corners the same way bring the street back to the road that it left.
            corners = [self.block_steps - 2, 2 * self.block_steps + int(rng.integers(0, 5))]
        for step in range(1, steps[1] + 1):
            direction = np.array([math.cos(heading), math.sin(heading)])
            point = (points[-1] + STEP_M * direction).round(2)
            if not _EDGE_MARGIN_M < point.min() <= point.max() < self.plan.size_m - _EDGE_MARGIN_M:
                break
            clearance_m = min(self.block_steps * STEP_M * 0.72, step * STEP_M * 0.93)
            if np.linalg.norm(others - point, axis=1).min() < clearance_m:
                if joins and step > 3 and (target := self._road_ahead(points[-1], direction)):
                    road, end = target
                    link = np.linspace(points[-1], end, round(math.dist(points[-1], end) / STEP_M) + 1)
                    return self._add([*points, *link[1:-1].round(2), end], (mouth[0], road), 0)
                break
            points.append(point)
            if any(corner <= step < corner + 5 for corner in corners):
                heading += corner_sign * math.pi / 10
            elif step > 2:
                # Pulled back toward its first heading, a street stays in line with its neighbours.
                bend = 0.9 * bend - 0.04 * drift + rng.normal(0, self.bendiness * 0.5)
                heading, drift = heading + bend, drift + bend
        if len(points) <= steps[0]:
            return None
        circled = self.paving.highway == "residential" and rng.random() < 0.88
        return self._add(points, (mouth[0],), rng.uniform(10, 14) if circled else 0)

    def _road_ahead(self, point: np.ndarray, direction: np.ndarray) -> tuple[Road, np.ndarray] | None:
        """The first road straight ahead and its vertex, if it makes a clean junction."""
        ray = shapely.LineString([point, point + 95 * direction])
        hits = [(road, road.line & ray) for road in self.neighbours if road.line.intersects(ray)]
        if not hits:
            return None
        road, hit = min(hits, key=lambda pair: pair[1].distance(shapely.Point(point)))
        index = np.linalg.norm(road.points - shapely.get_coordinates(hit)[0], axis=1).argmin()
        end = road.points[index]
        link = shapely.LineString([point + 2 * STEP_M * direction, end])
        crowded = np.linalg.norm(np.array(self.junctions) - end, axis=1).min() < 40 or any(
            other is not road and other.line.distance(link) < 42 for other in self.neighbours
        )
        glancing = abs(tangents(road.points)[index] @ direction) > 0.6
        return None if crowded or glancing or road.paving.highway == "motorway" else (road, end)

    def _add(self, points: list[np.ndarray], joins: tuple[Road, ...], circle_radius_m: float) -> Road:
        road = add_road(self.plan, Road(np.array(points), self.paving, self.dates, joins, circle_radius_m))
        self.neighbours.append(road)
        self.junctions += [points[0], points[-1]]
        return road
