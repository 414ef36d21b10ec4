"""What stands beside the roads: houses with their yards, shops with their car parks, and trees."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
import shapely

from mapupdate.sources.town import palette
from mapupdate.sources.town.palette import Colour
from mapupdate.sources.town.pavement import add_car
from mapupdate.sources.town.plan import (
    BOTH,
    NEW,
    Building,
    Dates,
    Frame,
    Layer,
    Plan,
    Road,
    Tree,
    across,
    frame_at,
    ring,
)

_INFILL_SHARE = 0.015


@dataclass(frozen=True)
class Neighbourhood:
    """What the houses of one builder have in common."""

    house_width_m: float
    gap_m: float
    setback_m: float
    roofs: list[Colour]
    lawns: list[str]
    trees_per_lot: float
    crown_radius_m: float
    pool_share: float
    built_share: float
    dates: Dates
    depths_m: tuple[float, float] = (13, 20)
    facet_contrast: float = 0.42


def neighbourhood(plan: Plan, dates: Dates, built_share: float) -> Neighbourhood:
    rng, young = plan.rng, dates == NEW
    style = Neighbourhood(
        house_width_m=rng.uniform(12.5, 19.5),
        gap_m=plan.pick((2.4, 2.6, 2.8, 3.2, 3.6, 4.0, 6.0, 10.0)),
        setback_m=rng.uniform(5.5, 9),
        roofs=[plan.pick(palette.HOUSE_ROOFS) for _ in range(rng.integers(3, 8))],
        lawns=[plan.pick(("lawn", "lawn", "dry lawn", "dry lawn", "scrub")) for _ in range(4)],
        trees_per_lot=rng.uniform(0.3, 2.5) if young else rng.uniform(1.5, 7),
        crown_radius_m=rng.uniform(1.4, 2.4) if young else rng.uniform(2.6, 6),
        pool_share=plan.pick((0.03, 0.1, 0.3)),
        built_share=built_share,
        dates=dates,
    )
    if not plan.tracts:
        return style
    depth_m = rng.uniform(16, 25)
    return replace(
        style,
        house_width_m=rng.uniform(11, 21),
        gap_m=plan.pick((2.4, 2.6, 2.8, 3.0, 3.4, 4.0, 7.0)),
        roofs=[plan.pick(palette.TRACT_ROOFS) for _ in range(rng.integers(1, 4))],
        lawns=[plan.pick(("dormant lawn", "dormant lawn", "ploughed", "lawn", "woods")) for _ in range(2)],
        trees_per_lot=style.trees_per_lot * 0.6,
        depths_m=(depth_m - 2.5, depth_m + 2.5),
        facet_contrast=rng.uniform(0.3, 1.3),
    )


def build_houses(plan: Plan, streets: list[Road], style: Neighbourhood) -> None:
    """Line the streets with houses, then plant their yards."""
    yards = []
    for street in streets:
        for frame, width_m in _frontages(plan, street, style):
            depth_m = plan.rng.uniform(*style.depths_m)
            front_m = style.setback_m + plan.rng.uniform(0, 1.5)
            if not plan.fits(
                frame.box(-width_m / 2 - 1.2, front_m - 1.5, width_m / 2 + 1.2, front_m + depth_m + 1.5)
            ):
                continue
            plan.take(frame.box(-width_m / 2, front_m, width_m / 2, front_m + depth_m))
            half_m = (width_m + min(style.gap_m, 16)) / 2
            back_m = front_m + depth_m + 9
            if plan.rng.random() > style.built_share:
                plan.cover(frame.box(-half_m, 3, half_m, back_m), "soil", NEW)
                continue
            dates = NEW if plan.rng.random() < _INFILL_SHARE else style.dates
            _add_house(plan, frame, (-width_m / 2, front_m, width_m / 2, front_m + depth_m), style, dates)
            yards.append((frame, half_m, front_m, back_m, dates))
    for frame, half_m, front_m, back_m, dates in yards:
        _add_yard(plan, frame, half_m, front_m, back_m, style, dates)


def _frontages(plan: Plan, street: Road, style: Neighbourhood) -> Iterator[tuple[Frame, float]]:
    """Axes on the kerb, with `y` into the lot, and the width of the house there."""
    if street.circle_radius_m:
        heading = street.points[-1] - street.points[-2]
        step = (style.house_width_m + style.gap_m) / (street.circle_radius_m + style.setback_m - 2)
        for angle in math.atan2(heading[1], heading[0]) + step * np.array([-0.5, 0.5, -1.5, 1.5]):
            outward = np.array([math.cos(angle), math.sin(angle)])
            yield (
                Frame(street.points[-1] + outward * street.circle_radius_m, -across(outward)),
                style.house_width_m,
            )
    for side in (1, -1):
        distance_m = 12.0
        while distance_m < street.line.length:
            width_m = style.house_width_m * plan.rng.uniform(0.92, 1.12)
            frame = frame_at(street.line, min(distance_m + width_m / 2, street.line.length), side)
            built = len(plan.buildings)
            yield Frame(frame.place((0, street.paving.width_m / 2)), frame.direction, side), width_m
            distance_m += width_m + style.gap_m if len(plan.buildings) > built else 1.5


def _add_house(
    plan: Plan, frame: Frame, extent: tuple[float, float, float, float], style: Neighbourhood, dates: Dates
) -> None:
    """A body with a garage wing, a front bay and a back wing, and its driveway."""
    rng = plan.rng
    left, front, right, back = extent
    frame = Frame(frame.origin, -frame.direction, -frame.side) if rng.random() < 0.5 else frame
    body_front, body_back = front + rng.uniform(1.5, 4.5), back - rng.uniform(0, 4)
    garage_m = rng.uniform(6, 7.5)
    wing_left = plan.pick((left, 0, rng.uniform(left, 0)))
    wings = [
        (left + plan.pick((0, 0, 1.2)), body_front, right, body_back),
        (left, front, left + garage_m, body_front + 5),
        (right - rng.uniform(3.5, 5), body_front - rng.uniform(0, 1.5), right, body_back),
        (wing_left, body_front + 1, min(wing_left + rng.uniform(5, 10), right), back),
    ]
    outline = frame.place(ring(shapely.union_all(shapely.box(*np.transpose(wings)))))
    height_m = plan.pick((5.0, 5.0, 7.5)) + rng.uniform(0, 1)
    roof = plan.vary(plan.pick(style.roofs))
    house = Building(shapely.Polygon(outline), height_m, roof, True, dates, (), style.facet_contrast)
    if plan.tracts:  # a roof of many hips, whose valleys are easily taken for gaps between houses
        _, *others = wings
        body_left, middle = wings[0][0], body_front + (body_back - body_front) * rng.uniform(0.35, 0.5)
        halves = [
            (body_left, body_front, right, middle + 2.5),
            (body_left, max(body_front, middle - rng.uniform(1, 4)), right, body_back),
        ]
        house = replace(house, wings=[frame.box(*wing) for wing in (*halves, *others)])
    plan.buildings.append(house)
    drive = frame.box(left + 0.8, -1, left + garage_m - 0.8, front + 1)
    concrete = plan.vary(palette.CONCRETE)
    plan.fill(drive, concrete, Layer.DRIVE, dates)
    plan.take(drive)
    walk = frame.place([(left + 3, front - 1.5), (1.5, front - 1.5), (1.5, body_front)])
    plan.stroke([walk], concrete, Layer.DRIVE, dates)
    for date in dates:
        if rng.random() < 0.4:
            add_car(plan, Frame(frame.place((left + rng.uniform(2, 4.5), front - 3)), frame.axes[1]), (date,))


def _add_yard(
    plan: Plan, frame: Frame, half_m: float, front_m: float, back_m: float, style: Neighbourhood, dates: Dates
) -> None:
    rng = plan.rng
    plan.cover(frame.box(-half_m, -1, half_m, back_m), plan.pick(style.lawns), dates, 0.09)
    fence = [(-half_m, front_m + 6), (-half_m, back_m), (half_m, back_m), (half_m, front_m + 6)]
    plan.stroke([frame.place(fence)], plan.vary(palette.FENCE, 0.2), Layer.YARD, dates)
    x_m = rng.uniform(-half_m + 1, half_m - 9)
    patio = frame.box(x_m, back_m - 13, x_m + rng.uniform(3, 6), back_m - rng.uniform(6, 9))
    plan.fill(patio, plan.vary(palette.CONCRETE, 0.12) * 0.9, Layer.YARD, dates)
    deck = frame.box(x_m, back_m - 7.5, x_m + 9, back_m - 1.5)
    if rng.random() < style.pool_share and plan.fits(deck):
        plan.fill(deck, plan.vary(palette.CONCRETE), Layer.YARD, dates)
        water = frame.place([(x_m + 3, back_m - 4.5), (x_m + rng.uniform(5, 7), back_m - rng.uniform(4, 5))])
        plan.stroke([water], plan.vary(palette.POOL, 0.12), Layer.YARD, dates, 3)
        plan.take(deck)
    count = rng.poisson(style.trees_per_lot)
    depths_m = np.where(rng.random(count) < 0.45, rng.uniform(2, 6, count), back_m - rng.uniform(0, 6, count))
    plant(
        plan,
        frame.place(np.column_stack([rng.uniform(-half_m, half_m, count), depths_m])),
        style.crown_radius_m,
        dates,
    )
    shrubs = rng.uniform((-half_m, front_m - 3), (half_m, back_m), (5, 2))
    plant(plan, frame.place(shrubs), 1.1, dates)


def plant(plan: Plan, points: np.ndarray, radius_m: float, dates: Dates = BOTH) -> None:
    """Trees at those of the points that are free."""
    for point in points[plan.free(points)]:
        crown_m = radius_m * plan.rng.uniform(0.6, 1.35)
        colour = plan.vary(plan.pick(palette.CROWNS), 0.1)
        plan.trees.append(Tree(point, crown_m, crown_m * plan.rng.uniform(1.6, 2.5), colour, dates))


def add_hall(plan: Plan, frame: Frame, width_m: float, depth_m: float, height_m: float, dates: Dates) -> None:
    """A flat-roofed building from the frame's origin, with seams and machinery on its roof."""
    outline = frame.box(0, 0, width_m, depth_m)
    roof = plan.vary(plan.pick(palette.FLAT_ROOFS), 0.04)
    plan.buildings.append(Building(shapely.Polygon(outline), height_m, roof, False, dates))
    plan.take(outline)
    seams = [
        frame.place([(x_m, 1), (x_m, depth_m - 1)]) for x_m in np.arange(6, width_m, plan.rng.uniform(5, 12))
    ]
    plan.stroke(seams, roof * 0.95, Layer.ROOF, dates)
    parapet = frame.box(0.7, 0.7, width_m - 0.7, depth_m - 0.7)[[0, 1, 2, 3, 0]]
    plan.stroke([parapet], roof * 0.82, Layer.ROOF, dates)
    for x_m, y_m in plan.rng.uniform(2, (width_m - 4, depth_m - 4), (int(width_m * depth_m / 170), 2)):
        plan.fill(
            frame.box(x_m, y_m, x_m + 1.6, y_m + 1.2), roof * plan.rng.uniform(0.45, 0.9), Layer.ROOF, dates
        )


