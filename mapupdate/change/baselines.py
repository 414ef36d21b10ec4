"""The methods that the map-update paper compares itself with."""

import numpy as np
import shapely

from mapupdate.change.candidates import Found
from mapupdate.change.evidence import Evidence, Run
from mapupdate.change.mapped import MappedWays
from mapupdate.change.new_roads import describe, tidy, traced_streets
from mapupdate.change.thresholds import Thresholds
from mapupdate.extraction.network import road_network
from mapupdate.geo.lines import Lines, as_lines, pieces_of
from mapupdate.models.feature_change import FeatureChange

_NEAR_MAP_M = 40.0


def _prune_near_map(streets: Lines, roads: MappedWays) -> Lines:
    """Drop streets that never get 40 m from the map. Cutting every street there would cost each its first 40 m."""
    pieces = pieces_of(streets, 4)
    near = np.bincount(
        roads.tree.query(shapely.points(pieces.xy), "dwithin", _NEAR_MAP_M)[0], minlength=len(pieces.xy)
    )
    return streets[pieces.means(near == 0) > 0]


def maid(
    evidence: Evidence, roads: MappedWays, other_ways: MappedWays, thresholds: Thresholds, run: Run
) -> Found:
    """Tracing on the new image alone, scored by its confidence."""
    streets = traced_streets(evidence, roads, thresholds, run, compare=False)
    return describe(_prune_near_map(tidy(streets, roads, other_ways), roads), evidence, compare=False)


def deeproadmapper(
    evidence: Evidence, roads: MappedWays, other_ways: MappedWays, thresholds: Thresholds, run: Run
) -> Found:
    """Segment at T_new, thin, prune and reconnect; then take away what is mapped."""
    lines = road_network(evidence.new, thresholds.new, run.progress)
    claims = shapely.buffer(roads.lines, roads.clearance_m, quad_segs=2)
    for line, way in shapely.STRtree(claims).query(lines, "intersects").T:
        lines[line] = shapely.difference(lines[line], claims[way])
    return describe(_prune_near_map(tidy(as_lines(lines), roads, other_ways), roads), evidence, compare=False)


def unstruct_change(
    evidence: Evidence, roads: MappedWays, other_ways: MappedWays, thresholds: Thresholds, run: Run
) -> Found:
    """MAiD's candidates, which score zero where the encoder's feature maps differ by less than T_old."""
    found = maid(evidence, roads, other_ways, thresholds, run)
    layer, pieces = FeatureChange(evidence.old, evidence.new), pieces_of(found["geometry"], 4)
    run.fill_under(layer, pieces.xy)
    change = pieces.means(layer.sample("change", pieces.xy))
    return found | {"mismatch": change, "score": found["score"] * (change >= thresholds.old)}


BASELINES = {"maid": maid, "deeproadmapper": deeproadmapper, "unstruct-change": unstruct_change}
