"""Imagery from an XYZ tile address or a WMS."""

import math
from concurrent.futures import ThreadPoolExecutor
from io import BytesIO
from itertools import product
from urllib.parse import parse_qsl, urlsplit

import numpy as np
import requests
from affine import Affine
from numpy.typing import NDArray
from PIL import Image
from rasterio.warp import transform_bounds

from mapupdate.errors import InputError, ServiceError
from mapupdate.geo.grid import Grid
from mapupdate.sources.mosaic import BlockReader, warp
from mapupdate.sources.web import TIMEOUT_S, host_of, talking_to

_WEB_MERCATOR, _HALF_WORLD_M = "EPSG:3857", 20_037_508.342789244
_TILE_PX, _CONNECTIONS = 256, 2


def _picture(session: requests.Session, url: str, size: tuple[int, int], **query: str) -> NDArray:
    """The (3, height, width) pixels at an address, black where it has none."""
    with talking_to("The imagery service", url):
        response = session.get(url, params=query, timeout=TIMEOUT_S)
        if response.status_code in (204, 404):  # how tile servers say that they have nothing there
            return np.zeros((3, *size[::-1]), np.uint8)
        response.raise_for_status()
    try:
        picture = Image.open(BytesIO(response.content), formats=["JPEG", "PNG", "WEBP", "TIFF"])
        rgba = np.asarray(picture.convert("RGBA").resize(size, Image.Resampling.BOX))
    except (OSError, Image.DecompressionBombError) as error:
        raise ServiceError(
            f"The imagery service at {host_of(url)} answered with no image. "
            f"Check the address and its layer, and that it offers {_WEB_MERCATOR}."
        ) from error
    return (rgba[..., :3] * (rgba[..., 3:] > 127)).transpose(2, 0, 1)


def _read_tiles(session: requests.Session, template: str, zoom: int, grid: Grid) -> NDArray:
    west, south, east, north = transform_bounds(grid.crs, _WEB_MERCATOR, *grid.bounds)
    side_m = 2 * _HALF_WORLD_M / 2**zoom
    columns = range(int((_HALF_WORLD_M + west) / side_m), int((_HALF_WORLD_M + east) / side_m) + 1)
    rows = range(int((_HALF_WORLD_M - north) / side_m), int((_HALF_WORLD_M - south) / side_m) + 1)

    def tile(row_and_column: tuple[int, int]) -> NDArray:
        (y, x), url = row_and_column, template
        for field, value in {"{z}": zoom, "{x}": x, "{y}": y, "{-y}": 2**zoom - 1 - y}.items():
            url = url.replace(field, str(value))
        return _picture(session, url, (_TILE_PX, _TILE_PX))

    with ThreadPoolExecutor(_CONNECTIONS) as pool:
        tiles = pool.map(tile, product(rows, columns))
        pixels = np.block([[next(tiles) for _ in columns] for _ in rows])
    corner = Affine.translation(columns[0] * side_m - _HALF_WORLD_M, _HALF_WORLD_M - rows[0] * side_m)
    return warp(pixels, corner @ Affine.scale(side_m / _TILE_PX, -side_m / _TILE_PX), _WEB_MERCATOR, grid)


def _read_wms(session: requests.Session, url: str, given: dict[str, str], grid: Grid) -> NDArray:
    padded = grid.window(-2, -2, grid.width + 4, grid.height + 4)
    bounds = west, south, east, north = transform_bounds(grid.crs, _WEB_MERCATOR, *padded.bounds)
    query = {"VERSION": "1.3.0", "STYLES": "", "FORMAT": "image/png", "TRANSPARENT": "TRUE"}
    query |= {key: value for key, value in given.items() if key not in ("CRS", "SRS")}
    query |= {"SERVICE": "WMS", "REQUEST": "GetMap", "BBOX": ",".join(map(str, bounds))}
    query |= {"WIDTH": str(padded.width), "HEIGHT": str(padded.height)}
    query["CRS" if query["VERSION"] >= "1.3" else "SRS"] = _WEB_MERCATOR
    pixels = _picture(session, url, (padded.width, padded.height), **query)
    transform = Affine((east - west) / padded.width, 0, west, 0, (south - north) / padded.height, north)
    return warp(pixels, transform, _WEB_MERCATOR, grid)


def service_reader(session: requests.Session, address: str, grid: Grid) -> BlockReader:
    """A reader for an address with {z}, {x} and {y} (or {-y}), or for a WMS address with LAYERS."""
    parts, template = urlsplit(address), address.replace("{zoom}", "{z}")
    given = {key.upper(): value for key, value in parse_qsl(parts.query)}
    if parts.scheme in ("http", "https"):
        if "{z}" in template and "{x}" in template and ("{y}" in template or "{-y}" in template):
            west, _, east, _ = transform_bounds(grid.crs, _WEB_MERCATOR, *grid.bounds)
            zoom = round(math.log2(2 * _HALF_WORLD_M / _TILE_PX * grid.width / (east - west)))
            return lambda block: _read_tiles(session, template, zoom, block)
        if "LAYERS" in given:
            return lambda block: _read_wms(session, address.split("?")[0], given, block)
    raise InputError(
        f"{address.split('?')[0]}: is no year, tile address or WMS. "
        "Give a year, an https:// address with {z}, {x} and {y}, or one with ?LAYERS=NAME."
    )
