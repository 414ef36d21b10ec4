"""Changes: tune the thresholds by eye, review the candidates, export them."""

from mapupdate.ui.downloads import export_menu
from mapupdate.ui.visit import current_visit
from mapupdate.ui.widgets import run_status, top_row
from mapupdate.ui.workbench import take_messages, workbench

visit = current_visit()
take_messages(visit)
area = visit.area

aligned = f"Aligned: {area.alignment}. " if str(area.alignment) else ""
top = top_row(area.title, f"{area.scene.grid.area_km2:,.2f} km². {aligned}{area.note}")
with top.container(width=330, horizontal_alignment="right"):
    run_status(area)

result = workbench(visit)
with top:
    export_menu(visit, result)
