"""The button that adapts the networks to an area, and the choice of weights."""

from dataclasses import replace
from functools import partial

import streamlit as st

from mapupdate.files import content_hash, data_dir, digest
from mapupdate.models.weights import Weights
from mapupdate.progress import Progress
from mapupdate.ui.area import Area
from mapupdate.ui.jobs import Job
from mapupdate.ui.opening import show
from mapupdate.ui.settings import LARGEST_RUN_KM2, starting_weights
from mapupdate.ui.widgets import outcome


def _adapted(area: Area, progress: Progress) -> tuple[str, Weights]:
    from mapupdate.training.adapt import adapt

    name = digest(area.scene.key, area.scene.grid, content_hash(area.weights.roads))[:12]
    folder = adapt(area.scene, data_dir() / "weights" / name, weights=area.weights, progress=progress)
    return f"Adapted to {area.title}", Weights.open(folder)


def adapt_panel(area: Area) -> None:
    """Weights that a visitor has made are offered to that visitor alone, for any area."""
    st.markdown(
        "Both networks can go on learning from the present area, with no labelling: the classifier from its "
        "two dates, and the road network from its map. It takes a few minutes, and you may leave this page."
    )
    job = st.session_state.get("adapting")
    is_too_large = area.scene.grid.area_km2 > LARGEST_RUN_KM2
    if st.button(
        "Adapt to this area", type="primary", disabled=is_too_large or bool(job and not job.future.done())
    ):
        st.session_state["adapting"] = Job(partial(_adapted, area))
        st.rerun()
    choices = st.session_state.setdefault("weights", {starting_weights(): "The app's own"})
    if made := outcome(job):
        title, weights = made
        choices[weights] = title
        st.success("Done. Choose the new weights below. On the command line, use:")
        st.code(f"--weights {weights.roads.parent}", language=None, wrap_lines=True)
    listed = list(choices)
    chosen = st.selectbox("Weights", listed, listed.index(area.weights), choices.get)
    if st.button("Run with these weights", disabled=chosen == area.weights):
        show(replace(area, weights=chosen, link=None, finished=None))
