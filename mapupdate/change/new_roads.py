"""New roads: tracing proposes streets, and the mismatch filter scores them."""

import numpy as np
import shapely

from mapupdate.change.access import vouched_scores
from mapupdate.change.candidates import Found, change_score
from mapupdate.change.evidence import Evidence, Run
from mapupdate.change.mapped import MappedWays
from mapupdate.change.openings import Openings
from mapupdate.change.stretches import line_slices, steady_stretches
from mapupdate.change.thresholds import KINDS, Thresholds
from mapupdate.change.tracing import Tracer, unmapped_cells
from mapupdate.extraction.speeds import estimate_speeds_mph
from mapupdate.geo.lines import (
    Lines,
    as_lines,
    index_points,
    network_labels,
    pieces_of,
    segments_of,
    simplify_network,
)
from mapupdate.models.confidences import TILE_PX, Confidences

SHORTEST_STREET_M = 15.0
SHORTEST_GROUP_M = 30.0
CLEAR_END = 0.4
_ROAD_FADE = {0.45: 0, 0.62: 0.78, 0.82: 1}
_SHORTEST_STRETCH_M = 40.0
SPLIT_AT_MISMATCH = 0.2
_SHORTEST_INNER_STRETCH_M = 100.0
_FEWEST_CELLS = 6
_SIMPLIFY_M = 0.4


def trace(
    evidence: Evidence, roads: MappedWays, thresholds: Thresholds, run: Run, *, compare: bool = True
) -> Tracer:
    """Run change-seeking tracing, or without `compare` tracing on the new image alone."""
    everywhere, tiles = list(evidence.new.grid.tiles(TILE_PX)), []
    for done, (index, _) in enumerate(zip(everywhere, evidence.new.tiles(everywhere), strict=True), 1):
        if unmapped_cells(evidence.new, roads, index, thresholds.new).sum() >= _FEWEST_CELLS:
            tiles.append(index)
        run.progress("Comparing with the map", done, len(everywhere))
    if compare:
        evidence.old.fill(tiles, run.workers, run.progress)
    tracer = Tracer(Openings(evidence.new, evidence.old if compare else None, thresholds), roads)
    tracer.run(tiles, run.progress)
    return tracer


def trim_faint_ends(streets: Lines, new: Confidences, roads: MappedWays) -> Lines:
    """Cut loose ends back to a clear centre line: tracing overshoots into driveways and turning circles."""
    xy, owner = shapely.get_coordinates(streets, return_index=True)
    vertex = index_points(xy)[1]
    firm = (np.bincount(vertex)[vertex] > 1) | (new.sample("road", xy) >= CLEAR_END)
    firm |= roads.touched_by(xy)
    trimmed = []
    for line in line_slices(owner, len(streets)):
        kept = np.flatnonzero(firm[line])
        if len(kept) > 1:
            trimmed.append(shapely.linestrings(xy[line][kept[0] : kept[-1] + 1]))
    return as_lines(trimmed)


def traced_streets(
    evidence: Evidence, roads: MappedWays, thresholds: Thresholds, run: Run, *, compare: bool
) -> Lines:
    """What tracing draws, as streets."""
    return trim_faint_ends(
        trace(evidence, roads, thresholds, run, compare=compare).sketch.streets(), evidence.new, roads
    )


def tidy(streets: Lines, roads: MappedWays, other_ways: MappedWays) -> Lines:
    """Leave out mapped footways, railways and runways, stubs that lead nowhere, and scraps."""
    streets = streets[other_ways.claimed_share(streets) < 0.6]
    xy, owner = shapely.get_coordinates(streets, return_index=True)
    vertex = index_points(xy)[1]
    joins = np.bincount(owner, (np.bincount(vertex)[vertex] > 1) | roads.touched_by(xy), len(streets))
    streets = streets[(joins > 1) | (shapely.length(streets) >= SHORTEST_STREET_M)]
    groups = network_labels(streets)
    return streets[(np.bincount(groups, shapely.length(streets)) >= SHORTEST_GROUP_M)[groups]]


def split_where_mismatch_changes(streets: Lines, evidence: Evidence, run: Run) -> Lines:
    """Part the new stretches of a street from the old ones, so that neither decides for the other."""
    segments, owner = segments_of(streets)
    pieces = pieces_of(streets, np.inf)
    mismatch, seen = run.mismatch_along(evidence.mismatch[KINDS["roads"]], pieces)
    changed = np.where(seen > 0, mismatch, pieces.means(mismatch, seen)[owner]) > SPLIT_AT_MISMATCH
    parts = []
    for line in line_slices(owner, len(streets)):
        xy = np.concatenate([segments[line, 0], segments[line][-1:, 1]])
        flags, lengths_m = changed[line], pieces.length[line]
        for first, stop, _ in steady_stretches(flags, lengths_m, _SHORTEST_STRETCH_M)[1:-1]:
            if lengths_m[first:stop].sum() < _SHORTEST_INNER_STRETCH_M:
                flags[first:stop] = True  # nobody builds a street with a hole in it
        stretches = steady_stretches(flags, lengths_m, _SHORTEST_STRETCH_M)
        parts += [shapely.linestrings(xy[first : stop + 1]) for first, stop, _ in stretches]
    return as_lines(parts)


def describe(streets: Lines, evidence: Evidence, *, compare: bool) -> Found:
    """Final geometry, confidences and speed. The score is that of a method with no filter."""
    streets = simplify_network(streets, _SIMPLIFY_M)
    pieces = pieces_of(streets, 4)
    found = {
        "geometry": streets,
        "new_confidence": pieces.means(evidence.new.along(pieces.xy, pieces.heading)),
        "speed_mph": estimate_speeds_mph(streets, evidence.new),
    }
    if compare:
        found["old_confidence"] = pieces.means(evidence.old.along(pieces.xy, pieces.heading))
    return found | {"score": found["new_confidence"]}


def find_new_roads(
    evidence: Evidence,
    roads: MappedWays,
    other_ways: MappedWays,
    thresholds: Thresholds,
    run: Run,
    *,
    use_filter: bool,
) -> Found:
    """The paper's Cmp+Filter, or without the filter its CmpOnly."""
    streets = tidy(traced_streets(evidence, roads, thresholds, run, compare=True), roads, other_ways)
    if not use_filter:
        return describe(streets, evidence, compare=True)
    found = describe(split_where_mismatch_changes(streets, evidence, run), evidence, compare=True)
    pieces = pieces_of(found["geometry"], 4)
    mismatch = pieces.means(*run.mismatch_along(evidence.mismatch[KINDS["roads"]], pieces))
    xy, owner = shapely.get_coordinates(found["geometry"], return_index=True)
    touches_map = np.bincount(owner, roads.touched_by(xy), len(mismatch)) > 0
    own = change_score(mismatch, found["new_confidence"], _ROAD_FADE)
    vouched = change_score(
        vouched_scores(found["geometry"], own, touches_map), found["new_confidence"], _ROAD_FADE
    )
    return found | {"mismatch": mismatch, "score": np.maximum(own, vouched)}
