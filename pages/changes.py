"""Changes: tune the thresholds by eye, review the candidates, export them."""

import streamlit as st

from mapupdate.ui.downloads import export_menu
from mapupdate.ui.visit import current_visit
from mapupdate.ui.widgets import heading, run_status
from mapupdate.ui.workbench import take_messages, workbench

visit = current_visit()
take_messages(visit)
area = visit.area

top = st.container(horizontal=True, vertical_alignment="center", wrap=False, key="top")
with top, st.container(key="title"):
    aligned = f"Aligned: {area.alignment}. " if str(area.alignment) else ""
    heading(area.title, f"{area.scene.grid.area_km2:,.2f} km². {aligned}{area.note}")
with top, st.container(width=330, horizontal_alignment="right"):
    run_status(area)

result = workbench(visit)
with top:
    export_menu(visit, result)