def add_shop(plan: Plan, mouth: Frame, dates: Dates) -> bool:
    """A big box behind its car park, if there is room. The frame's `x` leaves the road."""
    rng = plan.rng
    rows = int(rng.integers(1, 4))
    near_m, half_m, depth_m = 20, rng.uniform(20, 50), rng.uniform(22, 55)
    wall_m = near_m + rows * 18 + 8
    site = mouth.box(near_m, -half_m, wall_m + depth_m + 6, half_m)
    if not plan.fits(mouth.box(near_m, -half_m - 3, wall_m + depth_m + 9, half_m + 3)):
        return False
    asphalt = plan.vary(plan.pick(palette.PAVEMENTS[:-1]))
    for paved in (site, mouth.box(0, -3.5, near_m + 1, 3.5)):
        plan.fill(paved, asphalt, Layer.DRIVE, dates)
    busy_share = rng.uniform(0.1, 0.6)
    for row_m in near_m + 12 + 18 * np.arange(rows):
        bays_m = np.arange(-half_m + 7, half_m - 7, 2.75)
        lines = [mouth.place([(row_m - 5, y_m), (row_m + 5, y_m)]) for y_m in bays_m]
        plan.stroke(lines, asphalt * 0.75 + 55, Layer.DRIVE, dates)
        plant(plan, mouth.place([(row_m, bays_m[0] - 1), (row_m, bays_m[-1] + 1)]), 2.6, dates)
        for date in dates:
            for y_m in bays_m[:-1] + 1.4:
                for x_m in (row_m - 2.6, row_m + 2.6):
                    if rng.random() < busy_share:
                        add_car(plan, Frame(mouth.place((x_m, y_m)), mouth.direction), (date,))
    corner = Frame(mouth.place((wall_m, -half_m + 6)), mouth.direction)
    add_hall(plan, corner, depth_m, 2 * half_m - 12, rng.uniform(6, 13), dates)
    plan.take(site)
    return True
