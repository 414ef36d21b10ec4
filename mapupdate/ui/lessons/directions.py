"""The 64-direction rose of a pixel on both dates."""

import numpy as np
import shapely
from streamlit.delta_generator import DeltaGenerator

from mapupdate.plots.palette import YELLOW
from mapupdate.plots.rose import rose_figure
from mapupdate.ui import layers
from mapupdate.ui.swipe_map import messages, swipe_map
from mapupdate.ui.visit import Visit
from mapupdate.ui.widgets import chart, finished_result, live_detector

_KEY = "directions_map"


def lesson(visit: Visit, words: DeltaGenerator, picture: DeltaGenerator) -> None:
    """It begins on the longest new road, and follows the visitor's clicks."""
    detector, thresholds = live_detector(), visit.thresholds
    roads, extent = finished_result().kept("new_road").geometry, shapely.box(*detector.map_grid.bounds)
    first = extent.centroid if roads.empty else roads[roads.length.idxmax()].interpolate(0.5, normalized=True)
    place = visit.memo("rose", None, lambda: [first])
    for _, xy in messages(_KEY):
        if extent.contains(clicked := shapely.Point(xy)):
            place[0] = clicked
    pixel = shapely.get_coordinates(detector.map_grid.to_pixels(np.array(place)))
    old, new = (date.directions(pixel)[0] for date in (detector.evidence.old, detector.evidence.new))

    words.markdown(
        "#### Which way does a road leave?\n"
        "At each place the network gives 64 confidences, one a direction: two petals on a street, three at a "
        "junction. Tracing needs a new petal beyond T_new and no old one beyond T_old. **Click anywhere.**"
    )
    with words:
        chart(rose_figure(old, new, thresholds), 330)
    if new.max() < thresholds.new:
        words.info("No road here now, so nothing is traced.")
    elif old[new.argmax()] >= thresholds.old:
        words.info("A road, but the old image shows it too, so it is no change.")
    else:
        words.success("A road now and none before, so it may be traced.")
    pin = layers.marks("pin", None, place, layers.line(YELLOW, 3, radius=9))
    with picture:
        shown = [*layers.both_dates(visit.area), pin, *layers.confidences(detector)]
        swipe_map(_KEY, shown, clickable=True, own_view=True, focus=first.buffer(120).bounds)
