"""A copy of the user's map with the candidates worked in."""

import geopandas as gpd
import numpy as np
import pandas as pd

from mapupdate.geo.scene import Scene
from mapupdate.geo.vectors import LAYER_COLUMN, concat_features
from mapupdate.review.junctions import join_to_map, with_junctions

_MARKS = {
    "kind": "mapupdate_change",
    "id": "mapupdate_id",
    "score": "mapupdate_score",
    "verdict": "mapupdate_verdict",
}


def updated_map(scene: Scene, candidates: gpd.GeoDataFrame) -> gpd.GeoDataFrame:
    """Every mapped feature with all its attributes, then the new roads and buildings.

    Mapped roads gain a vertex where a new one joins. Those with a removed stretch are marked, not cut.
    """
    features = scene.road_map.features if scene.road_map else gpd.GeoDataFrame()
    features = gpd.GeoDataFrame(geometry=[], crs=scene.grid.crs) if features.empty else features.copy()
    added = candidates[candidates["kind"] != "removed_road"]
    is_road = (added["kind"] == "new_road").to_numpy()
    geometries = added.geometry.to_crs(features.crs).to_numpy().copy()
    geometries[is_road], junctions = join_to_map(scene, added.geometry[is_road], features.crs)
    for row, found in junctions.items():
        features.loc[row, "geometry"] = with_junctions(features.geometry[row], found)

    removed = candidates[candidates["kind"] == "removed_road"].dropna(subset="map_feature")
    likeliest = removed.sort_values("score").drop_duplicates("map_feature", keep="last")
    marks = likeliest.set_index(likeliest["map_feature"].astype(int)).reindex(features.index)
    for column, mark in _MARKS.items():
        earlier = features.get(mark, marks[column])  # the map may be an updated one itself
        features[mark] = marks[column].where(marks["kind"].notna(), earlier)

    own_names = {str(name).lower(): name for name in features}
    columns = {mark: added[column].to_numpy() for column, mark in _MARKS.items()}
    for key, value, applies in (("highway", "road", is_road), ("building", "yes", ~is_road)):
        name = own_names.get(key, key)
        if applies.any() and not (name in features and pd.api.types.is_numeric_dtype(features[name])):
            columns[name] = np.where(applies, np.array(value, dtype=object), np.array(None))
    if LAYER_COLUMN in features:
        columns[LAYER_COLUMN] = (added["kind"] + "s").to_numpy()
    return concat_features([features, gpd.GeoDataFrame(columns, geometry=geometries, crs=features.crs)])
