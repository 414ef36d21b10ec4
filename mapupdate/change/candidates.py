"""The table that every detector fills."""

import hashlib
from typing import Any

import geopandas as gpd
import numpy as np
import shapely
from numpy.typing import NDArray

COLUMNS = {
    "id": "str",
    "kind": "str",
    "score": "float64",
    "kept": "bool",
    "connected": "bool",
    "mismatch": "float64",
    "new_confidence": "float64",
    "old_confidence": "float64",
    "length_m": "float64",
    "area_m2": "float64",
    "speed_mph": "float64",
    "map_feature": "Int64",
}
"""docs/reference.md says what each means."""

Found = dict[str, Any]
"""Some of the columns, and `geometry` in pixel coordinates."""


def change_score(mismatch: NDArray, confidence: NDArray, fade: dict[float, float]) -> NDArray:
    """The mismatch, times a share that `fade` gives for the confidence in the thing itself.

    Ground that changed is not yet a road or a building: new fences and car parks mismatch too.
    """
    return mismatch * np.interp(confidence, list(fade), list(fade.values()))


def candidate_table(kind: str, found: Found, geometries: NDArray, crs: str) -> gpd.GeoDataFrame:
    """All the columns for candidates of one kind, whose geometries are given in the CRS."""
    # Ids come from the place, so the same street has the same id in every run.
    rounded = shapely.to_wkb(shapely.transform(geometries, lambda xy: xy.round(1)))
    size = {"area_m2": shapely.area} if kind == "new_building" else {"length_m": shapely.length}
    values = {
        "id": [f"{kind}-{hashlib.sha256(wkb).hexdigest()[:12]}" for wkb in rounded],
        "kind": kind,
        "kept": True,
        "connected": True,
        **{name: measure(geometries).round(1) for name, measure in size.items()},
        **{name: np.asarray(column, float).round(4) for name, column in found.items() if name != "geometry"},
    }
    table = gpd.GeoDataFrame(
        {name: values.get(name, np.nan) for name in COLUMNS}, geometry=geometries, crs=crs
    )
    return table.astype(COLUMNS)
