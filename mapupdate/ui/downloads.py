"""The export menu."""

import re
import tempfile
from functools import partial
from pathlib import Path

import streamlit as st

from mapupdate.pipeline.result import Result
from mapupdate.review.exports import chosen_candidates, export, formats_for
from mapupdate.ui.visit import Visit


def _exported(result: Result, file_name: str, format_name: str, accepted_only: bool) -> bytes:
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, file_name)
        return export(result, path, format=format_name, accepted_only=accepted_only).read_bytes()


def export_menu(visit: Visit, traced: Result | None) -> None:
    """A download button for each format, and one for the thresholds. Files are written on a press."""
    menu = st.popover(
        "Export", icon=":material/download:", disabled=traced is None, key="export", on_change="rerun"
    )
    if traced is None or not menu.open:
        return
    result, button = (
        traced.with_filter(visit.thresholds.filter),
        partial(st.download_button, on_click="ignore", width="stretch"),
    )
    with menu, st.container(gap="xsmall", width=300):
        accepted_only = st.toggle("Only those I accepted")
        count = len(chosen_candidates(result, accepted_only=accepted_only))
        st.caption(
            f"{count:,} candidate{'s' * (count != 1)} will be exported: kept by the filter, and "
            f"{'accepted' if accepted_only else 'not rejected'}. Nothing is uploaded to OpenStreetMap."
        )
        stem = re.sub(r"\W+", "-", result.scene.name)[:60]
        for name, each in formats_for(result).items():
            suffix = each.suffixes[0]
            file_name = stem + ("" if suffix == f".{name}" else f"-{name}") + suffix
            write = partial(_exported, result, file_name, name, accepted_only)
            button(f"{each.title} ({suffix})", write, file_name, each.media_type)
        usage = "For `mapupdate detect --thresholds thresholds.json`"
        button("Thresholds (.json)", visit.thresholds.to_json(), "thresholds.json", help=usage)
