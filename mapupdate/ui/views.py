"""The simulated views of the Look angles page."""

import threading
from dataclasses import dataclass, field
from functools import cache

import pandas as pd
from numpy.typing import NDArray

from mapupdate.change.thresholds import Thresholds
from mapupdate.errors import InputError
from mapupdate.extraction.routes import RoadNetwork
from mapupdate.models.weights import Weights
from mapupdate.pipeline.detection import Detector
from mapupdate.plots.look_angles import look_angle_figure
from mapupdate.plots.palette import GREEN, INK, ORANGE
from mapupdate.plots.rasters import array_painter
from mapupdate.progress import Progress
from mapupdate.scoring.results import true_roads
from mapupdate.sources.looks import Look
from mapupdate.studies.look_angles import Subject, image_subject, look_angle_table, score_view, town_subject
from mapupdate.ui import layers
from mapupdate.ui.area import Area
from mapupdate.ui.widgets import chart

LARGEST_SIDE_M = 768
_TOWN_SEED = 0


@dataclass
class Views:
    """A subject, and each look at it that has been asked for."""

    subject: Subject
    weights: Weights
    _seen: dict[Look, tuple[NDArray, RoadNetwork, dict[str, float]]] = field(default_factory=dict)
    _lock: threading.Lock = field(default_factory=threading.Lock)

    def at(self, look: Look) -> tuple[list[layers.Layer], dict[str, float]]:
        """The view with its true and predicted roads, and its scores."""
        with self._lock:
            if look not in self._seen:
                rgb = self.subject.view(look)
                assert rgb is not None
                self._seen[look] = rgb, *score_view(self.subject, rgb, self.weights)
        (rgb, network, scores), subject = self._seen[look], self.subject
        which = subject.source, subject.grid, self.weights
        true = layers.line(GREEN, 7, opacity=0.7, casing=False)
        return [
            layers.tiles("view", None, (which, look), array_painter(rgb, subject.grid), "both", 1),
            layers.shapes("true roads", "True roads", which, lambda: subject.roads, true),
            layers.shapes(
                "predicted", "Predicted", (which, look), lambda: network.edges, layers.line(ORANGE, 2.5)
            ),
        ], scores


@cache
def town_views(weights: Weights) -> Views:
    """A generated town, which all visitors share."""
    return Views(town_subject(_TOWN_SEED, LARGEST_SIDE_M), weights)


def area_views(area: Area) -> Views:
    """The middle of an area's new image, scored against its truth, or else against its map."""
    truth, result = area.truth(), area.traced(Thresholds.default())
    if result is None:
        result = Detector(area.scene.crop(area.middle(LARGEST_SIDE_M).bounds), weights=area.weights).detect()
    roads = result.roads_before() if truth is None else true_roads(result, truth)
    east_m, north_m = result.alignment.map_shift_m
    roads = roads.set_geometry(roads.translate(-east_m, -north_m))
    subject = image_subject(area.scene.new, roads, area.middle(LARGEST_SIDE_M))
    if subject.roads.empty:
        raise InputError(
            f"{area.title}: has no mapped road in its middle to score against. Open an area with a map."
        )
    return Views(subject, area.weights)


def area_curve(area: Area, progress: Progress) -> pd.DataFrame:
    """The scores of the area's weights on its own image, at every look."""
    return look_angle_table([area_views(area).subject], {"The present area": area.weights}, progress=progress)


def curve_chart(table: pd.DataFrame, look: Look, *, signed: bool, weight: str, height_px: int) -> None:
    """The score curves, with a line at the chosen look."""
    figure = look_angle_figure(table, signed=signed, weight=weight)
    figure.add_vline(look.signed_angle_deg if signed else look.off_nadir_deg, line_color=INK, line_width=1)
    chart(figure, height_px)
