"""Going to another area, which may first have to be downloaded or read."""

from collections.abc import Callable
from concurrent.futures import wait

import streamlit as st

from mapupdate.progress import Progress
from mapupdate.ui.area import Area
from mapupdate.ui.jobs import Job
from mapupdate.ui.visit import current_visit
from mapupdate.ui.widgets import outcome, page_path

_KEY = "opening"


def show(area: Area) -> None:
    """Open an area on the Changes page."""
    current_visit().open(area)
    st.switch_page(page_path("changes"))


def show_when_ready(prepare: Callable[[Progress], Area]) -> None:
    """Queue a download. `watch_opening` takes it from there."""
    if earlier := st.session_state.get(_KEY):
        earlier.stop()
    st.session_state[_KEY] = job = Job(prepare)
    wait([job.future], 0.3)


def watch_opening() -> None:
    """Show the download's progress, then its area or, once, its error."""
    job = st.session_state.get(_KEY)
    if job and job.future.done():
        del st.session_state[_KEY]
    if area := outcome(job):
        st.session_state.pop(_KEY, None)
        show(area)
