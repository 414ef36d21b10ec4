"""The app. Start it with `mapupdate app` or `streamlit run app.py`."""

import streamlit as st

from mapupdate.ui.navigation import show_page
from mapupdate.ui.server import lifespan, map_routes
from mapupdate.ui.widgets import show_error

app = st.App(show_page, routes=map_routes(), lifespan=lifespan, on_script_error=show_error)
