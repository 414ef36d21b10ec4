"""A result as a leafmap swipe, for notebooks."""

from html import escape
from pathlib import Path
from typing import Any

import folium
import numpy as np
from folium.template import Template
from rasterio.warp import Resampling, reproject, transform_bounds

from mapupdate.errors import InputError
from mapupdate.geo.grid import Grid
from mapupdate.pipeline.result import Result
from mapupdate.plots.palette import INK, KIND_COLOURS, KIND_NAMES, WHITE, rgb_of
from mapupdate.plots.pictures import date_label, fitted_grid, jpeg_url
from mapupdate.plots.rasters import imagery_painter

_WEB_MERCATOR = "EPSG:3857"
_LARGEST_SIDE_PX = 2560


class _EmbeddedImage(folium.TileLayer):
    """One date inside the page. leafmap swipes only tile layers, and its own need a second server."""

    _template = Template((Path(__file__).parent / "embedded_image.js").read_text(encoding="utf-8"))

    def __init__(self, result: Result, date: str) -> None:
        scene = result.scene
        side_px = min(_LARGEST_SIDE_PX, round(max(scene.grid.width, scene.grid.height) / scene.new.gsd_m))
        grid = fitted_grid(scene, side_px)
        west, south, east, north = bounds = transform_bounds(grid.crs, _WEB_MERCATOR, *grid.bounds)
        web = Grid.covering(bounds, _WEB_MERCATOR, max(east - west, north - south) / side_px)
        warped = np.full((web.height, web.width, 3), rgb_of(INK), np.uint8).transpose(2, 0, 1).copy()
        reproject(
            imagery_painter(scene, date, result.alignment)(grid).transpose(2, 0, 1),
            warped,
            src_transform=grid.transform,
            src_crs=grid.crs,
            dst_transform=web.transform,
            dst_crs=web.crs,
            resampling=Resampling.bilinear,
            init_dest_nodata=False,
        )
        super().__init__("embedded", attr=" ", control=False, show=False)
        self.tiles = jpeg_url(warped.transpose(1, 2, 0))
        self.corners = np.reshape(transform_bounds(web.crs, "EPSG:4326", *web.bounds), (2, 2))[
            :, ::-1
        ].tolist()


def explore(result: Result) -> Any:
    """A `leafmap.foliumap.Map`: old and new under the map and the candidates, with pruned ones dashed.

    It has no basemap, since a scene's position may be nominal. For a real place, call its `add_basemap`.
    """
    try:
        from leafmap.foliumap import Map
    except ImportError as error:
        raise InputError('explore() needs leafmap. Install it with: pip install ".[notebooks]"') from error

    scene, swipe = result.scene, Map(tiles=None, zoom_snap=0.25, draw_control=False, search_control=False)
    old, new = (_EmbeddedImage(result, date) for date in ("old", "new"))
    old_label, new_label = (escape(date_label(scene, date)) for date in ("old", "new"))
    swipe.split_map(old, new, left_label=old_label, right_label=new_label)
    roads = result.roads_before()[["geometry"]]
    if not roads.empty:
        folium.GeoJson(roads.to_crs(4326), name="Existing map", color=WHITE, weight=1.5).add_to(swipe)
    for (kind, kept), found in result.candidates.groupby(["kind", "kept"]):
        folium.GeoJson(
            found[["score", "geometry"]].round(2).to_crs(4326),
            name=f"{KIND_NAMES[kind]}s" + ("" if kept else ", pruned"),
            tooltip=folium.GeoJsonTooltip(["score"]),
            color=KIND_COLOURS[kind],
            weight=1.5 if kind == "new_building" else 3,
            dash_array=None if kept else "4 6",
        ).add_to(swipe)
    swipe.fit_bounds(new.corners)
    return swipe
