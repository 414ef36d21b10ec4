"""A one-file HTML report. It asks the network for nothing, and all but its map reads without scripts."""

import base64
import json
from importlib import resources
from typing import Any

import cv2
import geopandas as gpd
import numpy as np
import shapely
from numpy.typing import NDArray

from mapupdate.geo.drawing import draw_lines
from mapupdate.geo.grid import Grid
from mapupdate.geo.lines import as_lines
from mapupdate.pipeline.result import Result
from mapupdate.sources.attribution import read_attribution
from mapupdate.sources.samples import SAMPLES

_KINDS = {
    "new_road": ("New road", "#E69F00"),
    "removed_road": ("Removed road", "#CC79A7"),
    "new_building": ("New building", "#56B4E9"),
}
_MAP_COLOUR = "#FFFFFF"
_OVERVIEW_PX, _CLOSE_UP_PX, _MOST_CLOSE_UPS = 1400, 280, 36
_DATES = ("old", "new")


def _pictures(result: Result, grid: Grid) -> list[NDArray]:
    return [getattr(result.scene, date).read(result.alignment.image_grid(grid, date))[0] for date in _DATES]


def _data_url(rgb: NDArray) -> str:
    _, jpeg = cv2.imencode(".jpg", cv2.cvtColor(rgb, cv2.COLOR_RGB2BGR), [cv2.IMWRITE_JPEG_QUALITY, 80])
    return "data:image/jpeg;base64," + base64.b64encode(jpeg.tobytes()).decode()


def _draw(rgb: NDArray, grid: Grid, geometries: NDArray, colour: str, width_px: int) -> None:
    outlines = np.where(shapely.get_dimensions(geometries) == 2, shapely.boundary(geometries), geometries)
    lines = as_lines(shapely.clip_by_rect(grid.to_pixels(outlines), -9, -9, grid.width + 9, grid.height + 9))
    # Drawn at twice the size, for smooth edges.
    mask = np.zeros((2 * grid.height, 2 * grid.width), np.uint8)
    draw_lines(mask, shapely.transform(lines, lambda xy: 2 * xy), width_px=2 * width_px)
    cover = cv2.resize(mask, rgb.shape[1::-1], interpolation=cv2.INTER_AREA)
    drawn = cover > 0
    share = cover[drawn, None] / 255
    rgb[drawn] = rgb[drawn] * (1 - share) + np.array(list(bytes.fromhex(colour[1:]))) * share


def _close_up(result: Result, row: dict[str, Any]) -> list[str]:
    west, south, east, north = row["geometry"].bounds
    side_m = max(1.25 * max(east - west, north - south), 70)
    corner = (west + east - side_m) / 2, (south + north + side_m) / 2
    grid = Grid(result.scene.grid.crs, *corner, _CLOSE_UP_PX, _CLOSE_UP_PX, side_m / _CLOSE_UP_PX)
    old, new = _pictures(result, grid)
    # Around a road and not on it, so that the reader can see what lies there.
    outline = row["geometry"].buffer(1 if row["kind"] == "new_building" else 8)
    for picture in (old, new):
        _draw(picture, grid, np.array([outline]), _KINDS[row["kind"]][1], 2)
    return [_data_url(old), _data_url(new)]


