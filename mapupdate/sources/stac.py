"""Imagery by year from a STAC catalogue: by default NAIP, from Microsoft's Planetary Computer."""

import math
import os
import warnings
from collections import defaultdict
from dataclasses import dataclass
from urllib.parse import urlsplit

import numpy as np
import rasterio
import shapely
from affine import Affine
from numpy.typing import NDArray
from rasterio.errors import CRSError, RasterioError
from rasterio.io import DatasetReader
from rasterio.warp import transform_bounds
from rasterio.windows import Window

from mapupdate.errors import InputError, ServiceError
from mapupdate.geo.grid import Bounds, Grid
from mapupdate.sources.mosaic import warp
from mapupdate.sources.web import TIMEOUT_S, USER_AGENT, host_of, open_session, retries, talking_to

_PLANETARY_COMPUTER = "https://planetarycomputer.microsoft.com/api"
_LEAST_COVER = 0.5
_GDAL_OPTIONS = {
    "GDAL_DISABLE_READDIR_ON_OPEN": "EMPTY_DIR",
    "GDAL_HTTP_CONNECTTIMEOUT": TIMEOUT_S[0],
    "GDAL_HTTP_LOW_SPEED_TIME": TIMEOUT_S[1],
    "GDAL_HTTP_LOW_SPEED_LIMIT": 1,
    "GDAL_HTTP_MAX_RETRY": 3,
    "GDAL_HTTP_RETRY_DELAY": 1,
    "GDAL_HTTP_USERAGENT": USER_AGENT,
}


@dataclass(frozen=True)
class Photo:
    """One image of a catalogue. Its footprint is in degrees, its date like 2020-06-30."""

    href: str
    footprint: shapely.Geometry
    date: str


@dataclass(frozen=True)
class Catalogue:
    """A collection in a STAC API. `token_url` gives the Planetary Computer's expiring access tokens."""

    url: str
    collection: str = "naip"
    asset: str = "image"
    token_url: str | None = None

    @classmethod
    def named(cls, url: str | None = None, collection: str = "naip", asset: str = "image") -> "Catalogue":
        """A collection at an address, or on the Planetary Computer if there is none."""
        if url and not url.startswith(_PLANETARY_COMPUTER):
            return cls(url, collection, asset)
        tokens = os.environ.get("MAPUPDATE_TOKEN_URL", f"{_PLANETARY_COMPUTER}/sas/v1/token").rstrip("/")
        url = os.environ.get("MAPUPDATE_STAC_URL", f"{_PLANETARY_COMPUTER}/stac/v1")
        return cls(url, collection, asset, f"{tokens}/{collection}")

    @property
    def credit(self) -> str:
        """Who made and who serves the imagery."""
        host = "Microsoft Planetary Computer" if self.token_url else host_of(self.url)
        if self.collection == "naip":
            return (
                f"Imagery: USDA National Agriculture Imagery Program (NAIP), public domain, through {host}."
            )
        return f"Imagery: {self.collection}, from {host}, under its provider's terms."

    def photos_by_year(self, bounds: Bounds) -> dict[int, list[Photo]]:
        """The years that cover at least half of a box in degrees, each with its newest photo first."""
        import pystac
        from pystac_client import Client
        from pystac_client.exceptions import APIError
        from pystac_client.stac_api_io import StacApiIO
        from pystac_client.warnings import PystacClientWarning

        if urlsplit(self.url).scheme not in ("http", "https"):
            raise InputError(f"{self.url}: is not a web address. Give a STAC API's root, from https://.")
        years = defaultdict(list)
        faults = APIError, pystac.STACError, pystac.STACTypeError, ValueError, NotImplementedError
        with talking_to("The imagery catalogue", self.url, *faults), warnings.catch_warnings():
            warnings.simplefilter("ignore", PystacClientWarning)
            connection = StacApiIO(timeout=TIMEOUT_S, max_retries=retries())
            client = Client.open(self.url, {"User-Agent": USER_AGENT}, stac_io=connection, timeout=TIMEOUT_S)
            items = list(client.search(collections=self.collection, bbox=bounds, limit=100).items_as_dicts())
            for item in (item for item in items if self.asset in item["assets"] and item["geometry"]):
                properties = item["properties"]
                date = (properties["datetime"] or properties["start_datetime"])[:10]
                photo = Photo(
                    item["assets"][self.asset]["href"], shapely.geometry.shape(item["geometry"]), date
                )
                # A season's flights can slip into the next calendar year.
                years[int(properties.get("naip:year") or date[:4])].append(photo)
        if items and not years:
            raise InputError(
                f"{self.collection}: has no asset {self.asset!r}. Use {', '.join(items[0]['assets'])}."
            )
        box = shapely.box(*bounds)
        return {
            year: sorted(photos, key=lambda photo: (photo.date, photo.href), reverse=True)
            for year, photos in sorted(years.items())
            if (shapely.union_all([photo.footprint for photo in photos]) & box).area
            >= _LEAST_COVER * box.area
        }


