"""Cut a road and watch APLS fall."""

import shapely
import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from mapupdate.plots.palette import SKY, VERMILLION
from mapupdate.scoring.apls import apls
from mapupdate.ui import layers
from mapupdate.ui.swipe_map import messages, swipe_map
from mapupdate.ui.visit import Visit
from mapupdate.ui.widgets import finished_result

_KEY = "cutting_map"
_GAP_M, _LARGEST_SIDE_M = 16, 1600


def lesson(visit: Visit, words: DeltaGenerator, picture: DeltaGenerator) -> None:
    """The updated map, scored against itself less the visitor's cuts."""
    result, middle = finished_result(), visit.area.middle(_LARGEST_SIDE_M)
    whole = visit.memo(
        "uncut", visit.thresholds, lambda: result.roads_after().clip(middle.bounds, keep_geom_type=True)
    )
    words.markdown(
        "#### A small gap costs a lot\n"
        "Counting pixels or metres forgives a road that is broken in one place. A driver does not. "
        "APLS compares the **shortest routes** in two networks, so a gap that forces a detour, or strands a "
        "neighbourhood, pulls it down.\n\n"
        f"**Click a road** to cut {_GAP_M} m out of it. Try a dead end, then the only way into a suburb."
    )
    if whole.empty:
        words.info("This area has no road to cut. Open another on the Area page.")
        return
    cuts: list[shapely.Point] = visit.memo("cuts", None, list)
    for _, xy in messages(_KEY):
        cuts.append(shapely.get_point(shapely.shortest_line(whole.union_all(), shapely.Point(xy)), 0))
    cut = whole.set_geometry(whole.difference(shapely.MultiPoint(cuts).buffer(_GAP_M / 2)))
    with words.container(horizontal=True):
        st.metric("Road left", f"{cut.length.sum() / whole.length.sum():.1%}")
        st.metric("Routes kept (APLS)", f"{apls(whole, cut).score:.3f}")
    words.button("Mend the roads", on_click=cuts.clear, disabled=not cuts)
    shown = [
        layers.imagery(visit.area, "new", "both"),
        layers.shapes("uncut", "Updated map", visit.thresholds, lambda: whole, layers.line(SKY, 3)),
        layers.marks("cuts", "Cuts", cuts, layers.line(VERMILLION, 3, radius=8, fill=True, fillOpacity=0.6)),
    ]
    with picture:
        swipe_map(_KEY, shown, grid=middle, clickable=True, own_view=True)