def _map_page(grid: Grid, pictures: list[NDArray], roads: NDArray, table: gpd.GeoDataFrame) -> str:
    """A folium map in the pictures' own pixels, which needs no basemap and no georeference."""
    import folium

    def features(frame: gpd.GeoDataFrame) -> dict[str, Any]:
        pixels = shapely.transform(
            grid.to_pixels(frame.geometry.to_numpy()), lambda xy: xy.round(1) * (1, -1)
        )
        return json.loads(frame.set_geometry(pixels).to_json())

    corners = [[-grid.height, 0], [0, grid.width]]
    view = folium.Map(tiles=None, crs="Simple", minZoom=-3, maxZoom=4, zoomSnap=0.1, scrollWheelZoom=False)
    view.default_js, view.default_css = [], []
    for name, picture in zip(("Before", "After"), pictures, strict=True):
        image = folium.raster_layers.ImageOverlay(
            _data_url(picture), corners, name=name, overlay=False, show=name == "After", pixelated=False
        )
        image.add_to(view)
    if len(roads):
        mapped = features(gpd.GeoDataFrame(geometry=roads))
        folium.GeoJson(mapped, name="Existing map", color=_MAP_COLOUR, weight=1.5).add_to(view)
    for kind, found in table.groupby("kind"):
        name, colour = _KINDS[kind]
        width_px = 1.2 if kind == "new_building" else 3.5
        tooltip = folium.GeoJsonTooltip(["number", "size"], aliases=["No.", "Size"])
        data = features(found[["number", "size", "geometry"]])
        folium.GeoJson(data, name=f"{name}s", tooltip=tooltip, color=colour, weight=width_px).add_to(view)
    folium.LayerControl(collapsed=False).add_to(view)
    view.fit_bounds(corners)
    leaflet = resources.files("xstatic.pkg.leaflet") / "data"
    script, style = ((leaflet / name).read_text(encoding="utf-8") for name in ("leaflet.js", "leaflet.css"))
    inlined = f"<head><script>{script}</script><style>{style}</style>"
    return view.get_root().render().replace("<head>", inlined, 1)


def _table(result: Result, candidates: gpd.GeoDataFrame) -> gpd.GeoDataFrame:
    """Roads before buildings, and the largest first."""
    is_building = candidates["kind"] == "new_building"
    table = candidates.assign(
        order=candidates["kind"].map(list(_KINDS).index),
        amount=np.where(is_building, candidates.area, candidates.length),
    ).sort_values(["order", "amount"], ascending=[True, False])
    middles = result.for_files(table.set_geometry(table.representative_point())).geometry
    digits = 5 if result.scene.georeferenced else 0
    return table.assign(
        number=range(1, len(table) + 1),
        size=[
            f"{amount:,.0f} {'m²' if kind == 'new_building' else 'm'}"
            for amount, kind in zip(table["amount"], table["kind"], strict=True)
        ],
        place=[f"{abs(p.y) if not digits else p.y:.{digits}f}, {p.x:.{digits}f}" for p in middles],
    )


def html_report(result: Result, candidates: gpd.GeoDataFrame) -> str:
    """The page for some of a result's candidates, which have a `verdict` column."""
    import jinja2

    scene, table = result.scene, _table(result, candidates)
    gsd_m = max(max(scene.grid.width, scene.grid.height) * scene.grid.gsd_m / _OVERVIEW_PX, 0.4)
    grid = Grid.covering(scene.grid.bounds, scene.grid.crs, gsd_m)
    roads = as_lines(shapely.clip_by_rect(result.roads_before().geometry.to_numpy(), *grid.bounds))
    old, new = _pictures(result, grid)
    map_page = _map_page(grid, [old, new], roads, table)
    for picture in (old, new):
        _draw(picture, grid, roads, _MAP_COLOUR, 2)
    for kind, found in table.groupby("kind"):
        _draw(new, grid, found.geometry.to_numpy(), _KINDS[kind][1], 2 if kind == "new_building" else 5)

    rows = table.to_dict("records")
    counts = table["kind"].value_counts()
    pictured = table.groupby("kind").head(_MOST_CLOSE_UPS // max(len(counts), 1))
    folder = scene.new.path.parent
    embedded = [sample.credit for sample in SAMPLES.values() if sample.folder.resolve() == folder]
    sources = read_attribution(folder) or embedded
    if (
        scene.road_map is not None
        and "osm_id" in scene.road_map.features
        and "OpenStreetMap" not in str(sources)
    ):
        sources.append("Map data © OpenStreetMap contributors, ODbL.")
    template = (resources.files(__package__) / "report.html").read_text(encoding="utf-8")
    return (
        jinja2.Environment(autoescape=True, trim_blocks=True, lstrip_blocks=True)
        .from_string(template)
        .render(
            result=result,
            scene=scene,
            kinds=_KINDS,
            counts=counts.to_dict(),
            amounts=table.groupby("kind")["amount"].sum().to_dict(),
            accepted=int((table["verdict"] == "accept").sum()),
            overviews=[_data_url(old), _data_url(new)],
            has_map=len(roads) > 0,
            map_page=map_page,
            close_ups=[(row, _close_up(result, row)) for row in pictured.to_dict("records")],
            rows=rows,
            credit_lines=sources,
        )
    )
