"""A result against its scene's labelled changes."""

import geopandas as gpd
import numpy as np
import shapely
from numpy.typing import NDArray

from mapupdate.change.thresholds import KINDS
from mapupdate.geo.lines import Lines, as_lines
from mapupdate.geo.speed_table import speeds_mph
from mapupdate.pipeline.result import Result, updated_roads
from mapupdate.scoring import matching
from mapupdate.scoring.apls import apls
from mapupdate.scoring.matching import Tally

STRICT_METRIC = {"new_road": "length", "removed_road": "length", "new_building": "one-to-one"}
PAPER_METRIC = "box"
_LABELS_JOIN_WITHIN_M = 3.0


def _labelled(truth: gpd.GeoDataFrame, kind: str) -> NDArray:
    geometries = truth.geometry[truth["kind"] == kind].to_numpy()
    return geometries if kind == "new_building" else as_lines(geometries)


def labelled_kinds(truth: gpd.GeoDataFrame) -> set[str]:
    """New roads are always labelled, even as none. Other kinds count only where the truth has some."""
    return {"new_road"} | set(truth["kind"]) & set(KINDS.values())


def tallies(result: Result, truth: gpd.GeoDataFrame, kind: str, metric: str, cuts: NDArray) -> list[Tally]:
    """One kind's tally at each cut of the scores."""
    candidates = result.candidates[result.candidates["kind"] == kind]
    proposed, scores, true = (
        candidates.geometry.to_numpy(),
        candidates["score"].to_numpy(),
        _labelled(truth, kind),
    )
    unsure = _labelled(truth, "unsure_road")
    if metric == "length":
        return matching.tallies_by_length(proposed, scores, true, unsure, cuts)
    by_count: dict[int, Tally] = {}
    for cut in cuts:
        kept = proposed[scores >= cut]
        if len(kept) in by_count:
            continue
        if metric != PAPER_METRIC:
            by_count[len(kept)] = matching.tally_one_to_one(kept, true)
        elif kind == "new_building":
            by_count[len(kept)] = matching.tally_by_boxes(kept, true)
        else:
            by_count[len(kept)] = matching.tally_by_boxes(
                matching.road_groups(kept), matching.road_groups(true), unsure
            )
    return [by_count[int((scores >= cut).sum())] for cut in cuts]


def score(result: Result, truth: gpd.GeoDataFrame, kind: str = "new_road") -> Tally:
    """The strict tally of one kind at the result's own thresholds."""
    return tallies(result, truth, kind, STRICT_METRIC[kind], np.array([result.thresholds.filter]))[0]


def _far_parts(lines: Lines, others: Lines) -> Lines:
    """The parts of lines that lie beyond the matching distance of all others."""
    line, other = shapely.STRtree(others).query(lines, "dwithin", matching.MATCH_WITHIN_M)
    remaining, zones = lines.copy(), shapely.buffer(others, matching.MATCH_WITHIN_M)
    for index, zone in zip(line, zones[other], strict=True):
        remaining[index] = shapely.difference(remaining[index], zone)
    return as_lines(remaining)


def mistakes(result: Result, truth: gpd.GeoDataFrame, kind: str = "new_road") -> gpd.GeoDataFrame:
    """Stretches of road that are proposed but `false`, or true but `missed`, longest first."""
    proposed, true = result.kept(kind).geometry.to_numpy(), _labelled(truth, kind)
    false = _far_parts(proposed, np.concatenate([true, _labelled(truth, "unsure_road")]))
    lines = np.concatenate([false, _far_parts(true, proposed)])
    columns = {
        "mistake": np.where(np.arange(len(lines)) < len(false), "false", "missed"),
        "length_m": shapely.length(lines),
    }
    frame = gpd.GeoDataFrame(columns, geometry=lines, crs=result.candidates.crs)
    return frame[frame["length_m"] >= 5].sort_values("length_m", ascending=False, ignore_index=True)


def true_roads(result: Result, truth: gpd.GeoDataFrame) -> gpd.GeoDataFrame:
    """The map as it should be at the new date."""
    added = truth[truth["kind"] == "new_road"].explode()
    added = added.assign(speed_mph=speeds_mph(added))
    return updated_roads(
        result.roads_before(), added, _labelled(truth, "removed_road"), _LABELS_JOIN_WITHIN_M
    )


def apls_of_update(
    result: Result, truth: gpd.GeoDataFrame, weight: str = "length"
) -> tuple[float, float] | None:
    """APLS of the map before and after the update, or None if the true map is empty.

    Proposals that lie on unsure roads are left out, as they are from precision.
    """
    true = true_roads(result, truth)
    if true.empty:
        return None
    added = result.kept("new_road")
    judged_m = np.add(
        *matching.judge_lines(
            added.geometry.to_numpy(), _labelled(truth, "new_road"), _labelled(truth, "unsure_road")
        )
    )
    after = updated_roads(
        result.roads_before(),
        added[judged_m > added.length / 2],
        result.kept("removed_road").geometry.to_numpy(),
    )
    return apls(true, result.roads_before(), weight).score, apls(true, after, weight).score
