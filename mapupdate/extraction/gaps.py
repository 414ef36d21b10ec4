"""Closing the gaps that shadows and trees leave in a road network."""

import numpy as np
import shapely
from numpy.typing import NDArray

from mapupdate.geo.lines import Lines, as_lines, end_nodes, join_onto, pieces_of, split_at_junctions
from mapupdate.models.confidences import Confidences

_LONGEST_GAP_M = 90.0
_ALWAYS_CLOSED_M = 8.0
_HEADING_OVER_M = 12.0
_NEEDED_PER_M = 0.004
"""The direction confidence that a bridge needs, for each metre of its length."""


def _dead_ends(lines: Lines) -> tuple[NDArray, NDArray]:
    """The position and outward heading of each dead end."""
    points, ends, degree = end_nodes(lines)
    owner, is_last = np.nonzero(degree[ends] == 1)
    tips = points[ends[owner, is_last]]
    behind = shapely.line_interpolate_point(
        lines[owner], np.where(is_last, -_HEADING_OVER_M, _HEADING_OVER_M)
    )
    vectors = tips - shapely.get_coordinates(behind)
    return tips, vectors / np.maximum(np.hypot(*vectors.T), 1e-9)[:, None]


def _end_to_end(tips: NDArray, headings: NDArray) -> tuple[NDArray, NDArray]:
    """Pairs of dead ends that face each other."""
    points = shapely.points(tips)
    first, second = shapely.STRtree(points).query(points, "dwithin", _LONGEST_GAP_M)
    vectors = tips[second] - tips[first]
    gap_m = np.maximum(np.hypot(*vectors.T), 1e-9)
    facing = np.minimum((headings[first] * vectors).sum(1), -(headings[second] * vectors).sum(1)) / gap_m
    chosen = (first < second) & (facing > np.where(gap_m < 2 * _ALWAYS_CLOSED_M, 0.3, 0.75))
    return first[chosen], second[chosen]


def _end_to_side(tips: NDArray, headings: NDArray, lines: Lines) -> tuple[NDArray, NDArray]:
    """Dead ends that point at the side of a road, and where."""
    rays = shapely.linestrings(
        np.stack([tips + 0.5 * headings, tips + 0.7 * _LONGEST_GAP_M * headings], axis=1)
    )
    tip, line = shapely.STRtree(lines).query(rays, "intersects")
    hits, pair = shapely.get_coordinates(shapely.intersection(rays[tip], lines[line]), return_index=True)
    order = np.argsort(np.hypot(*(hits - tips[tip[pair]]).T), kind="stable")
    tip, nearest = np.unique(tip[pair][order], return_index=True)
    return tip, hits[order][nearest]


def close_gaps(lines: Lines, confidences: Confidences) -> Lines:
    """Join dead ends to each other and to the sides of roads, where the direction head sees a road between."""
    if not len(lines):
        return lines
    tips, headings = _dead_ends(lines)
    first, second = _end_to_end(tips, headings)
    side_tip, side_xy = _end_to_side(tips, headings, lines)
    starts, stops = np.concatenate([first, side_tip]), np.concatenate([second, side_tip])
    bridges = shapely.linestrings(np.stack([tips[starts], np.concatenate([tips[second], side_xy])], axis=1))
    gap_m = shapely.length(bridges)

    pieces = pieces_of(bridges, 4)
    support = pieces.means(confidences.along(pieces.xy, pieces.heading))
    plausible = np.flatnonzero((gap_m < _ALWAYS_CLOSED_M) | (support > _NEEDED_PER_M * gap_m))
    inner = shapely.line_interpolate_point(bridges[plausible, None], [0.02, 0.98], normalized=True)
    crossing, _ = shapely.STRtree(lines).query(shapely.shortest_line(*inner.T), "crosses")
    plausible = np.delete(plausible, crossing)

    used: set[int] = set()
    chosen = []
    cost = gap_m * np.where(starts == stops, 1.3, 1.0)  # going straight on is likelier than a junction
    for index in plausible[np.argsort(cost[plausible], kind="stable")].tolist():
        if not {starts[index], stops[index]} & used:
            used |= {starts[index], stops[index]}
            chosen.append(index)
    return split_at_junctions(as_lines(np.concatenate(join_onto(lines, bridges[chosen]))))