class PhotoReader:
    """Reads blocks from overlapping photos, asking the server only for the bytes that they need."""

    def __init__(self, catalogue: Catalogue, photos: list[Photo]) -> None:
        self._token_url, self._photos, self._token = catalogue.token_url, photos, ""

    def _signed(self, href: str) -> str:
        if self._token_url is None:
            return href
        if not self._token:
            with talking_to("The imagery's token service", self._token_url), open_session() as session:
                response = session.get(self._token_url, timeout=TIMEOUT_S)
                response.raise_for_status()
                self._token = response.json()["token"]
        return f"{href}{'&' if '?' in href else '?'}{self._token}"

    def _read_photo(self, photo: Photo, grid: Grid) -> NDArray | None:
        if urlsplit(photo.href).scheme not in ("http", "https", "s3", "gs"):
            raise ServiceError("The catalogue names an image that is not on the web. Try another catalogue.")
        try:
            return _read_window(self._signed(photo.href), grid)
        except (RasterioError, CRSError):
            self._token = ""  # it may have expired, which GDAL does not tell apart from other refusals
        try:
            return _read_window(self._signed(photo.href), grid)
        except (RasterioError, CRSError):
            # Not chained, since GDAL's message holds the token.
            raise ServiceError(
                f"{photo.href.split('?')[0]}: cannot be read. "
                "Check the network connection and your access to it, and try again."
            ) from None

    def __call__(self, grid: Grid) -> NDArray | None:
        outline = shapely.box(*transform_bounds(grid.crs, "EPSG:4326", *grid.bounds))
        block = None
        for photo in self._photos:
            if photo.footprint.intersects(outline) and (pixels := self._read_photo(photo, grid)) is not None:
                block = pixels if block is None else np.where(block.any(axis=0), block, pixels)
                if block.any(axis=0).all():
                    break
        return block


def _read_window(href: str, grid: Grid) -> NDArray | None:
    with rasterio.Env(**_GDAL_OPTIONS), rasterio.open(href, driver="GTiff") as image:
        window, step = _window_under(image, grid)
        if window is None:
            return None
        # Only the colour bands, and no mask: NAIP's infrared band is often tagged as transparency.
        bands = (1, 2, 3) if image.count >= 3 else (1, 1, 1)
        height, width = -(-window.height // step), -(-window.width // step)
        pixels = image.read(bands, window=window, out_shape=(3, height, width))
        if image.nodata:
            pixels[:, ((pixels == image.nodata) | np.isnan(pixels)).all(axis=0)] = 0
        to_image = Affine.translation(window.col_off, window.row_off)
        to_image @= Affine.scale(window.width / width, window.height / height)
        return warp(pixels, image.transform @ to_image, image.crs, grid)


def _window_under(image: DatasetReader, grid: Grid) -> tuple[Window | None, int]:
    """The part of an image that a grid needs, and by how much it can be shrunk as it is read."""
    west, south, east, north = transform_bounds(grid.crs, image.crs, *grid.bounds)
    columns, rows = ~image.transform @ (np.array([west, east] * 2), np.repeat([south, north], 2))
    step = 2 ** max(0, math.floor(math.log2(np.ptp(columns) / grid.width)))
    left, top = (max(0, (int(values.min()) // step - 3) * step) for values in (columns, rows))
    right = min(image.width, (int(columns.max()) // step + 4) * step)
    bottom = min(image.height, (int(rows.max()) // step + 4) * step)
    return (Window(left, top, right - left, bottom - top) if right > left and bottom > top else None), step
