"""Area: choose a sample, bring files, fetch a place, or draw a box."""

import streamlit as st

from mapupdate.ui.adapting import adapt_panel
from mapupdate.ui.box_panel import box_panel
from mapupdate.ui.fetching import fetch_form
from mapupdate.ui.gallery import folder_cards, sample_cards
from mapupdate.ui.opening import watch_opening
from mapupdate.ui.settings import scenes_folder
from mapupdate.ui.uploads import upload_form
from mapupdate.ui.visit import current_visit
from mapupdate.ui.widgets import heading

visit = current_visit()
choices, present = st.columns([3, 2], gap="medium")

with present:
    whole = visit.area.whole or visit.area
    heading(whole.title, f"The present area, {whole.scene.grid.area_km2:,.2f} km². {whole.note}")
    box_panel(visit)

with choices:
    sources = {"Folder": folder_cards} if scenes_folder() else {}
    sources |= {"Samples": sample_cards, "Your files": upload_form, "Any US place": fetch_form}
    sources["Adapt"] = lambda: adapt_panel(visit.area)
    news = st.container(key="news")
    for tab, show_source in zip(st.tabs(list(sources)), sources.values(), strict=True):
        with tab:
            show_source()
    with news:
        watch_opening()
