"""The 64 direction confidences at one place."""

import numpy as np
import plotly.graph_objects as go
from numpy.typing import NDArray

from mapupdate.change.thresholds import Thresholds
from mapupdate.models.layout import DIRECTION_ANGLES
from mapupdate.plots.curves import LAYOUT
from mapupdate.plots.palette import BLUE, ORANGE


def rose_figure(old: NDArray, new: NDArray, thresholds: Thresholds) -> go.Figure:
    """Each date's petals, north up, with a ring at its threshold."""
    figure, angles_deg = go.Figure(layout=LAYOUT), np.degrees(np.append(DIRECTION_ANGLES, 0))
    for date, rose, ring, colour in (
        ("new", new, thresholds.new, ORANGE),
        ("old", old, thresholds.old, BLUE),
    ):
        shared = {"theta": angles_deg, "mode": "lines", "line_color": colour, "hovertemplate": "%{r:.2f}"}
        figure.add_scatterpolar(r=np.append(rose, rose[0]), name=date.capitalize(), fill="toself", **shared)
        figure.add_scatterpolar(r=[ring] * len(angles_deg), name=f"T_{date}", line_dash="dot", **shared)
    compass = {
        "direction": "clockwise",
        "rotation": 0,
        "tickvals": [0, 90, 180, 270],
        "ticktext": list("ESWN"),
    }
    return figure.update_layout(
        polar={
            "angularaxis": compass,
            "radialaxis": {"range": [0, 1], "tickvals": [0.5, 1], "showline": False},
        },
        margin={"l": 25, "r": 25, "t": 25, "b": 25},
    )
