"""Vector files as GeoDataFrames."""

import geopandas as gpd

from mapupdate.files import StrPath


def read_vectors(path: StrPath) -> gpd.GeoDataFrame:
    """All features of a vector file."""
    return gpd.read_file(path)
