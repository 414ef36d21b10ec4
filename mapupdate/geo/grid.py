"""The metric grid that imagery and maps are brought onto."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import geopandas as gpd
import numpy as np
import shapely
from affine import Affine
from numpy.typing import NDArray
from pyproj import CRS, Geod, Transformer

from mapupdate.geo.drawing import apply_affine

GSD_M = 1.0
"""Ground size of a working pixel. Lengths in working pixels are therefore metres."""

LOCAL_CRS = "EPSG:3857"
"""Stands in when imagery has no georeference: it is placed at the origin, where units are metres."""

Bounds = tuple[float, float, float, float]
TileIndex = tuple[int, int]


@dataclass(frozen=True)
class Grid:
    """A north-up raster of square pixels. Pixel coordinates are (column, row) from the top left corner."""

    crs: str
    west: float
    north: float
    width: int
    height: int
    gsd_m: float = GSD_M

    @classmethod
    def covering(cls, bounds: Bounds, crs: str, gsd_m: float = GSD_M) -> "Grid":
        """The grid over (west, south, east, north)."""
        west, south, east, north = map(float, bounds)
        width, height = (max(1, round(extent / gsd_m)) for extent in (east - west, north - south))
        return cls(crs, west, north, width, height, gsd_m)

    @property
    def transform(self) -> Affine:
        """From pixel coordinates to the CRS."""
        return Affine(self.gsd_m, 0, self.west, 0, -self.gsd_m, self.north)

    @property
    def bounds(self) -> Bounds:
        """West, south, east and north in the CRS."""
        return (
            self.west,
            self.north - self.height * self.gsd_m,
            self.west + self.width * self.gsd_m,
            self.north,
        )

    @property
    def area_km2(self) -> float:
        """The area covered."""
        return self.width * self.height * self.gsd_m**2 / 1e6

    def window(self, column: int, row: int, width: int, height: int) -> "Grid":
        """A part of the grid, which may reach beyond it."""
        west, north = self.west + column * self.gsd_m, self.north - row * self.gsd_m
        return replace(self, west=west, north=north, width=width, height=height)

    def shifted(self, east_m: float, north_m: float) -> "Grid":
        """The same grid, moved over the ground."""
        return replace(self, west=self.west + east_m, north=self.north + north_m)

    def tiles(self, size_px: int) -> Iterator[TileIndex]:
        """The (column, row) numbers of the square tiles that cover the grid, row by row."""
        for row in range(-(-self.height // size_px)):
            for column in range(-(-self.width // size_px)):
                yield column, row

    def to_pixels(self, geometries: NDArray) -> NDArray:
        """Geometries in the CRS, in pixel coordinates."""
        return apply_affine(geometries, ~self.transform)

    def from_pixels(self, geometries: NDArray) -> NDArray:
        """Geometries in pixel coordinates, in the CRS."""
        return apply_affine(geometries, self.transform)

    def outline(self) -> shapely.Polygon:
        """The grid's extent in pixel coordinates."""
        return shapely.box(0, 0, self.width, self.height)


def for_files(frame: gpd.GeoDataFrame, *, georeferenced: bool) -> gpd.GeoDataFrame:
    """A frame in WGS 84, or in local metres with no CRS if its imagery has no georeference."""
    return frame.to_crs(4326) if georeferenced else frame.set_crs(None, allow_override=True)


def utm_crs(longitude: float, latitude: float) -> str:
    """The UTM zone of a place."""
    return f"EPSG:{(32601 if latitude >= 0 else 32701) + int((longitude + 180) // 6) % 60}"


def metric_crs(crs: str, x: float, y: float) -> str:
    """`crs` itself if its units are true metres at (x, y), else the UTM zone there."""
    longitudes, latitudes = Transformer.from_crs(crs, 4326, always_xy=True).transform(
        [x, x + 1e-3, x], [y, y, y + 1e-3]
    )
    if not (np.isfinite(longitudes).all() and np.abs(latitudes).max() <= 90):
        raise ValueError(f"({x}, {y}) is not a place on Earth in this CRS")
    if CRS(crs).is_projected:
        ground_m = Geod(ellps="WGS84").inv(
            [longitudes[0]] * 2, [latitudes[0]] * 2, longitudes[1:], latitudes[1:]
        )[2]
        if np.allclose(ground_m, 1e-3, rtol=0.005, atol=0):
            return crs
    return utm_crs(longitudes[0], latitudes[0])
