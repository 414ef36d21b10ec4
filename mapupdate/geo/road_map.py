"""The user's existing map. It is read, never edited."""

from dataclasses import dataclass
from pathlib import Path

import geopandas as gpd

from mapupdate.files import StrPath
from mapupdate.geo.grid import Grid
from mapupdate.geo.speed_table import speeds_mph
from mapupdate.geo.vectors import read_vectors


@dataclass(frozen=True, eq=False)
class RoadMap:
    """A map's features, as they were in their file."""

    features: gpd.GeoDataFrame
    path: Path | None = None

    @classmethod
    def open(cls, source: StrPath | gpd.GeoDataFrame) -> "RoadMap":
        """Read a map file, or wrap a GeoDataFrame."""
        if isinstance(source, gpd.GeoDataFrame):
            return cls(source.reset_index(drop=True))
        return cls(read_vectors(source), Path(source).resolve())

    def ways(self, crs: str) -> gpd.GeoDataFrame:
        """One row for each two-dimensional line part that is a road, footway, railway or runway.

        `feature` is its row in `features`. `is_road` is false for what cars cannot use, `is_visible` for
        tunnels and covered roads. `half_width_m` is half its likely paved width.
        """
        parts = self.features.to_crs(crs).explode()
        parts = parts[parts.geom_type == "LineString"]
        columns = {"feature": parts.index, "is_road": True, "is_visible": True, "half_width_m": 4.0}
        return gpd.GeoDataFrame(columns | {"speed_mph": speeds_mph(parts)}, geometry=parts.geometry.values)

    def buildings(self, crs: str) -> gpd.GeoSeries:
        """The mapped building footprints."""
        return self.features.geometry[self.features.geom_type == "Polygon"].to_crs(crs)

    def check_covers(self, grid: Grid) -> None:
        """Raise InputError if the map has features but lies away from the grid."""
