"""The updated town in 3D, with pydeck. It has no basemap, and needs no network."""

import json

import geopandas as gpd
import numpy as np
import pydeck
import shapely
from numpy.typing import NDArray
from pydeck.types import String

from mapupdate.pipeline.result import Result
from mapupdate.plots.palette import ORANGE, rgb_of, speed_colours
from mapupdate.plots.pictures import fitted_grid, jpeg_url
from mapupdate.plots.rasters import imagery_painter

BUILDING_HEIGHT_M = 9
"""The same for all: one image gives no heights."""

_M_PER_DEGREE, _EQUATOR_M = 111_320, 40_075_000
_GROUND_PX, _VIEW_PX = 2048, 900
# With no style at all, deck.gl would ask a tile service for one.
_EMPTY_STYLE = "data:application/json," + json.dumps({"version": 8, "sources": {}, "layers": []})


def town_deck(result: Result, roads: gpd.GeoDataFrame) -> pydeck.Deck:
    """The new image as the ground, `roads` coloured by their `speed_mph`, and the new buildings raised."""
    grid = fitted_grid(result.scene, _GROUND_PX)
    corners = np.reshape(grid.bounds, (2, 2))

    def degrees(xy: NDArray) -> list:
        """Metres about the scene's centre, laid out on the equator, where a degree is square."""
        return ((xy - corners.mean(axis=0)) / _M_PER_DEGREE).round(7).tolist()

    ground = imagery_painter(result.scene, "new", result.alignment)(grid)
    speeds_mph = roads["speed_mph"].to_numpy()
    paths = [
        {"xy": degrees(shapely.get_coordinates(line)), "colour": colour, "tip": f"About {speed:.0f} mph"}
        for line, speed, colour in zip(
            roads.geometry, speeds_mph, speed_colours(speeds_mph).tolist(), strict=True
        )
    ]
    buildings = [
        {"xy": degrees(shapely.get_coordinates(outline)), "tip": f"New building, {outline.area:.0f} m²"}
        for outline in result.kept("new_building").geometry
    ]
    raised = {
        "extruded": True,
        "get_elevation": BUILDING_HEIGHT_M,
        "get_fill_color": rgb_of(ORANGE),  # their usual blue is too near that of slow roads
    }
    layers = [
        pydeck.Layer(
            "BitmapLayer",
            id="ground",
            image=String(jpeg_url(ground)),
            bounds=np.ravel(degrees(corners)).tolist(),
        ),
        pydeck.Layer(
            "PathLayer", paths, "roads", get_path="xy", get_color="colour", get_width=7, pickable=True
        ),
        pydeck.Layer("PolygonLayer", buildings, "buildings", get_polygon="xy", pickable=True, **raised),
    ]
    zoom = float(np.log2(_EQUATOR_M / np.ptp(corners, axis=0).max() * _VIEW_PX / 512))
    view = pydeck.ViewState(longitude=0, latitude=0, zoom=zoom, pitch=52, bearing=-18, max_zoom=20)
    return pydeck.Deck(layers, initial_view_state=view, map_style=_EMPTY_STYLE, tooltip={"text": "{tip}"})
