"""Descriptions of map layers, for static/layers.js."""

from collections.abc import Callable
from math import ceil, log2
from typing import Any

import geopandas as gpd
import numpy as np
import shapely

from mapupdate.pipeline.detection import Detector
from mapupdate.plots import palette
from mapupdate.plots.rasters import Painter, confidence_painter, imagery_painter, mismatch_painter
from mapupdate.ui.area import Area
from mapupdate.ui.served import serve_json, serve_raster

Layer = dict[str, Any]
_MOST_NAMED_WAYS = 5000


def features_json(frame: gpd.GeoDataFrame) -> str:
    """Geometries to a tenth of a metre, and beside them the other columns."""
    geometries = shapely.to_geojson(shapely.transform(frame.geometry.to_numpy(), lambda xy: xy.round(1)))
    properties = frame.drop(columns="geometry").to_json(orient="records")
    return f'{{"geometries":[{",".join(geometries)}],"properties":{properties}}}'


def switch(name: str, label: str | None, *, shown: bool = True, **details: Any) -> Layer:
    """A line of the legend. Layers with the same label go on and off together, and one with none is always on."""
    return {"name": name, "label": label, "switch": label, "shown": shown, **details}


def line(colour: str, width_px: float = 3.5, **options: Any) -> dict[str, Any]:
    """A Leaflet path style, with a dark edge unless it is dashed."""
    edged = "dashArray" not in options
    return {"color": colour, "weight": width_px, "opacity": 1, "fill": False, "casing": edged, **options}


def shapes(
    name: str,
    label: str | None,
    inputs: object,
    frame: Callable[[], gpd.GeoDataFrame],
    style: dict,
    **details: Any,
) -> Layer:
    """Geometries in the scene's CRS, with an optional `tip` (plain text) and `colour` for each."""
    opaque_id = serve_json(name, inputs, lambda: features_json(frame().filter(["tip", "colour", "geometry"])))
    return switch(name, label, type="shapes", id=opaque_id, style=style, **details)


def marks(name: str, label: str | None, geometries: list, style: dict, **details: Any) -> Layer:
    """A few geometries at hand."""
    inputs = [geometry.wkb for geometry in geometries]
    return shapes(name, label, inputs, lambda: gpd.GeoDataFrame(geometry=geometries), style, **details)


def tiles(
    name: str,
    label: str | None,
    inputs: object,
    paint: Painter,
    pane: str,
    gsd_m: float = 0.5,
    **details: Any,
) -> Layer:
    """A raster in the "old" or "new" side of the swipe, or in "both"."""
    native_zoom = int(np.clip(ceil(-log2(gsd_m) - 0.3), 0, 3))
    opaque_id = serve_raster(name, inputs, paint)
    return switch(name, label, type="tiles", id=opaque_id, pane=pane, native_zoom=native_zoom, **details)


def imagery(area: Area, date: str, pane: str | None = None) -> Layer:
    """One date's image, by default on its own side of the swipe."""
    scene, alignment = area.scene, area.alignment
    paint, gsd_m = imagery_painter(scene, date, alignment), getattr(scene, date).gsd_m
    return tiles(f"{date} image", None, (alignment, scene.grid), paint, pane or date, gsd_m)


def both_dates(area: Area) -> list[Layer]:
    """The two sides of the swipe."""
    return [imagery(area, "old"), imagery(area, "new")]


def _named_roads(area: Area) -> gpd.GeoDataFrame:
    roads, road_map = area.scene.ways[area.scene.ways["is_road"]], area.scene.road_map
    roads = roads.clip(area.scene.grid.bounds, keep_geom_type=True)
    if road_map is None or len(roads) > _MOST_NAMED_WAYS:
        return gpd.GeoDataFrame(
            geometry=[shapely.multilinestrings(shapely.get_parts(roads.geometry.to_numpy()))]
        )
    tags = road_map.features.filter(regex="(?i)^(name|highway)$").iloc[roads["feature"]]
    words = [" · ".join(tag for tag in row if isinstance(tag, str)) for row in tags.to_numpy()]
    return roads.assign(tip=[text or "Mapped road" for text in words])


def existing_map(area: Area) -> list[Layer]:
    """The mapped roads with their names, if the area has a map."""
    if area.scene.road_map is None:
        return []
    style = line(palette.WHITE, 1.5, opacity=0.85, casing=False)
    return [shapes("map", "Existing map", area.scene.grid, lambda: _named_roads(area), style)]


def truth(area: Area) -> list[Layer]:
    """The labelled changes, if the area has any."""
    if area.scene.truth_path is None:
        return []

    def labels() -> gpd.GeoDataFrame:
        frame = area.truth()
        assert frame is not None
        return frame.assign(tip="Truth: " + frame["kind"].str.replace("_", " "))

    return [shapes("truth", "Truth", None, labels, line(palette.GREEN, 7, casing=False), shown=False)]


def ramp_css(ramp: np.ndarray) -> str:
    """The stops of a legend's gradient."""
    return ",".join(palette.css_of(ramp[::51]))


def heatmap(detector: Detector, kind: str) -> Layer:
    """Where the classifier finds the dates different, over the subjects of one kind of change."""
    paint = mismatch_painter(detector.evidence.mismatch[kind], detector.map_grid)
    ramp = ramp_css(palette.MISMATCH_RAMP)
    return tiles(f"{kind} heatmap", "Mismatch, low to high", None, paint, "both", 1, shown=False, ramp=ramp)


def confidences(detector: Detector) -> list[Layer]:
    """Each date's road confidence, on its side of the swipe."""
    layers = []
    for date in ("old", "new"):
        paint = confidence_painter(getattr(detector.evidence, date), detector.map_grid, palette.YELLOW)
        details = {"shown": False, "ramp": f"{palette.INK},{palette.YELLOW}"}
        layers.append(
            tiles(f"{date} confidence", f"Road confidence, {date}", None, paint, date, 1, **details)
        )
    return layers
