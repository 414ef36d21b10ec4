"""Look angles: how road extraction suffers as the satellite tilts."""

from functools import partial

import streamlit as st

from mapupdate.plots.look_angles import BIN_NAMES
from mapupdate.sources.looks import LOOKS
from mapupdate.studies.look_angles import shipped_table
from mapupdate.ui.jobs import Job
from mapupdate.ui.swipe_map import swipe_map
from mapupdate.ui.views import LARGEST_SIDE_M, area_curve, area_views, curve_chart, town_views
from mapupdate.ui.visit import current_visit
from mapupdate.ui.widgets import computed, outcome, top_choice, top_row

visit = current_visit()
area = visit.area
top = top_row(
    "Look angles",
    "Every view here is simulated, from the angles and resolutions of the 27 SpaceNet MVOI collects.",
)
of_town = top_choice(top, "Subject", {"A generated town": True, "The present area": False})
viewer, curves = st.columns(2, gap="medium")

looks = {
    f"{look.signed_angle_deg:+.1f}°": look for look in sorted(LOOKS, key=lambda look: look.signed_angle_deg)
}
look = looks[viewer.select_slider("Angle off nadir (negative looks face the sun)", list(looks), "+8.3°")]

with curves:
    with st.container(horizontal=True, vertical_alignment="center"):
        signed = st.toggle("Signed angle", True)
        weight = "time" if st.toggle("By travel time", True) else "length"
    own: list[Job] = visit.memo("own curve", None, list)
    st.markdown(
        "**Five models** on generated towns, by the looks they were trained on. Bands are one standard error."
    )
    curve_chart(shipped_table(), look, signed=signed, weight=weight, height_px=340 if own else 440)
    if st.button("Compute the curve for the present area", disabled=bool(own) and not own[0].future.done()):
        own[:] = [Job(partial(area_curve, area))]
        st.rerun()
    if own and (table := outcome(own[0])) is not None:
        curve_chart(table, look, signed=signed, weight=weight, height_px=260)
    st.caption(
        f"For the present area, its middle {LARGEST_SIDE_M} m get each look's blur and haze. "
        "Only the generated town has heights, so only there do buildings and trees lean."
    )

with viewer:
    if of_town:
        views = computed("town views", None, lambda _: town_views(area.weights))
    else:
        views = computed("area views", None, lambda _: area_views(area))
    shown, scores = views.at(look)
    with st.container(key="between_rows"):
        swipe_map("look_map", shown, grid=views.subject.grid, own_view=True)
    with st.container(horizontal=True):
        st.metric("APLS by length", f"{scores['apls_length']:.2f}")
        st.metric("APLS by time", f"{scores['apls_time']:.2f}")
        st.metric(f"Pixel size, {BIN_NAMES[look.bin].lower()}", f"{look.gsd_m:.2f} m")
