"""APLS against the look angle."""

import numpy as np
import pandas as pd
import plotly.graph_objects as go

from mapupdate.plots.curves import LAYOUT
from mapupdate.plots.palette import GREY, SERIES, rgb_of
from mapupdate.sources.looks import LOOKS

BIN_NAMES = {"NADIR": "Near nadir", "OFF": "Off nadir", "VOFF": "Very off nadir"}
_MODEL_NAMES = {
    "ALL": "All looks (ALL)",
    "7": "One look (7°)",
    **{name: f"{label} ({name})" for name, label in BIN_NAMES.items()},
}


def _shade_bins(figure: go.Figure, *, signed: bool) -> None:
    angles = [[look.off_nadir_deg for look in LOOKS if look.bin == name] for name in BIN_NAMES]
    first, second = ((max(angles[index]) + min(angles[index + 1])) / 2 for index in (0, 1))
    spans = [(-first if signed else 5, first), (first, second), (second, max(angles[2]) + 2)]
    for (start, stop), name, opacity in zip(spans, BIN_NAMES, (0.03, 0.1, 0.18), strict=True):
        shade = {"fillcolor": GREY, "opacity": opacity, "line_width": 0, "layer": "below"}
        figure.add_vrect(start, stop, annotation_text=name, annotation_position="top", **shade)
        if signed and name == "OFF":
            figure.add_vrect(min(look.signed_angle_deg for look in LOOKS) - 2, -start, **shade)


def look_angle_figure(table: pd.DataFrame, *, signed: bool = True, weight: str = "time") -> go.Figure:
    """A line for each model of a `look_angle_table`, in a band of one standard error, over the paper's bins."""
    table = table.assign(angle=table["signed_angle_deg"] if signed else table["signed_angle_deg"].abs())
    figure, score = go.Figure(layout=LAYOUT), f"apls_{weight}"
    models = sorted(table["model"].unique(), key=lambda model: model != "ALL")
    sources = list(table["source"].unique())
    for (source, model), rows in table.groupby(["source", "model"], sort=False):
        rows, colour = rows.sort_values("angle"), SERIES[models.index(model) % len(SERIES)]
        name = _MODEL_NAMES.get(model, model) + (f", {source}" if len(sources) > 1 else "")
        error = rows[f"{score}_se"].fillna(0)
        figure.add_scatter(
            x=np.concatenate([rows["angle"], rows["angle"][::-1]]),
            y=np.concatenate([rows[score] + error, (rows[score] - error)[::-1]]),
            mode="none",
            fill="toself",
            fillcolor=f"rgba{(*rgb_of(colour), 0.15)}",
            hoverinfo="skip",
            legendgroup=name,
            showlegend=False,
        )
        figure.add_scatter(
            x=rows["angle"],
            y=rows[score],
            name=name,
            legendgroup=name,
            mode="lines+markers",
            line={"color": colour, "dash": "dot" if sources.index(source) else "solid"},
            marker_size=5,
            hovertemplate="%{x:.1f}°: %{y:.2f}",
        )
    _shade_bins(figure, signed=signed)
    simulated = ", simulated" if table["simulated"].any() else ""
    return figure.update_layout(
        showlegend=True,
        xaxis={
            "title": f"Angle off nadir{simulated}" + " (negative faces the sun)" * signed,
            "ticksuffix": "°",
        },
        yaxis={"title": f"APLS by {weight}", "range": [0, 1.12]},
    )
