"""What each district is used for, what changes between the dates, and the traps."""

import itertools
import math
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial

import numpy as np
import shapely

from mapupdate.geo.lines import largest
from mapupdate.sources.town import palette
from mapupdate.sources.town.lots import add_hall, add_shop, build_houses, neighbourhood, plant
from mapupdate.sources.town.pavement import add_dirt_track, pave
from mapupdate.sources.town.plan import (
    BOTH,
    NEW,
    OLD,
    Dates,
    Frame,
    Layer,
    Plan,
    Sun,
    across,
    compass,
    frame_at,
    ring,
)
from mapupdate.sources.town.streets import (
    StreetGrower,
    lay_main_roads,
    main_paving,
    mouth_frame,
    mouths,
    street_paving,
)

_HECTARE_M2 = 10_000


def lay_out(seed: int, size_m: float, *, tracts: bool = False) -> Plan:
    rng = np.random.default_rng(seed)
    # The old date's low sun is what hides the walkway.
    old_sun = Sun(rng.uniform(150, 210), rng.uniform(34, 42))
    new_sun = Sun(rng.uniform(135, 225), rng.uniform(52, 66))
    plan = Plan(size_m, rng, {"old": old_sun, "new": new_sun}, "old" if rng.random() < 0.6 else "new", tracts)
    plan.cover(ring(shapely.box(-20, -20, size_m + 20, size_m + 20)), plan.pick(palette.WILD_COVERS[:2]))
    districts = lay_main_roads(plan)
    # What every town should have comes first, so that it gets the largest districts.
    uses: Iterator[Callable[[Plan, shapely.Polygon], None]] = itertools.chain(
        (partial(_subdivision, over_track=True), _suburb, _campus, _cleared_land, _farm, _airfield),
        itertools.cycle(
            (_suburb, _subdivision, _woods, _suburb, _farm, _suburb, _subdivision, _shops, _scrub)
        ),
    )
    if tracts:
        uses = itertools.cycle((_subdivision, _suburb, _subdivision, _subdivision, _suburb, _scrub))
    for district in districts:
        if mouths(plan, district):
            next(uses)(plan, district)
        elif not district.buffer(-12).is_empty:
            plan.pick((_woods, _scrub, _fields))(plan, district)
    pave(plan)
    return plan


def _suburb(plan: Plan, district: shapely.Polygon) -> None:
    plan.cover(ring(district), plan.pick(palette.WILD_COVERS))
    streets = StreetGrower(plan, district, street_paving(plan), BOTH).network()
    style = neighbourhood(plan, BOTH, 1.0)
    build_houses(plan, streets, style)
    open_land = district - shapely.union_all([street.line.buffer(38) for street in streets])
    _add_pond(plan, open_land)
    _groves(plan, open_land, plan.rng.uniform(25, 110), style.crown_radius_m, BOTH)


def _subdivision(plan: Plan, district: shapely.Polygon, *, over_track: bool = False) -> None:
    first_tree = len(plan.trees)
    if plan.rng.random() < 0.5:
        _fields(plan, district, OLD)
    else:
        _scrub(plan, district, OLD)
    plan.cover(ring(district), plan.pick(palette.WILD_COVERS), NEW)
    built_share = plan.pick((0.9, 1.0)) if over_track else plan.pick((0.04, 0.5, 0.85, 1.0, 1.0))
    streets = StreetGrower(plan, district, street_paving(plan, lived_in=built_share > 0.6), NEW).network()
    graded = shapely.union_all([street.line.buffer(50) for street in streets])
    graded = graded.buffer(30).buffer(-30).simplify(9) & district
    for part in shapely.get_parts(graded):
        plan.cover(ring(part), "soil" if built_share < 1 else "dry lawn", NEW)
    if built_share < 1:
        _add_machine_tracks(plan, graded)
    build_houses(plan, streets, neighbourhood(plan, NEW, built_share))
    track = streets[0].line if over_track and streets else shapely.LineString()
    if not track.is_empty:
        add_dirt_track(plan, track, 2.5, OLD)
    # The builders fell only the trees on the land that they grade.
    on_track = track.buffer(5)
    plan.trees[first_tree:] = [
        tree if tree.dates == NEW or shapely.contains_xy(graded, *tree.centre) else replace(tree, dates=BOTH)
        for tree in plan.trees[first_tree:]
        if not shapely.contains_xy(on_track, *tree.centre)
    ]


