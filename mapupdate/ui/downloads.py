"""The export menu."""

import re
import tempfile
from functools import partial
from pathlib import Path

import streamlit as st

from mapupdate.pipeline.result import Result
from mapupdate.review.exports import export, formats_for
from mapupdate.ui.visit import Visit


def _exported(visit: Visit, file_name: str, format_name: str, accepted_only: bool) -> bytes:
    traced = visit.area.traced(visit.thresholds)
    assert traced is not None
    with tempfile.TemporaryDirectory() as folder:
        result, path = traced.with_filter(visit.thresholds.filter), Path(folder, file_name)
        return export(result, path, format=format_name, accepted_only=accepted_only).read_bytes()


def export_menu(visit: Visit, result: Result | None) -> None:
    """A download button for each format, and one for the thresholds. Files are written on a press."""
    with st.popover("Export", icon=":material/download:", disabled=result is None):
        if result is None:
            return
        st.caption("Kept candidates, less those you rejected.  \nNothing is uploaded to OpenStreetMap.")
        accepted_only = st.toggle("Only those I accepted")
        button = partial(st.download_button, on_click="ignore", width="stretch")
        stem = re.sub(r"\W+", "-", result.scene.name)[:60]
        with st.container(gap="xsmall"):
            for name, each in formats_for(result).items():
                suffix = each.suffixes[0]
                file_name = stem + ("" if suffix == f".{name}" else f"-{name}") + suffix
                write = partial(_exported, visit, file_name, name, accepted_only)
                button(f"{each.title} ({suffix})", write, file_name, each.media_type)
        usage = "For `mapupdate detect --thresholds thresholds.json`"
        button("Thresholds (.json)", lambda: visit.thresholds.to_json(), "thresholds.json", help=usage)
