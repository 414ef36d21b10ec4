"""Travel times: speeds, the fastest route before and after the update, and the town in 3D."""

import shapely
import streamlit as st

from mapupdate.plots import palette
from mapupdate.plots.deck import BUILDING_HEIGHT_M, town_deck
from mapupdate.ui import layers
from mapupdate.ui.settings import LARGEST_RUN_KM2, LARGEST_UNASKED_RUN_KM2
from mapupdate.ui.swipe_map import messages, swipe_map
from mapupdate.ui.trips import Networks, route_metric, speed_layer, telling_trip
from mapupdate.ui.visit import current_visit
from mapupdate.ui.widgets import computed, finished_result, offer_box, top_choice, top_row

visit = current_visit()
area = visit.area
top = top_row(
    f"Travel times: {area.title}",
    "Speeds, learned from one city and generated towns, tell main roads from side streets. They are not legal limits.",
)
in_3d = top_choice(top, "View", {"Routes": False, "3D": True})
largest_km2 = LARGEST_UNASKED_RUN_KM2 if in_3d else LARGEST_RUN_KM2
if area.scene.grid.area_km2 > largest_km2:
    st.info(f"This view takes up to {largest_km2} km².")
    offer_box("Draw a box on the Area page")
    st.stop()
result = finished_result()
networks = computed(
    "networks", visit.thresholds, lambda progress: Networks.of(result, area.detector, progress)
)

if in_3d:
    deck = visit.memo("deck", visit.thresholds, lambda: town_deck(result, networks.seen.edges))
    st.container(key="deck").pydeck_chart(deck, height="stretch")
    st.caption(
        f"Roads run from blue (slow) to yellow (fast). New buildings, in orange, are all raised {BUILDING_HEIGHT_M} m: "
        "heights are not measured. Drag to move, and hold Shift to turn."
    )
    st.stop()

ends = visit.memo("trip", None, lambda: telling_trip(result, networks))
for _, (x, y) in messages("trip_map"):
    ends[:] = [*ends, (float(x), float(y))] if len(ends) == 1 else [(float(x), float(y))]

picture, words = st.columns([3, 1], gap="medium")
shown = [
    layers.imagery(area, "new", "both") | {"opacity": 0.55},
    speed_layer(networks.seen, visit.thresholds),
]
styles = {"after": layers.line(palette.ORANGE, 8), "before": layers.line(palette.WHITE, 3, dashArray="5 7")}
routes = {when: getattr(networks, when).route(*ends) if len(ends) == 2 else None for when in styles}
for when, route in routes.items():
    shown.append(layers.marks(when, f"Route {when}", [route.geometry] if route else [], styles[when]))
pin = layers.line(palette.WHITE, 3, radius=8, fill=True, fillColor=palette.VERMILLION, fillOpacity=1)
shown.append(layers.marks("ends", None, [shapely.Point(end) for end in ends], pin))

with picture:
    swipe_map("trip_map", shown, clickable=True)
with words:
    st.markdown(
        "**Now click where the trip ends.**"
        if len(ends) == 1
        else "**Click two points** for the fastest route."
    )
    if len(ends) == 2:
        route_metric("Before the update", routes["before"], ends)
        route_metric("After the update", routes["after"], ends)
    if area.scene.road_map is None and area.detector:
        st.caption("This area has no map, so routes use the roads extracted from each date's image.")
    else:
        st.caption(
            "Routes use the existing map, and the map with the kept changes. All roads count as two-way."
        )
    source = "extracted from the new image" if area.detector else "in the updated map"
    st.caption(
        f"The coloured network is the {networks.seen.edges['length_m'].sum() / 1000:,.1f} km {source}."
    )
