"""The Leaflet map that every page uses, and the messages that come back from it."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import streamlit as st

from mapupdate.files import content_hash, digest
from mapupdate.geo.grid import Bounds, Grid
from mapupdate.plots.pictures import date_label
from mapupdate.ui.layers import Layer
from mapupdate.ui.visit import current_visit

ROOT = "_map/"
STATIC_DIR = Path(__file__).parent / "static"
STATIC_PATH = f"static-{digest([content_hash(path) for path in sorted(STATIC_DIR.iterdir())])[:8]}"
"""Changes with the files, so that no browser keeps those of an earlier version."""

_LOADER = (STATIC_DIR / "loader.js").read_text(encoding="utf-8")


def messages(key: str) -> Iterator[tuple[str, Any]]:
    """The type and value of each message that a map has sent since the last run. Call it before the map."""
    for message in (st.session_state.get(key) or {}).get("messages") or []:
        if message["number"] > st.session_state.get(f"{key} handled", 0):
            st.session_state[f"{key} handled"] = message["number"]
            yield message["type"], message["value"]


def swipe_map(
    key: str,
    layers: list[Layer],
    *,
    grid: Grid | None = None,
    focus: Bounds | None = None,
    clickable: bool = False,
    own_view: bool = False,
    **tools: Any,
) -> None:
    """Show layers over a grid, by default the area's. There is a swipe if any lies in the "old" pane.

    The view moves to `focus` whenever that changes. A `clickable` map sends "click" messages. The `tools`
    are `box`, `player` and `review`, each with the data for its module in static/. Maps of one grid share
    their pan, zoom and swipe, but for those with an `own_view`.
    """
    scene = current_visit().area.scene
    grid, has_swipe = grid or scene.grid, any(layer.get("pane") == "old" for layer in layers)
    data = {
        "root": ROOT,
        "entry": f"{STATIC_PATH}/swipe_map.js",
        "place": digest(grid, own_view and key),
        "bounds": grid.bounds,
        "dates": {date: date_label(scene, date) for date in ("old", "new")} if has_swipe else None,
        "layers": layers,
        "focus": focus,
        "clickable": clickable,
        "tools": tools,
        "handled": st.session_state.get(f"{key} handled", 0),
    }
    mount = st.components.v2.component("swipe_map", js=_LOADER, isolate_styles=False)
    mount(key=key, data=data, on_messages_change=lambda: None)