def _farm(plan: Plan, district: shapely.Polygon) -> None:
    _fields(plan, district)
    paving = replace(main_paving(plan, "unclassified"), surface=plan.pick(("unpaved", "unpaved", "paved")))
    grower = StreetGrower(plan, district, paving, BOTH)
    lane = next(filter(None, (grower.grow(mouth, (4, 30)) for mouth in mouths(plan, district))), None)
    if lane:
        build_houses(plan, [lane], replace(neighbourhood(plan, BOTH, 1.0), gap_m=110, trees_per_lot=8))
    tracks = 0
    for mouth in mouths(plan, district):
        x_m = np.arange(0, plan.rng.uniform(130, 280), 10)
        y_m = plan.rng.uniform(2, 9) * (1 - np.cos(x_m / plan.rng.uniform(25, 60)))
        points = mouth_frame(mouth).place(np.column_stack([x_m, y_m]))
        points = points[: 3 + shapely.contains_xy(district.buffer(-8), points[3:]).cumprod().sum()]
        line = shapely.LineString(points)
        clear = plan.free(shapely.get_coordinates(line.buffer(9).segmentize(2) & district.buffer(-6))).all()
        if line.length > 50 and clear and all(line.distance(trap) > 40 for _, trap in plan.traps):
            add_dirt_track(plan, line, 3.5, BOTH)
            _add_trap(plan, "field track", line.buffer(2.5))
            if (tracks := tracks + 1) == 2:
                break


def _airfield(plan: Plan, district: shapely.Polygon) -> None:
    plan.cover(ring(district), plan.pick(palette.WILD_COVERS[:2]))
    inner = largest(district.buffer(-27))
    centre = shapely.get_coordinates(inner.point_on_surface())[0]
    rays = (
        shapely.LineString(centre + np.outer((-400, 400), compass(azimuth))) for azimuth in range(0, 180, 6)
    )
    axis = max((largest(ray & inner) for ray in rays), key=lambda line: line.length)
    frame, length_m, half_m = frame_at(axis, 0), axis.length, plan.rng.uniform(7, 9.5)
    colour = plan.vary(plan.pick(palette.PAVEMENTS[1:5]))
    runway = shapely.Polygon(frame.box(0, -half_m, length_m, half_m))
    gates = shapely.MultiPoint([road.points[index] for road, index, _ in mouths(plan, district)])
    link = shapely.shortest_line(gates, axis)
    plan.cover(ring(runway.buffer(14, join_style="mitre") & district), "dry lawn")
    paved = runway | link.buffer(3.5)
    plan.fill(ring(paved), colour, Layer.DRIVE)
    dashes = [frame.place([(x_m, 0), (x_m + 12, 0)]) for x_m in np.arange(26, length_m - 36, 24)]
    keys = [
        frame.place([(x_m, y_m), (x_m + 14, y_m)])
        for x_m in (3, length_m - 17)
        for y_m in (-5.5, -3.5, -1.5, 1.5, 3.5, 5.5)
    ]
    plan.stroke(dashes + keys, palette.WHITE_PAINT, Layer.DRIVE)
    _add_trap(plan, "runway", paved)
    for x_m in length_m / 2 + np.array([-30, 0, 30]):
        apron = frame.box(x_m - 4, half_m + 3, x_m + 26, half_m + 42)
        if plan.fits(apron):
            plan.fill(frame.box(x_m - 4, half_m, x_m + 26, half_m + 24), palette.CONCRETE, Layer.YARD)
            add_hall(plan, Frame(frame.place((x_m, half_m + 22)), frame.direction), 22, 18, 7, BOTH)
    _groves(plan, district - runway.buffer(50), 14, 3.5, BOTH)


def _campus(plan: Plan, district: shapely.Polygon) -> None:
    """Shops, and a walkway along the shaded side of a long, tall building."""
    toward_sun = plan.suns["old"].toward
    gates = [mouth_frame(mouth) for mouth in mouths(plan, district)]
    # The walkway runs across the sunlight; where the road does too, it first steps away from the road.
    for length_m, inset_m, gate, side in itertools.product((130, 90, 60), (0, 40), gates, (1, -1)):
        frame = Frame(gate.place((inset_m, 0)), side * across(toward_sun), -side)
        site = frame.box(22, -20, length_m, 31)
        if shapely.contains_xy(district, site).all() and plan.fits(site):
            path = shapely.LineString([gate.origin, frame.origin, frame.place((length_m - 6, 0))])
            plan.fill(ring(path.buffer(2)), palette.CONCRETE, Layer.DRIVE)
            _add_trap(plan, "walkway", path.buffer(2))
            hall = Frame(frame.place((22, 13)), frame.direction, frame.side)
            add_hall(plan, hall, length_m - 22, 18, 16, BOTH)
            plan.take(site)
            break
    _shops(plan, district)


def _shops(plan: Plan, district: shapely.Polygon) -> None:
    plan.cover(ring(district), plan.pick(palette.WILD_COVERS))
    for mouth in mouths(plan, district):
        add_shop(plan, mouth_frame(mouth), NEW if plan.rng.random() < 0.15 else BOTH)
    _add_pond(plan, district)
    _groves(plan, district, 35, 3.6, BOTH)


def _cleared_land(plan: Plan, district: shapely.Polygon) -> None:
    """Scrub with a street that is bulldozed between the dates."""
    plan.cover(ring(district), plan.pick(palette.WILD_COVERS))
    grower = StreetGrower(plan, district, street_paving(plan, lived_in=False), OLD)
    streets = (grower.grow(mouth, (5, 24), may_join=False) for mouth in mouths(plan, district))
    cleared = shapely.Polygon()
    if street := next(filter(None, streets), None):
        blots = shapely.MultiPoint(plan.scatter(street.line.buffer(30), 25)).buffer(24)
        cleared = (street.line.buffer(26) | blots).buffer(15).buffer(-15) & district
        plan.cover(ring(cleared), "soil", NEW)
        _add_machine_tracks(plan, cleared)
    _groves(plan, district - cleared, 40, 3, BOTH)


