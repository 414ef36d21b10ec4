"""The user's existing map. It is read, never edited."""

from dataclasses import dataclass
from pathlib import Path

import geopandas as gpd
import numpy as np
import shapely
from pyproj import Transformer

from mapupdate.errors import InputError
from mapupdate.files import StrPath
from mapupdate.geo.grid import Grid
from mapupdate.geo.vectors import read_vectors, with_crs
from mapupdate.geo.way_classes import are_buildings, classify_lines

_FARTHEST_MAP_M = 1000
_UNNAMED = "The map"


@dataclass(frozen=True, eq=False)
class RoadMap:
    """A map's features, as they were in their file."""

    features: gpd.GeoDataFrame
    path: Path | None = None

    @classmethod
    def open(cls, source: StrPath | gpd.GeoDataFrame) -> "RoadMap":
        """Read a map file, or wrap a GeoDataFrame."""
        if not isinstance(source, gpd.GeoDataFrame):
            return cls(read_vectors(source), Path(source).resolve())
        features = with_crs(source, _UNNAMED).reset_index(drop=True)
        return cls(features if features.geometry.name == "geometry" else features.rename_geometry("geometry"))

    def _parts(self, geometry_type: shapely.GeometryType, crs: str) -> gpd.GeoSeries:
        """The flat parts of one type that have a place in `crs`, indexed by their feature's row."""
        parts = self.features.geometry.to_numpy()
        rows = np.arange(len(parts))
        while (shapely.get_type_id(parts) >= shapely.GeometryType.MULTIPOINT).any():
            parts, owner = shapely.get_parts(parts, return_index=True)
            rows = rows[owner]
        wanted = shapely.get_type_id(parts) == geometry_type
        placed = gpd.GeoSeries(shapely.force_2d(parts[wanted]), rows[wanted], self.features.crs).to_crs(crs)
        with np.errstate(invalid="ignore"):
            lengths = shapely.length(placed.to_numpy())
        return placed[np.isfinite(lengths) & (lengths > 0)]

    def ways(self, crs: str) -> gpd.GeoDataFrame:
        """One row for each two-dimensional line part that is a road, footway, railway or runway.

        `feature` is its row in `features`. `is_road` is false for what cars cannot use, `is_visible` for
        tunnels and covered roads. `half_width_m` is half its likely paved width.
        """
        lines = self._parts(shapely.GeometryType.LINESTRING, crs)
        classes = classify_lines(self.features).iloc[lines.index].reset_index(names="feature")
        ways = gpd.GeoDataFrame(classes, geometry=lines.array)
        return ways[ways.pop("is_way")].reset_index(drop=True)

    def buildings(self, crs: str) -> gpd.GeoSeries:
        """The mapped building footprints, as valid polygons."""
        polygons = self._parts(shapely.GeometryType.POLYGON, crs)
        footprints = polygons[are_buildings(self.features.iloc[polygons.index])]
        footprints = footprints.make_valid(method="structure", keep_collapsed=False).explode()
        return footprints[~footprints.is_empty]

    def check_covers(self, grid: Grid) -> None:
        """Raise InputError if the map has features but lies away from the grid."""
        if not shapely.get_num_coordinates(self.features.geometry.to_numpy()).any():
            return
        surroundings = np.add(grid.bounds, np.repeat([-_FARTHEST_MAP_M, _FARTHEST_MAP_M], 2))
        to_map = Transformer.from_crs(grid.crs, self.features.crs, always_xy=True)
        left, bottom, right, top = to_map.transform_bounds(*surroundings)

        def is_near(west: float, south: float, east: float, north: float) -> bool:
            sides = west <= right, east >= left
            crosses_180 = left > right
            return (any(sides) if crosses_180 else all(sides)) and south <= top and north >= bottom

        west, south, east, north = self.features.total_bounds
        if is_near(west, south, east, north):
            return
        name = self.path or _UNNAMED
        if is_near(south, west, north, east):
            raise InputError(f"{name}: its axes are swapped. Save it with longitude or easting first.")
        map_at = _place(self.features.crs, (west + east) / 2, (south + north) / 2)
        imagery_at = _place(grid.crs, grid.west, grid.north)
        raise InputError(
            f"{name}: lies elsewhere, at {map_at}, and the imagery at {imagery_at}. "
            "Check the map's CRS, choose a map of this place, or leave the map out."
        )


def _place(crs: object, x: float, y: float) -> str:
    longitude, latitude = Transformer.from_crs(crs, 4326, always_xy=True).transform(x, y)
    return f"latitude {latitude:.3f}, longitude {longitude:.3f}"
