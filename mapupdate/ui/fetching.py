"""Any US place: NAIP imagery and OpenStreetMap. Visitors give a name or a box, never an address."""

from functools import partial

import streamlit as st

from mapupdate.errors import InputError
from mapupdate.geo.scene import Scene
from mapupdate.progress import Progress
from mapupdate.sources import fetch
from mapupdate.ui.area import Area
from mapupdate.ui.catalogue import area_of
from mapupdate.ui.jobs import Job
from mapupdate.ui.opening import show_when_ready
from mapupdate.ui.settings import LARGEST_FETCH_KM2
from mapupdate.ui.widgets import literal, outcome

_MAP_DATES = {"today": "As it is today", "old": "As of the old image", "none": "No map"}


def _offer(text: str, size_km: float, progress: Progress) -> tuple[fetch.Area, list[int]]:
    progress("Looking for the place and its imagery", 0, 1)
    place = fetch.locate(text, size_km)
    if place.area_km2 > LARGEST_FETCH_KM2 * 1.001:
        raise InputError(
            f"{place.name}: covers {place.area_km2:,.0f} km², over the app's limit of {LARGEST_FETCH_KM2}. "
            "Take less, or use `mapupdate fetch`."
        )
    years = fetch.years_on_offer(place)
    if len(years) < 2:
        raise InputError(f"{place.name}: NAIP has no two years of it. Choose a place in the contiguous US.")
    return place, years


def _fetched(place: fetch.Area, old: int | None, new: int | None, map_date: str, progress: Progress) -> Area:
    progress("Looking for imagery", 0, 1)
    folder = fetch.fetch_scene(place, old, new, map_date=map_date, progress=progress)
    return area_of(Scene.open(folder), place.name)


def fetch_form() -> None:
    """One-click examples, and a search that lists the years on offer."""
    st.caption("Downloads public NAIP imagery and OpenStreetMap roads, so it needs the internet.")
    with st.container(horizontal=True):
        for example in fetch.EXAMPLES.values():
            if st.button(example.name, icon=":material/location_on:"):
                show_when_ready(partial(_fetched, example, None, None, "old"))
    with st.form("place"):
        box = f"A box is west,south,east,north in degrees, of up to {LARGEST_FETCH_KM2} km²."
        text = st.text_input("Place or box", placeholder="Frisco, Texas", max_chars=200, help=box)
        size_km = st.slider(
            "Side of the square about a place", 0.5, LARGEST_FETCH_KM2**0.5, 2.0, 0.5, "%.1f km"
        )
        if st.form_submit_button("List the years"):
            st.session_state["offer"] = Job(partial(_offer, text, size_km))
    if offer := outcome(st.session_state.get("offer")):
        place, years = offer
        st.markdown(f"**{literal(place.name)}**, {place.area_km2:.1f} km²")
        with st.container(horizontal=True, vertical_alignment="bottom"):
            old, new = (
                st.selectbox(f"{date} year", years, years.index(year))
                for date, year in zip(("Old", "New"), fetch.default_years(years), strict=True)
            )
            map_date = st.selectbox("OpenStreetMap", _MAP_DATES, format_func=_MAP_DATES.__getitem__)
        if st.button("Fetch and find changes", type="primary"):
            show_when_ready(partial(_fetched, place, old, new, map_date))
