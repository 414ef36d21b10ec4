"""Where new roads meet the mapped ones, in the terms of the map's own vertices."""

from collections import defaultdict
from dataclasses import dataclass

import geopandas as gpd
import numpy as np
import shapely
from numpy.typing import NDArray
from pyproj import CRS

from mapupdate.geo.scene import Scene

_TOUCHING_M = 0.35
_SAME_VERTEX_M = 1.0


@dataclass(frozen=True, order=True)
class Junction:
    """A place on a map feature: `fraction` of the way from one of its vertices to the next.

    `vertex` counts through all of the feature's parts. A fraction of 0 is the vertex itself.
    """

    vertex: int
    fraction: float

    def between(self, coordinates: NDArray) -> NDArray:
        """Its coordinates, given the feature's."""
        start = coordinates[self.vertex]
        return start + self.fraction * (coordinates[self.vertex + 1] - start) if self.fraction else start


def flat_parts(geometry: shapely.Geometry) -> list[shapely.Geometry]:
    """The single parts of a geometry, however deeply nested, in the order of its vertices."""
    if not hasattr(geometry, "geoms"):
        return [geometry]
    return [part for member in geometry.geoms for part in flat_parts(member)]


def _junction_on(feature: shapely.Geometry, tip: shapely.Point) -> Junction:
    parts = flat_parts(feature)
    xy, owner = shapely.get_coordinates(parts, return_index=True)
    is_line = np.array([part.geom_type == "LineString" for part in parts])[owner]
    starts = np.flatnonzero(is_line[1:] & (owner[1:] == owner[:-1]))
    segments = shapely.linestrings(np.stack([xy[starts], xy[starts + 1]], axis=1))
    nearest = shapely.distance(segments, tip).argmin()
    along_m, length_m = segments[nearest].project(tip), segments[nearest].length
    if min(along_m, length_m - along_m) <= _SAME_VERTEX_M:
        return Junction(int(starts[nearest] + (along_m > length_m / 2)), 0.0)
    return Junction(int(starts[nearest]), along_m / length_m)


def join_to_map(
    scene: Scene, roads: gpd.GeoSeries, crs: CRS | int
) -> tuple[NDArray, dict[int, list[Junction]]]:
    """New roads in `crs` with their ends exactly on the map, and the junctions in order on each map row."""
    lines = roads.to_crs(crs).to_numpy()
    if scene.road_map is None or roads.empty:
        return lines, {}
    ways = scene.ways[scene.ways["is_road"] & scene.ways["is_visible"]]
    tips = np.concatenate([shapely.get_point(roads.to_numpy(), end) for end in (0, -1)])
    placed_tips = np.concatenate([shapely.get_point(lines, end) for end in (0, -1)])
    tree = shapely.STRtree(ways.geometry.to_numpy())
    touching, way = tree.query_nearest(tips, max_distance=_TOUCHING_M, all_matches=False)
    features = scene.road_map.features.geometry.iloc[ways["feature"].to_numpy()[way]]

    junctions, moved = defaultdict(set), {}
    for tip, row, metric, placed in zip(
        touching, features.index, features.to_crs(scene.grid.crs), features.to_crs(crs), strict=True
    ):
        junction = _junction_on(metric, tips[tip])
        junctions[row].add(junction)
        moved[placed_tips[tip].coords[0]] = junction.between(shapely.get_coordinates(placed))
    # By coordinates, so that other new roads through the same point move with it.
    lines = shapely.transform(lines, lambda xy: np.array([moved.get(tuple(point), point) for point in xy]))
    return lines, {row: sorted(found) for row, found in junctions.items()}


def with_junctions(feature: shapely.Geometry, junctions: list[Junction]) -> shapely.Geometry:
    """A map feature with a vertex at each of its junctions, and otherwise as it was."""
    coordinates = shapely.get_coordinates(feature, include_z=feature.has_z)
    parts, first = [], 0
    for part in flat_parts(feature):
        stop = first + shapely.get_num_coordinates(part)
        if added := [each for each in junctions if each.fraction and first <= each.vertex < stop]:
            places = [each.vertex + 1 - first for each in added]
            points = [each.between(coordinates) for each in added]
            part = shapely.linestrings(np.insert(coordinates[first:stop], places, points, axis=0))
        parts.append(part)
        first = stop
    return type(feature)(parts) if hasattr(feature, "geoms") else parts[0]
