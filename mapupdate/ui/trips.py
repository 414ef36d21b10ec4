"""The networks and routes of the Travel times page."""

from dataclasses import dataclass

import geopandas as gpd
import numpy as np
import shapely
import streamlit as st

from mapupdate.extraction.routes import RoadNetwork, Route
from mapupdate.pipeline.detection import Detector
from mapupdate.pipeline.extraction import network_of
from mapupdate.pipeline.result import Result
from mapupdate.plots import palette
from mapupdate.progress import Progress
from mapupdate.ui import layers

Point = tuple[float, float]
_NEAR_ENOUGH_M = 60


@dataclass(frozen=True)
class Networks:
    """The roads before and after the update, and those that the new image shows."""

    before: RoadNetwork
    after: RoadNetwork
    seen: RoadNetwork

    @classmethod
    def of(cls, result: Result, detector: Detector | None, progress: Progress) -> "Networks":
        """With no map, each date's extracted network stands in. With no detector, the updated map is what is seen."""
        before, after = (
            RoadNetwork.from_roads(roads) for roads in (result.roads_before(), result.roads_after())
        )
        if detector is None:
            return cls(before, after, after)
        seen = network_of(detector.evidence.new, detector.map_grid, progress)
        if result.scene.road_map is None:
            return cls(network_of(detector.evidence.old, detector.map_grid, progress), seen, seen)
        return cls(before, after, seen)


def telling_trip(result: Result, networks: Networks) -> list[Point]:
    """Two ends to begin with: from far along the old roads to the depths of a new street."""
    new_roads = result.kept("new_road")
    goals = shapely.get_coordinates(new_roads.geometry[new_roads["connected"]].to_numpy())
    old_roads = networks.before.edges.geometry
    inside = shapely.get_coordinates(old_roads.clip(result.scene.grid.bounds).to_numpy())
    if not len(goals) or not len(inside):
        return []
    gaps_m = old_roads.sindex.nearest(shapely.points(goals), return_all=False, return_distance=True)[1]
    goal = goals[gaps_m.argmax()]
    starts = inside[np.argsort(np.abs(np.hypot(*(inside - goal).T) - 700))]
    for start in starts[:: max(1, len(starts) // 10)]:
        if networks.after.route(tuple(start), tuple(goal)):
            return [tuple(start.tolist()), tuple(goal.tolist())]
    return []


def speed_layer(network: RoadNetwork, inputs: object) -> layers.Layer:
    """A network coloured by speed."""
    speeds_mph = network.edges["speed_mph"]

    def edges() -> gpd.GeoDataFrame:
        colours = palette.css_of(palette.speed_colours(speeds_mph.to_numpy()))
        return network.edges.assign(colour=colours, tip=speeds_mph.map("About {:.0f} mph".format))

    label, style = (
        "Speed, {} to {} mph".format(*palette.SPEED_RANGE_MPH),
        layers.line(palette.WHITE, 3.5, casing=False),
    )
    return layers.shapes("speeds", label, inputs, edges, style, ramp=layers.ramp_css(palette.SPEED_RAMP))


def route_metric(label: str, route: Route | None, ends: list[Point]) -> None:
    """A route's time and length, unless its roads stay far from the points that were clicked."""
    value, detail = "No route", "No road joins the two points"
    if route is not None:
        minutes, seconds = divmod(round(route.travel_time_s), 60)
        value, detail = (
            f"{minutes} min {seconds} s" if minutes else f"{seconds} s",
            f"{route.length_m / 1000:.2f} km",
        )
        if (short_m := shapely.distance(route.geometry, shapely.points(ends)).max()) > _NEAR_ENOUGH_M:
            value, detail = "Out of reach", f"The road ends {short_m:.0f} m short, after {value}"
    with st.container(border=True, gap=None):
        st.metric(label, value)
        st.caption(detail)
