"""The data behind static/review.js, and what its messages do."""

from dataclasses import asdict, replace
from functools import partial
from math import floor
from typing import Any

import geopandas as gpd
import numpy as np
import pandas as pd

from mapupdate.change.thresholds import KINDS, Thresholds
from mapupdate.pipeline.result import Result
from mapupdate.plots import palette
from mapupdate.review.verdicts import ACCEPT, REJECT, VerdictStore, suggest_filter
from mapupdate.scoring.results import STRICT_METRIC, labelled_kinds, tallies
from mapupdate.ui import layers
from mapupdate.ui.area import Area
from mapupdate.ui.served import serve_by_thresholds
from mapupdate.ui.swipe_map import messages, swipe_map
from mapupdate.ui.visit import Visit

_KEY = "workbench"
_CUTS = np.linspace(0, 1, 101).round(2)
_PRECISIONS = (0.8, 0.9, 0.95, 1.0)
_COLUMNS = ["id", "score", "mismatch", "new_confidence", "old_confidence", "length_m", "area_m2", "geometry"]
_WHEN_EMPTY = {
    "new_road": "No new road was traced. Lower T_new or raise T_old to trace fainter ones.",
    "removed_road": "No mapped road has vanished. Finding one needs a map of the old date.",
    "new_building": "No new building was found.",
}


def take_messages(visit: Visit) -> None:
    """Apply the slider moves and verdicts that the browser has sent."""
    for name, value in messages(_KEY):
        if name == "thresholds":
            asked = Thresholds(**value)
            visit.thresholds = (
                replace(visit.thresholds, filter=asked.filter) if visit.area.finished else asked
            )
        elif (result := visit.area.traced(visit.thresholds)) is None:
            continue
        elif name == "undo" and visit.verdict_steps:
            VerdictStore().undo(result, visit.verdict_steps.pop())
        elif name == "verdict":
            # A key may be pressed while a retrace is on its way, so the verdict is on what was on screen.
            judged = [r for r in (result, *visit.recent_results) if (r.candidates["id"] == value[0]).any()]
            visit.verdict_steps += [VerdictStore().set(shown, *value) for shown in judged[:1]]
    visit.write_url()


def _suggestions(scores: pd.Series, verdicts: pd.Series) -> list[float | None] | None:
    if not verdicts.isin([ACCEPT, REJECT]).any():
        return None
    on_slider = [floor(round(score * 100, 6)) / 100 for score in scores]
    return [suggest_filter(on_slider, verdicts, precision) for precision in _PRECISIONS]


def _traced(area: Area, thresholds: Thresholds) -> Result:
    result = area.traced(thresholds)
    assert result is not None
    return result


def _candidates_json(area: Area, kind: str, thresholds: Thresholds) -> str:
    candidates = _traced(area, thresholds).candidates
    return layers.features_json(candidates.loc[candidates["kind"] == kind, _COLUMNS])


def _rates_json(area: Area, truth: gpd.GeoDataFrame, kind: str, thresholds: Thresholds) -> str:
    """Precision and recall at every value of the filter's slider."""
    counts = tallies(_traced(area, thresholds), truth, kind, STRICT_METRIC[kind], _CUTS)
    return pd.DataFrame([(each.precision, each.recall) for each in counts]).to_json(orient="values")


def _found(visit: Visit, result: Result, kind: str, verdicts: pd.Series) -> dict[str, Any]:
    area, of_kind = visit.area, result.candidates["kind"] == kind
    found = {
        "candidates": serve_by_thresholds(kind, partial(_candidates_json, area, kind)),
        "is_traced": kind == KINDS["roads"],
        "suggestions": _suggestions(result.candidates["score"][of_kind], verdicts[of_kind]),
        "heatmap": area.detector and layers.heatmap(area.detector, kind)["id"],
    }
    truth = visit.memo("truth", None, area.truth)
    if truth is not None and kind in visit.memo("labelled kinds", None, lambda: labelled_kinds(truth)):
        found["rates"] = serve_by_thresholds(f"{kind} rates", partial(_rates_json, area, truth, kind))
    return found


def _legend(kinds: list[str]) -> list[layers.Layer]:
    switches = []
    for kind in kinds:
        style = layers.line(palette.KIND_COLOURS[kind], fill=kind == KINDS["buildings"])
        switches.append(layers.switch(kind, f"{palette.KIND_NAMES[kind]}s", style=style))
    return [*switches, layers.switch("pruned", "Pruned", style=layers.line(palette.ORANGE, dashArray="4 5"))]


def workbench(visit: Visit) -> Result | None:
    """The swipe with the candidates, sliders and table. Returns the result that it shows."""
    area = visit.area
    result, images = area.traced(visit.thresholds), layers.both_dates(area)
    kinds: dict[str, dict[str, Any]] = {
        kind: {"name": name, "colour": palette.KIND_COLOURS[kind], "when_empty": _WHEN_EMPTY[kind]}
        for kind, name in palette.KIND_NAMES.items()
    }
    shown, said = [*images, *layers.truth(area), *layers.existing_map(area)], {}
    if result is not None:
        if result not in visit.recent_results:
            visit.recent_results.appendleft(result)
        verdicts = VerdictStore().verdicts_for(result)
        said = dict(zip(result.candidates["id"][verdicts != ""], verdicts[verdicts != ""], strict=True))
        for kind in map(KINDS.__getitem__, result.find):
            kinds[kind] |= _found(visit, result, kind, verdicts)
        shown += _legend([KINDS[name] for name in result.find])
    if area.detector:
        shown += [layers.heatmap(area.detector, KINDS["roads"]), *layers.confidences(area.detector)]
    review = {
        "kinds": kinds,
        "thresholds": asdict(visit.thresholds),
        "can_retrace": area.finished is None,
        "verdicts": said,
        "undoable": bool(visit.verdict_steps),
        "precisions": _PRECISIONS,
        "images": {layer["pane"]: layer["id"] for layer in images},
        "truth": area.truth_note,
        "when_absent": "This result was saved without them."
        if area.finished
        else "None yet. They appear here as the run finds them.",
    }
    swipe_map(_KEY, shown, review=review)
    return result
