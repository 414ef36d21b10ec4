"""How roads look: surface, sidewalks, markings and cars."""

import numpy as np
import shapely

from mapupdate.sources.town import palette
from mapupdate.sources.town.plan import Dates, Frame, Layer, Plan, Road, across, frame_at, ring, tangents

_CARS_PER_LANE_KM = {"motorway": 12, "primary": 8, "secondary": 6, "tertiary": 4}


def pave(plan: Plan) -> None:
    """Mark out every road, the larger over the smaller."""
    for road in reversed(plan.roads):
        paving = road.paving
        if paving.surface == "unpaved":
            plan.cover(ring(road.outline.buffer(3)), "woods", road.dates)  # weeds in the ditches
            plan.stroke([road.points], palette.GRAVEL, Layer.DRIVE, road.dates, paving.width_m - 1)
            add_dirt_track(plan, road.line, paving.width_m, road.dates)
            continue
        _add_edges(plan, road)
        plan.fill(ring(road.outline.buffer(-0.25)), plan.vary(paving.colour, 0.025), Layer.ROAD, road.dates)
        _add_wear(plan, road)
        if paving.highway in _CARS_PER_LANE_KM:
            _add_markings(plan, road)
        _add_cars(plan, road)


def add_dirt_track(plan: Plan, line: shapely.LineString, width_m: float, dates: Dates) -> None:
    colour = plan.vary(palette.DIRT, 0.04)
    plan.cover(ring(line.buffer(width_m / 2 + 0.5)), "soil", dates)
    ruts = [_offset(shapely.get_coordinates(line), side * width_m / 4) for side in (1, -1)]
    plan.stroke(ruts, colour * 1.06, Layer.DRIVE, dates, width_m / 3)


def add_car(plan: Plan, frame: Frame, dates: Dates) -> None:
    colour = np.array(plan.pick(palette.CARS))
    half_m = plan.rng.uniform(1.9, 2.5)
    plan.fill(frame.box(-half_m, -0.65, half_m, 0.65), colour, Layer.CAR, dates)
    plan.stroke([frame.place([(0.8, -0.4), (0.8, 0.4)])], colour * 0.55, Layer.CAR, dates)


def _add_edges(plan: Plan, road: Road) -> None:
    """A verge, with a sidewalk or a kerb if the road has one."""
    paving = road.paving
    plan.cover(ring(road.outline.buffer(1.6)), plan.pick(("scrub", "dry lawn")), road.dates)
    concrete = plan.vary(palette.CONCRETE, 0.02)
    if paving.sidewalks:
        sidewalk = road.outline.buffer(2.2 if paving.width_m < 9.5 else 0.6)
        plan.stroke([ring(sidewalk)], concrete, Layer.SIDEWALK, road.dates, 1.0)
    elif paving.highway == "residential":
        plan.stroke(
            [ring(road.outline.buffer(0.2))], (concrete + paving.colour) / 2, Layer.SIDEWALK, road.dates
        )


def _add_wear(plan: Plan, road: Road) -> None:
    """Stains along the lanes, and repairs."""
    paving = road.paving
    lanes = [_offset(road.points, offset_m)[1:-1] for offset_m in _lane_centres_m(road)]
    plan.stroke(lanes, paving.colour * plan.rng.uniform(0.93, 1.04), Layer.ROAD, road.dates, 1.0)
    for distance_m in plan.rng.uniform(0, road.line.length, int(road.line.length / 120)):
        frame = frame_at(road.line, distance_m, plan.pick((1, -1)))
        patch = frame.box(0, 0, plan.rng.uniform(2, 10), paving.width_m * 0.4)
        plan.fill(patch, plan.vary(paving.colour), Layer.ROAD, road.dates)


def _add_markings(plan: Plan, road: Road) -> None:
    paving = road.paving
    # A painted line is a third of a pixel wide, so it shows mixed with the pavement.
    white, yellow = (
        0.5 * paving.colour + 0.5 * np.array(paint) for paint in (palette.WHITE_PAINT, palette.YELLOW_PAINT)
    )
    edges_m = (np.arange(paving.lanes + 1) - paving.lanes / 2) * 3.5
    for offset_m in edges_m[1:-1]:
        line = _offset(road.points, offset_m)
        if paving.highway != "motorway" and abs(offset_m) < 2:
            plan.stroke([line], yellow, Layer.ROAD, road.dates)
        else:
            dashes = np.stack([line[:-1], 0.7 * line[:-1] + 0.3 * line[1:]], axis=1)
            plan.stroke(list(dashes), white, Layer.ROAD, road.dates)
    if paving.highway != "tertiary":
        plan.stroke(
            [_offset(road.points, edge_m) for edge_m in edges_m[[0, -1]]], white, Layer.ROAD, road.dates
        )


def _add_cars(plan: Plan, road: Road) -> None:
    paving, length_m = road.paving, road.line.length
    moving = _CARS_PER_LANE_KM.get(paving.highway, 0.7) * length_m / 1000
    rows = [(offset_m, moving) for offset_m in _lane_centres_m(road)]
    rows += [(side * (paving.width_m / 2 - 1.2), paving.parked_share * length_m / 7) for side in (1, -1)]
    for date in road.dates:
        for offset_m, count in rows:
            for distance_m in plan.rng.uniform(12, length_m - 12, plan.rng.poisson(count)):
                frame = frame_at(road.line, distance_m)
                add_car(plan, Frame(frame.place((0, offset_m)), frame.direction), (date,))


def _lane_centres_m(road: Road) -> np.ndarray:
    return (np.arange(road.paving.lanes) - (road.paving.lanes - 1) / 2) * 3.5


def _offset(points: np.ndarray, offset_m: float) -> np.ndarray:
    return points + offset_m * across(tangents(points))
