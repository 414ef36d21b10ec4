"""Small parts that pages share."""

import re
from collections.abc import Callable, Mapping
from concurrent.futures import wait
from html import escape
from typing import TypeVar

import plotly.graph_objects as go
import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from mapupdate.errors import MapUpdateError
from mapupdate.files import bundled
from mapupdate.pipeline.detection import Detector
from mapupdate.pipeline.result import Result
from mapupdate.progress import Progress
from mapupdate.ui.area import Area
from mapupdate.ui.jobs import Job
from mapupdate.ui.settings import LARGEST_RUN_KM2, LARGEST_UNASKED_RUN_KM2
from mapupdate.ui.visit import current_visit

T = TypeVar("T")
_POLL_S = 0.25


def page_path(name: str) -> str:
    """The file of a page."""
    return str(bundled("pages") / f"{name}.py")


def literal(text: str) -> str:
    """Text that Markdown leaves as it is."""
    return re.sub(r"[!-/:-@\[-`{-~]", r"\\\g<0>", text)


def heading(title: str, note: str) -> None:
    """A page's title over a short note in plain text."""
    st.html(
        f'<div class="heading"><h1>{escape(title)}</h1><p title="{escape(note)}">{escape(note)}</p></div>'
    )


def top_row(title: str, note: str) -> DeltaGenerator:
    """A heading, in a row that has room for controls at its right."""
    row = st.container(horizontal=True, vertical_alignment="center", wrap=False, key="top")
    with row.container(key="title"):
        heading(title, note)
    return row


def top_choice(row: DeltaGenerator, label: str, options: Mapping[str, T]) -> T:
    """The option chosen among buttons in the top row, at first the first."""
    names = list(options)
    return options[
        row.segmented_control(label, names, default=names[0], required=True, label_visibility="collapsed")
    ]


def chart(figure: go.Figure, height_px: int) -> None:
    """A Plotly figure without its toolbar."""
    st.plotly_chart(figure, height=height_px, config={"displayModeBar": False})


def show_error(error: BaseException) -> bool:
    """Say what went wrong and what to do, in plain text. Streamlit has already logged what is unforeseen."""
    unforeseen = (
        "Something went wrong. Reload the page or open another area; the server's log has the details."
    )
    message = str(error) if isinstance(error, MapUpdateError) else unforeseen
    st.html(f'<div class="notice" role="alert">{escape(message)}</div>')
    return True


def duration(seconds: float) -> str:
    """A rough time in words."""
    return f"about {seconds:.0f} s" if seconds < 90 else f"about {seconds / 60:.0f} min"


@st.fragment(run_every=_POLL_S)
def _progress(job: Job, has_news: Callable[[], bool] | None) -> None:
    if job.future.done() or (has_news and has_news()):
        st.rerun()
    with st.container(horizontal=True, vertical_alignment="center", wrap=False):
        st.progress(job.share, literal(job.status))
        if has_news is None:
            st.button("Stop", key=f"stop {id(job)}", on_click=job.stop, type="tertiary")


def outcome(job: Job[T] | None, has_news: Callable[[], bool] | None = None) -> T | None:
    """A job's result. Until there is one, its progress or its error is shown, and the page reruns when it ends.

    A job that visitors share gives `has_news`, to rerun the page sooner, and has no Stop button.
    """
    if job is None:
        return None
    if not job.future.done():
        _progress(job, has_news)
    elif error := job.future.exception():
        show_error(error)
    else:
        return job.future.result()
    return None


def computed(name: str, inputs: object, work: Callable[[Progress], T]) -> T:
    """The result of queued work, done once for the same inputs. The page stops here until it is ready."""
    job = current_visit().memo(name, inputs, lambda: Job(work))
    wait([job.future], _POLL_S)
    if (result := outcome(job, lambda: False)) is None:
        st.stop()
    return result


def offer_box(label: str) -> None:
    """A link to where a part of the area can be chosen."""
    st.page_link(page_path("area"), label=label, icon=":material/crop:")


def run_status(area: Area) -> None:
    """Start the area's run, or offer to, and show how far it is."""
    if area.finished:
        st.caption("A saved result", text_alignment="right")
        return
    if area.scene.grid.area_km2 > LARGEST_RUN_KM2:
        offer_box(f"Over {LARGEST_RUN_KM2} km²: draw a box to run on")
        return
    if area.run is None:
        label = f"Run on {area.scene.grid.area_km2:,.0f} km² ({duration(area.expected_s)})"
        if area.scene.grid.area_km2 > LARGEST_UNASKED_RUN_KM2 and not st.button(label, type="primary"):
            return
        area.start()
    assert area.run is not None
    find = area.find
    if summary := outcome(area.run, lambda: area.find != find):
        st.caption(f"Ran in {area.run.seconds:.1f} s on {summary}", text_alignment="right")
    elif area.run.future.done():
        st.button("Run again", on_click=area.start, kwargs={"again": True})


def finished_result() -> Result:
    """The whole result at the visitor's thresholds. The page stops here until the run has ended."""
    visit = current_visit()
    area = visit.area
    if not area.finished and not (area.run and area.run.succeeded):
        run_status(area)
        if area.run and area.run.succeeded:
            st.rerun()
        st.stop()
    traced = area.traced(visit.thresholds)
    assert traced is not None
    return visit.memo("result", visit.thresholds, lambda: traced.with_filter(visit.thresholds.filter))


def live_detector() -> Detector:
    """The area's detector. The page stops here until the run has ended, or if the area is a saved result."""
    finished_result()
    detector = current_visit().area.detector
    if detector is None:
        st.info("A saved result has no live networks behind it. Draw a box on it to run them on a part.")
        offer_box("Go to the Area page")
        st.stop()
    return detector
