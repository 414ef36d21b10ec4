"""What the Evaluation page lists: the result against the truth, or against the visitor's verdicts."""

import geopandas as gpd
import numpy as np
import pandas as pd
import streamlit as st

from mapupdate.pipeline.result import Result
from mapupdate.plots.palette import SKY, VERMILLION, YELLOW
from mapupdate.review.verdicts import ACCEPT, REJECT
from mapupdate.scoring.matching import Tally, match_one_to_one
from mapupdate.scoring.results import mistakes
from mapupdate.ui import layers
from mapupdate.ui.swipe_map import swipe_map
from mapupdate.ui.visit import Visit

_MISTAKES = {"false": ("False", VERMILLION), "missed": ("Missed", YELLOW)}


def verdict_tallies(scores: pd.Series, verdicts: pd.Series, cuts: np.ndarray) -> list[Tally]:
    """At each cut, with the accepted candidates standing for the truth and the unjudged left out."""
    accepted, rejected = ((scores[verdicts == said].to_numpy()[:, None] >= cuts) for said in (ACCEPT, REJECT))
    counts = zip(accepted.sum(axis=0).tolist(), rejected.sum(axis=0).tolist(), strict=True)
    return [Tally(right, right + wrong, right, len(accepted)) for right, wrong in counts]


def verdict_mistakes(candidates: gpd.GeoDataFrame, verdicts: pd.Series) -> gpd.GeoDataFrame:
    """Candidates that were kept but rejected (`false`), or pruned but accepted (`missed`)."""
    wrong = candidates[verdicts == np.where(candidates["kept"], REJECT, ACCEPT)]
    return wrong.assign(mistake=np.where(wrong["kept"], "false", "missed"), length_m=wrong.length)


def truth_mistakes(result: Result, truth: gpd.GeoDataFrame, kind: str) -> gpd.GeoDataFrame:
    """Stretches of road, or buildings with no one-to-one match, that are `false` or `missed`."""
    if kind != "new_building":
        return mistakes(result, truth, kind)
    kept, true = result.kept(kind).geometry.to_numpy(), truth.geometry[truth["kind"] == kind].to_numpy()
    matches = match_one_to_one(kept, true)
    wrong = {"false": kept[matches < 0], "missed": np.delete(true, matches[matches >= 0])}
    frame = pd.concat(
        gpd.GeoDataFrame(geometry=shapes).assign(mistake=name) for name, shapes in wrong.items()
    )
    return frame.assign(length_m=frame.length)


def curve_of(result: Result, cuts: np.ndarray, tallies: list[Tally]) -> pd.DataFrame:
    """One result's rows for `curves_figure`."""
    rates = {name: [getattr(tally, name) for tally in tallies] for name in ("precision", "recall")}
    return pd.DataFrame(
        {"method": result.method, "cut": cuts, "is_setting": cuts == result.thresholds.filter, **rates}
    )


def mistakes_panel(
    visit: Visit, result: Result, kind: str, wrong: gpd.GeoDataFrame, *, is_judged: bool = True
) -> None:
    """The mistakes on a map, over a list whose rows lead to them."""
    above, focus = st.container(key="over_a_row" if wrong.empty else "over_a_table"), None
    if wrong.empty and is_judged:
        st.success("Nothing false and nothing missed at these thresholds.")
    elif not wrong.empty:
        table = pd.DataFrame(
            {
                "Mistake (click one to see it)": wrong["mistake"].map(
                    {"false": "False: kept, but not a change", "missed": "Missed: a change, but not kept"}
                ),
                "Outline, m" if kind == "new_building" else "Length, m": wrong["length_m"].round(),
            }
        )
        picked = st.dataframe(
            table,
            height=min(180, 36 + 35 * len(table)),
            hide_index=True,
            on_select="rerun",
            selection_mode="single-cell",
        )
        for row, _ in picked["selection"]["cells"]:
            focus = wrong.geometry.iloc[row].bounds
    kept = layers.line(SKY, 2.5)
    shown = [
        *layers.both_dates(visit.area),
        layers.shapes("kept", "Kept", (kind, result.thresholds), lambda: result.kept(kind), kept),
    ]
    for name, (label, colour) in _MISTAKES.items():
        shapes = list(wrong.geometry[wrong["mistake"] == name])
        shown.append(layers.marks(name, f"{label} ({len(shapes)})", shapes, layers.line(colour, 5)))
    with above:
        swipe_map("mistakes_map", shown, focus=focus)
