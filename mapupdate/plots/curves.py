"""Charts of an evaluation."""

import numpy as np
import pandas as pd
import plotly.graph_objects as go

from mapupdate.change.thresholds import METHODS
from mapupdate.plots.palette import GREY, INK, METHOD_NAMES, SERIES
from mapupdate.scoring.results import STRICT_METRIC
from mapupdate.studies.comparison import Evaluation

METHOD_COLOURS = dict(zip(METHODS, SERIES, strict=False))
LAYOUT = {
    "template": "plotly_white",
    "margin": {"l": 10, "r": 10, "t": 20, "b": 10},
    "legend": {"orientation": "h", "yref": "container", "y": 0, "yanchor": "bottom"},
}
_RATE_AXIS = {"tickformat": ".0%", "showgrid": True, "zeroline": False}


def curves_figure(curves: pd.DataFrame) -> go.Figure:
    """A line for each `method` through its `recall` and `precision` at each `cut`, with a dot on `is_setting`."""
    figure = go.Figure(layout=LAYOUT)
    for method, curve in curves.dropna(subset="precision").groupby("method", sort=False):
        figure.add_scatter(
            x=curve["recall"],
            y=curve["precision"],
            customdata=curve["cut"],
            name=METHOD_NAMES[method],
            mode="lines+markers",
            line={"color": METHOD_COLOURS[method], "width": 2.5},
            marker={"size": curve["is_setting"] * 14, "opacity": 1, "line": {"color": INK, "width": 1.5}},
            zorder=-METHODS.index(method),
            hovertemplate="Scores from %{customdata:.2f}: precision %{y:.0%}, recall %{x:.0%}",
        )
    lowest = np.nanmin([0.6, *(curves["precision"] - 0.05)])
    return figure.update_layout(
        showlegend=True,
        xaxis={"title": "Recall: how much of the change is found", "range": [-0.02, 1.04], **_RATE_AXIS},
        yaxis={
            "title": "Precision: how much of the proposal is right",
            "range": [lowest, 1.03],
            **_RATE_AXIS,
        },
    )


def precision_recall_figure(
    evaluation: Evaluation, kind: str = "new_road", metric: str | None = None
) -> go.Figure:
    """Each method's curve, with a dot at its thresholds. `metric` is by default the strict one."""
    curves = evaluation.curves()
    return curves_figure(
        curves[(curves["kind"] == kind) & (curves["metric"] == (metric or STRICT_METRIC[kind]))]
    )


def apls_figure(evaluation: Evaluation) -> go.Figure:
    """The map's APLS before the update, and after each method's."""
    means = evaluation.mean_apls()
    scores = [*means["before"][:1], *means["after"]]
    bars = go.Bar(
        x=scores,
        y=["Before the update", *means["method"].map(METHOD_NAMES)],
        orientation="h",
        marker_color=[GREY, *means["method"].map(METHOD_COLOURS)],
        texttemplate="%{x:.2f}",
        textposition="outside",
        hovertemplate="%{y}: %{x:.3f}<extra></extra>",
    )
    return go.Figure(bars, LAYOUT).update_layout(
        xaxis={"title": "Route similarity (APLS)", "range": [0, 1.1]}, yaxis={"autorange": "reversed"}
    )