def _woods(plan: Plan, district: shapely.Polygon) -> None:
    plan.cover(ring(district), "woods")
    _add_pond(plan, district)
    plant(plan, plan.scatter(district, 190 * district.area / _HECTARE_M2), plan.rng.uniform(4, 5.5))


def _scrub(plan: Plan, district: shapely.Polygon, dates: Dates = BOTH) -> None:
    plan.cover(ring(district), plan.pick(palette.WILD_COVERS[1:]), dates)
    _groves(plan, district, plan.rng.uniform(15, 70), plan.rng.uniform(2.4, 4), dates)
    plant(plan, plan.scatter(district, 30 * district.area / _HECTARE_M2), 1.2, dates)


def _fields(plan: Plan, district: shapely.Polygon, dates: Dates = BOTH) -> None:
    """Fields with furrows, some behind hedges, squared to the district's longest side."""
    rng = plan.rng
    corners = ring(district.oriented_envelope)
    sides_m = [math.dist(corners[0], corners[i]) for i in (1, 3)]
    direction = (corners[1] - corners[0]) / sides_m[0]
    frame = Frame(corners[0], direction, 1 if across(direction) @ (corners[3] - corners[0]) > 0 else -1)
    x_cuts, y_cuts = (np.linspace(0, side_m, 2 + int(side_m / rng.uniform(120, 240))) for side_m in sides_m)
    for (x0, x1), (y0, y1) in itertools.product(itertools.pairwise(x_cuts), itertools.pairwise(y_cuts)):
        field = largest(shapely.Polygon(frame.box(x0 + 1, y0 + 1, x1 - 1, y1 - 1)) & district.buffer(-4))
        if field.area < 100:
            continue
        plan.cover(ring(field), plan.pick(palette.FIELD_COVERS), dates)
        furrows = [frame.place([(x_m, y0), (x_m, y1)]) for x_m in np.arange(x0, x1, rng.uniform(2.5, 7))]
        _scratch(plan, furrows, field.buffer(-3), dates)
        if rng.random() < 0.45:
            hedge = frame.place(rng.uniform((x0, y0 - 2), (x1, y0 + 2), (int((x1 - x0) / 6), 2)))
            plant(plan, hedge[shapely.contains_xy(district, hedge)], 3.4, dates)


def _add_machine_tracks(plan: Plan, graded: shapely.Geometry) -> None:
    arcs = []
    for centre in plan.scatter(graded, 25 * graded.area / _HECTARE_M2):
        x_m = np.linspace(-1, 1, 7) * plan.rng.uniform(8, 30)
        arc = np.column_stack([x_m, x_m**2 * plan.rng.normal(0, 0.015)])
        arcs.append(Frame(centre, compass(plan.rng.uniform(0, 360))).place(arc))
    _scratch(plan, arcs, graded, NEW)


def _scratch(plan: Plan, paths: list[np.ndarray], area: shapely.Geometry, dates: Dates) -> None:
    """Darken the soil along those parts of the paths that lie in the area."""
    parts = shapely.get_parts(shapely.intersection([shapely.LineString(path) for path in paths], area))
    for part in parts[shapely.length(parts) > 0]:
        plan.stroke([shapely.get_coordinates(part)], (plan.rng.uniform(3, 16),) * 3, Layer.SOIL, dates, 1)


def _groves(plan: Plan, area: shapely.Geometry, per_hectare: float, radius_m: float, dates: Dates) -> None:
    """Trees in clumps, with a few standing alone."""
    count = per_hectare * area.area / _HECTARE_M2
    centres = plan.scatter(area, count / 14)
    clumps = centres[:, None] + plan.rng.normal(0, 1, (len(centres), 11, 2)) * plan.rng.uniform(
        4, 16, (len(centres), 1, 1)
    )
    points = np.concatenate([clumps.reshape(-1, 2), plan.scatter(area, count / 4)])
    plant(plan, points[shapely.contains_xy(area, points)], radius_m, dates)


def _add_pond(plan: Plan, area: shapely.Geometry) -> None:
    for centre in plan.scatter(area.buffer(-30), 4):
        blots = shapely.buffer(
            shapely.points(centre + plan.rng.normal(0, 10, (4, 2))), plan.rng.uniform(9, 17, 4)
        )
        pond = largest(shapely.union_all(blots).buffer(14).buffer(-14))
        shore = pond.buffer(3)
        if plan.fits(ring(shore.oriented_envelope)[:4]):
            plan.cover(ring(shore), "soil")
            plan.cover(ring(pond), "water")
            plan.take(ring(shore))
            return


def _add_trap(plan: Plan, name: str, area: shapely.Geometry) -> None:
    plan.take(ring(area.buffer(3)))
    plan.traps.append((name, largest(area - shapely.union_all([road.outline for road in plan.roads]))))
