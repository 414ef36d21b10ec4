"""Still pictures of scenes and results: the old date beside the new."""

import base64

import cv2
import geopandas as gpd
import numpy as np
import shapely
from numpy.typing import NDArray
from PIL import Image, ImageDraw

from mapupdate.geo.grid import Grid
from mapupdate.geo.scene import Scene
from mapupdate.pipeline.alignment import Alignment
from mapupdate.pipeline.result import Result
from mapupdate.plots.palette import INK, KIND_COLOURS, KIND_NAMES, WHITE, rgb_of
from mapupdate.plots.rasters import imagery_painter

_GAP_PX = 6
_THUMBNAIL_PX = 440, 220
_SUBPIXEL_BITS = 4


def date_label(scene: Scene, date: str) -> str:
    """Old or New, with the image's date if its file gives one."""
    return " · ".join(filter(None, [date.capitalize(), getattr(scene, date).date]))


def fitted_grid(scene: Scene, side_px: int) -> Grid:
    """The scene's ground with `side_px` pixels along its longer side."""
    grid = scene.grid
    return Grid.covering(grid.bounds, grid.crs, max(grid.width, grid.height) * grid.gsd_m / side_px)


def jpeg_url(rgb: NDArray) -> str:
    """Pixels as a `data:` address, to embed in a page."""
    encoded = cv2.imencode(".jpg", cv2.cvtColor(rgb, cv2.COLOR_RGB2BGR), [cv2.IMWRITE_JPEG_QUALITY, 80])[1]
    return f"data:image/jpeg;base64,{base64.b64encode(encoded.tobytes()).decode()}"


def _outline(rgb: NDArray, grid: Grid, frame: gpd.GeoDataFrame, colour: str, width_px: int) -> None:
    shapes = shapely.get_parts(grid.to_pixels(frame.geometry.to_numpy()))
    paths = [((shapely.get_coordinates(s) - 0.5) * 2**_SUBPIXEL_BITS).astype(np.int32) for s in shapes]
    cv2.polylines(rgb, paths, False, rgb_of(colour), width_px, cv2.LINE_AA, _SUBPIXEL_BITS)


def _labelled(rgb: NDArray, title: str, legend: dict[str, str]) -> Image.Image:
    picture = Image.fromarray(rgb)
    pen = ImageDraw.Draw(picture)
    for row, (text, colour) in enumerate({title: WHITE, **legend}.items()):
        corner = 10, 8 + 21 * row
        left, _, right, _ = pen.textbbox(corner, text, font_size=14)
        pen.rectangle((left - 4, corner[1] - 2, right + 4, corner[1] + 18), INK)
        pen.text(corner, text, colour, font_size=14)
    return picture


def _pair(scene: Scene, alignment: Alignment, kept: gpd.GeoDataFrame | None, side_px: int) -> Image.Image:
    grid = fitted_grid(scene, side_px)
    pair = Image.new("RGB", (2 * grid.width + _GAP_PX, grid.height), WHITE)
    for place, date in enumerate(("old", "new")):
        rgb, legend = imagery_painter(scene, date, alignment)(grid), {}
        _outline(rgb, grid, scene.ways[scene.ways["is_road"]], WHITE, 1)
        for kind, found in [] if kept is None else kept.groupby("kind"):
            # Each change is drawn on the date that shows it.
            if (kind == "removed_road") == (date == "old"):
                _outline(rgb, grid, found, KIND_COLOURS[kind], 1 if kind == "new_building" else 2)
                legend[f"{KIND_NAMES[kind]}s"] = KIND_COLOURS[kind]
        pair.paste(_labelled(rgb, date_label(scene, date), legend), (place * (grid.width + _GAP_PX), 0))
    return pair


def scene_picture(scene: Scene, side_px: int = 560) -> Image.Image:
    """Both dates under the mapped roads."""
    return _pair(scene, Alignment(), None, side_px)


def result_picture(result: Result, side_px: int = 560) -> Image.Image:
    """Both dates under the mapped roads and the kept candidates."""
    return _pair(result.scene, result.alignment, result.kept(), side_px)


def thumbnail(scene: Scene) -> Image.Image:
    """The middle of a scene, at most 1.5 km of it: old on the left, new on the right."""
    (west, south, east, north), (width_px, height_px) = scene.grid.bounds, _THUMBNAIL_PX
    gsd_m = min(min(east - west, 1500) / width_px, (north - south) / height_px)
    corner = (west + east - width_px * gsd_m) / 2, (south + north + height_px * gsd_m) / 2
    grid, middle = Grid(scene.grid.crs, *corner, width_px, height_px, gsd_m), width_px // 2
    old, rgb = (imagery_painter(scene, date, Alignment())(grid) for date in ("old", "new"))
    rgb[:, :middle], rgb[:, middle - 1 : middle + 1] = old[:, :middle], 255
    return Image.fromarray(rgb)


def street_sketch(streets: gpd.GeoDataFrame, title: str) -> Image.Image:
    """A thumbnail of streets in a metric CRS, for a scene whose images are not at hand. Those with a `kind` are new."""
    rgb = np.full((*_THUMBNAIL_PX[::-1], 3), rgb_of(INK), np.uint8)
    if not streets.empty:
        west, south, east, north = streets.total_bounds
        gsd_m = max(east - west, north - south) / rgb.shape[1]
        grid = Grid("", west, (south + north + rgb.shape[0] * gsd_m) / 2, *_THUMBNAIL_PX, gsd_m)
        for is_new, part in streets.groupby(streets["kind"].notna()):
            _outline(rgb, grid, part, KIND_COLOURS["new_road"] if is_new else WHITE, 2)
    picture = Image.fromarray(rgb)
    ImageDraw.Draw(picture).text((12, 10), title, WHITE, font_size=22, stroke_width=5, stroke_fill=INK)
    return picture
