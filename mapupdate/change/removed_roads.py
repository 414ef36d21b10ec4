"""Removed roads (section 4.2): mapped, visible in the old image, and gone from the new."""

import geopandas as gpd
import numpy as np
import shapely
from numpy.typing import NDArray

from mapupdate.change.candidates import Found
from mapupdate.change.evidence import Evidence, Run
from mapupdate.change.stretches import line_slices, steady_stretches
from mapupdate.change.thresholds import KINDS
from mapupdate.geo.grid import Grid
from mapupdate.geo.lines import Lines, as_lines, network_labels, pieces_of, segments_of, simplify_network
from mapupdate.models.confidences import Confidences

SEEN_BEFORE = 0.4
GONE_BELOW = 0.25
_PIECE_M = 4.0
_SHORTEST_STRETCH_M = 24.0
_SHORTEST_GROUP_M = 40.0
_CANOPY_SHARE = 0.5
_FRONTAGES_M = (15.0, 25.0)
_LONGEST_HIDDEN_LINK_M = 600.0


def _canopy_share(line: shapely.LineString, new: Confidences) -> float:
    """The share of a line that is green in the new image."""
    xy, green = pieces_of(as_lines(line), _PIECE_M).xy, []
    for part in np.array_split(xy, -(-len(xy) // 64)):
        corner = part.min(axis=0).astype(int)
        width, height = part.max(axis=0).astype(int) - corner + 1
        columns, rows = (part.astype(int) - corner).T
        r, g, b = new.imagery.read(new.grid.window(corner[0], corner[1], width, height))[0][
            rows, columns
        ].T.astype(float)
        green.append(2 * g - r - b > 0.04 * (r + g + b))
    return float(np.concatenate(green).mean())


def _passes_standing_buildings(line: shapely.LineString, evidence: Evidence) -> bool:
    """Whether most buildings along a line still stand. If they went too, the whole street was cleared."""
    xy = pieces_of(as_lines(shapely.boundary(shapely.buffer(line, _FRONTAGES_M))), 2).xy
    before, after = (date.sample("building", xy) > 0.5 for date in (evidence.old, evidence.new))
    return bool((before & after).sum() >= max(5, before.sum() / 2))


def _under_trees(stretches: Lines, still_shown: NDArray, evidence: Evidence) -> NDArray:
    """Which stretches are likelier overgrown than gone: green from above, yet still of use.

    A stretch is of use if it is a short link between roads that still show, or if it serves buildings.
    """
    hidden = np.zeros(len(stretches), bool)
    groups, shown = network_labels(stretches), shapely.STRtree(shapely.points(still_shown))
    for index, line in enumerate(stretches):
        if _canopy_share(line, evidence.new) >= _CANOPY_SHARE:
            group = shapely.multilinestrings(stretches[groups == groups[index]])
            ends = shapely.get_parts(group.boundary)
            ends_on_road = len(np.unique(shown.query(ends, "dwithin", 4 * _PIECE_M)[0]))
            is_link = ends_on_road >= max(2, len(ends) - 1) and group.length <= _LONGEST_HIDDEN_LINK_M
            hidden[index] = is_link or _passes_standing_buildings(line, evidence)
    return hidden


def find_removed_roads(
    evidence: Evidence, ways: gpd.GeoDataFrame, map_grid: Grid, run: Run, *, use_filter: bool
) -> Found:
    """Stretches of the visible roads among `ways` that the new image no longer shows."""
    ways = ways[ways["is_road"] & ways["is_visible"]]
    clipped, way = shapely.get_parts(
        shapely.clip_by_rect(map_grid.to_pixels(ways.geometry.to_numpy()), *map_grid.outline().bounds),
        return_index=True,
    )
    lines = shapely.segmentize(clipped, _PIECE_M)
    pieces, segments = pieces_of(lines, np.inf), segments_of(lines)[0]
    now = evidence.new.along(pieces.xy, pieces.heading)
    absent = (now < GONE_BELOW) & (evidence.new.sample("valid", pieces.xy) > 0)
    run.fill_under(evidence.old, pieces.xy[absent])
    gone = absent.copy()
    gone[absent] = evidence.old.along(pieces.xy[absent], pieces.heading[absent]) >= SEEN_BEFORE

    parts, features = [], []
    for number, line in enumerate(line_slices(pieces.owner, len(lines))):
        if gone[line].any():
            xy = np.concatenate([segments[line, 0], segments[line][-1:, 1]])
            for first, stop, is_gone in steady_stretches(
                gone[line], pieces.length[line], _SHORTEST_STRETCH_M
            ):
                if is_gone:
                    parts.append(shapely.linestrings(xy[first : stop + 1]))
                    features.append(ways["feature"].iloc[way[number]])
    stretches = as_lines(parts)
    groups = network_labels(stretches)
    chosen = (np.bincount(groups, shapely.length(stretches)) >= _SHORTEST_GROUP_M)[groups]
    chosen[chosen] = ~_under_trees(stretches[chosen], pieces.xy[now >= SEEN_BEFORE], evidence)
    stretches = simplify_network(stretches[chosen], 1e-3)

    pieces = pieces_of(stretches, _PIECE_M)
    before, after = (
        pieces.means(date.along(pieces.xy, pieces.heading)) for date in (evidence.old, evidence.new)
    )
    found = {
        "geometry": stretches,
        "map_feature": np.array(features)[chosen],
        "old_confidence": before,
        "new_confidence": after,
    }
    if not use_filter:
        return found | {"score": before * (1 - after)}
    mismatch = pieces.means(*run.mismatch_along(evidence.mismatch[KINDS["removed"]], pieces))
    return found | {"mismatch": mismatch, "score": mismatch}
