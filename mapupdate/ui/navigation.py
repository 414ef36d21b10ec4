"""The frame around every page."""

import streamlit as st

from mapupdate.ui.swipe_map import STATIC_DIR
from mapupdate.ui.visit import current_visit
from mapupdate.ui.widgets import page_path

_PAGES = {
    "changes": "Changes",
    "area": "Area",
    "evaluation": "Evaluation",
    "travel_times": "Travel times",
    "look_angles": "Look angles",
    "how_it_works": "How it works",
}


def show_page() -> None:
    """Run the page that the visitor has chosen."""
    # Pages have no icons: Streamlit would fetch them from the internet for the browser's tab.
    page = st.navigation(
        [st.Page(page_path(name), title=title) for name, title in _PAGES.items()], position="top"
    )
    st.set_page_config(f"{page.title} · mapupdate", STATIC_DIR / "icon.svg", layout="wide")
    st.html(STATIC_DIR / "app.css")
    current_visit().write_url()
    page.run()
