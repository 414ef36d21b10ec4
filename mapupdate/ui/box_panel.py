"""The present area, on which a box can be drawn to run on a part."""

import shapely
import streamlit as st

from mapupdate.errors import InputError
from mapupdate.plots.palette import YELLOW
from mapupdate.ui import layers
from mapupdate.ui.opening import show
from mapupdate.ui.settings import LARGEST_RUN_KM2
from mapupdate.ui.swipe_map import messages, swipe_map
from mapupdate.ui.visit import Visit
from mapupdate.ui.widgets import duration, show_error

_KEY = "box_map"


def box_panel(visit: Visit) -> None:
    """The map of the whole area, with the box's size and expected time under it."""
    whole = visit.area.whole or visit.area
    parts = visit.memo("boxes", None, lambda: [visit.area] if visit.area.whole else [])
    for _, bounds in messages(_KEY):
        try:
            parts[:] = [visit.area.part(tuple(map(float, bounds)))]  # type: ignore[arg-type]
        except InputError as error:
            show_error(error)
    outlines = [shapely.box(*part.scene.grid.bounds) for part in parts]
    shown = [*layers.both_dates(whole), layers.marks("box", None, outlines, layers.line(YELLOW, 3))]
    with st.container(key="over_a_row"):
        swipe_map(_KEY, shown, grid=whole.scene.grid, box=True)

    with st.container(horizontal=True, vertical_alignment="center"):
        for part in parts:
            km2 = part.scene.grid.area_km2
            is_too_large = km2 > LARGEST_RUN_KM2
            cost = f"over the limit of {LARGEST_RUN_KM2} km²" if is_too_large else duration(part.expected_s)
            st.markdown(f"**{km2:,.2f} km²**, {cost}", width="stretch")
            if st.button("Run on the box", type="primary", disabled=is_too_large):
                part.start()
                show(part)
        if not parts:
            st.caption(f"Draw a box to run on a part. The app runs on up to {LARGEST_RUN_KM2} km² at a time.")
        if visit.area.whole and st.button("Whole area"):
            show(whole)
