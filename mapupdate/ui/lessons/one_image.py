"""Why one image gives false roads."""

import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from mapupdate.files import bundled
from mapupdate.geo.vectors import read_vectors
from mapupdate.plots.palette import ORANGE, SKY, YELLOW
from mapupdate.ui import layers
from mapupdate.ui.catalogue import TOWN, shared_area
from mapupdate.ui.swipe_map import swipe_map
from mapupdate.ui.visit import Visit
from mapupdate.ui.widgets import computed, finished_result, live_detector


def lesson(visit: Visit, words: DeltaGenerator, picture: DeltaGenerator) -> None:
    """Tracing on the new image alone, beside the full method."""
    area, detector, result = visit.area, live_detector(), finished_result()
    words.markdown(
        "#### One image is not enough\n"
        "A runway, a field track and a wide footpath all look like roads that the map lacks. "
        "A method that sees only the new image proposes them, and a person must throw them out.\n\n"
        "But they were there in the old image too. Asking **what changed**, instead of what looks like a road, "
        "leaves them alone. Drag the swipe over a blue line to check."
    )
    with words:
        alone = computed(
            "one image", None, lambda progress: detector.detect(method="maid", progress=progress)
        ).kept()
    both = result.kept("new_road")
    with words.container(horizontal=True):
        st.metric("One image (MAiD)", f"{alone.length.sum() / 1000:.2f} km")
        st.metric("Two dates + filter", f"{both.length.sum() / 1000:.2f} km")
    shown = [
        *layers.both_dates(area),
        *layers.existing_map(area),
        layers.shapes("one image", "From one image", None, lambda: alone, layers.line(SKY, 6)),
        layers.shapes("two dates", "From two dates", visit.thresholds, lambda: both, layers.line(ORANGE, 3)),
    ]
    focus = None
    if area.link == TOWN:
        traps = read_vectors(bundled("sample_data") / TOWN / "traps.geojson").to_crs(area.scene.grid.crs)
        traps["fooled_m"] = traps.intersection(alone.union_all()).length
        traps = traps.sort_values("fooled_m", ascending=False).assign(tip=traps["name"])
        shown.append(
            layers.shapes("traps", "Traps", None, lambda: traps, layers.line(YELLOW, 1.5, dashArray="3 4"))
        )
        if name := words.pills("Go to a trap in the generated town", sorted(set(traps["name"]))):
            trap = traps[traps["name"] == name].iloc[0]
            focus = trap.geometry.bounds
            two_dates_m = both.intersection(trap.geometry).length.sum()
            words.markdown(
                f"One image draws **{trap.fooled_m:.0f} m** on this {name}; two dates, **{two_dates_m:.0f} m**."
            )
    else:
        words.button(
            "See the generated town's runway and tracks", on_click=lambda: visit.open(shared_area(TOWN))
        )
    with picture:
        swipe_map("one_image_map", shown, focus=focus, own_view=True)
