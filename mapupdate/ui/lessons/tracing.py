"""Tracing, a step at a time."""

import geopandas as gpd
from streamlit.delta_generator import DeltaGenerator

from mapupdate.change.tracing import STEP_M
from mapupdate.plots.palette import ORANGE, SKY
from mapupdate.ui import layers
from mapupdate.ui.served import serve_json
from mapupdate.ui.swipe_map import swipe_map
from mapupdate.ui.visit import Visit
from mapupdate.ui.widgets import live_detector


def lesson(visit: Visit, words: DeltaGenerator, picture: DeltaGenerator) -> None:
    """The real tracer's steps at the visitor's thresholds, played in the browser."""
    detector = live_detector()
    words.markdown(
        "#### Tracing follows the petals\n"
        f"The tracer starts beside a mapped road and takes {STEP_M:.0f} m steps in the most confident open "
        "direction. At a dead end it backs up and tries each side street. When it meets a road it joins it, "
        "so what it draws is a connected network, not a mask.\n\n"
        "**Press Play**, or step through. Then hide the old image from it, and see what else it draws."
    )
    compare = words.toggle("The tracer sees the old image", True)
    inputs = visit.thresholds, compare
    steps = visit.memo("steps", inputs, lambda: detector.tracing_steps(visit.thresholds, compare=compare))
    words.metric("Steps", f"{len(steps):,}")
    if not len(steps):
        words.info("There is nothing to trace here. Hide the old image, or lower T_new on the Changes page.")
    player = {
        "id": serve_json("steps", inputs, lambda: layers.features_json(gpd.GeoDataFrame(geometry=steps))),
        "style": layers.line(ORANGE if compare else SKY, 4),
    }
    shown = [layers.imagery(visit.area, "new", "both"), *layers.existing_map(visit.area)]
    with picture:
        swipe_map("tracing_map", shown, own_view=True, player=player)
