"""A road network with travel times: its graph, its files and its fastest routes."""

from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from pathlib import Path
from typing import TYPE_CHECKING

import geopandas as gpd
import numpy as np
import shapely
from shapely.ops import substring

from mapupdate.errors import InputError
from mapupdate.files import StrPath, atomic_path
from mapupdate.geo.grid import for_files
from mapupdate.geo.lines import cut_at_shared_vertices, end_nodes
from mapupdate.geo.speed_table import MPS_PER_MPH
from mapupdate.geo.vectors import write_vectors

if TYPE_CHECKING:
    import networkx as nx

NETWORK_SUFFIXES = (".geojson", ".gpkg", ".graphml")
_MEASURES = ["speed_mph", "length_m", "travel_time_s"]


@dataclass(frozen=True)
class Route:
    """A way through a network, in the network's CRS."""

    geometry: shapely.LineString
    length_m: float
    travel_time_s: float


@dataclass(frozen=True, eq=False)
class RoadNetwork:
    """Two-way `edges` from junction to junction, in a metric CRS, with `speed_mph`, `length_m` and `travel_time_s`."""

    edges: gpd.GeoDataFrame
    georeferenced: bool = True

    @classmethod
    def from_roads(cls, roads: gpd.GeoDataFrame, *, georeferenced: bool = True) -> "RoadNetwork":
        """From lines in a metric CRS with `speed_mph`, which join wherever they share a vertex."""
        lines, owner = cut_at_shared_vertices(roads.geometry.to_numpy())
        speed_mph, length_m = roads["speed_mph"].to_numpy(float)[owner], shapely.length(lines)
        columns = dict(
            zip(_MEASURES, (speed_mph, length_m, length_m / (speed_mph * MPS_PER_MPH)), strict=True)
        )
        return cls(gpd.GeoDataFrame(columns, geometry=lines, crs=roads.crs), georeferenced)

    @cached_property
    def _ends(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        return end_nodes(self.edges.geometry.to_numpy())

    def graph(self) -> "nx.MultiDiGraph":
        """A NetworkX graph as OSMnx makes them, with its `length`, `speed_kph` and `travel_time` beside ours."""
        import networkx as nx

        points, ends, degree = self._ends
        graph = nx.MultiDiGraph(crs=self.edges.crs.to_string(), simplified=True)
        for node, (x, y) in enumerate(points.tolist()):
            graph.add_node(node, x=x, y=y, street_count=int(degree[node]))
        for number, ((u, v), edge) in enumerate(
            zip(ends.tolist(), self.edges.to_dict("records"), strict=True)
        ):
            edge |= {
                "osmid": number,
                "oneway": False,
                "length": edge["length_m"],
                "travel_time": edge["travel_time_s"],
            }
            edge["speed_kph"] = edge["speed_mph"] * MPS_PER_MPH * 3.6
            graph.add_edge(u, v, **edge, reversed=False)
            graph.add_edge(v, u, **(edge | {"geometry": edge["geometry"].reverse()}), reversed=True)
        return graph

    def route(self, start: tuple[float, float], end: tuple[float, float]) -> Route | None:
        """The fastest route between the places on the roads nearest to two (x, y) points, or None if there is none."""
        import networkx as nx

        if self.edges.empty:
            return None
        graph, ends = self._routing_graph.copy(), self._ends[1]
        stops = []
        for name, point in (("start", shapely.Point(start)), ("end", shapely.Point(end))):
            edge = int(self.edges.sindex.nearest(point, return_all=False)[1, 0])
            line = self.edges.geometry.iloc[edge]
            stops.append((edge, line.project(point)))
            for node, node_m in zip(ends[edge].tolist(), (0, line.length), strict=True):
                self._link(graph, name, node, edge, stops[-1][1], node_m)
        if stops[0][0] == stops[1][0]:
            self._link(graph, "start", "end", *stops[0], stops[1][1])
        try:
            time_s, path = nx.bidirectional_dijkstra(graph, "start", "end", weight="time_s")
        except nx.NetworkXNoPath:
            return None
        xy = []
        for u, v in pairwise(path):
            link = min(graph[u][v].values(), key=lambda link: link["time_s"])
            span_m = link["span_m"] if link["tail"] == u else link["span_m"][::-1]
            xy += substring(self.edges.geometry.iloc[link["edge"]], *span_m).coords
        line = shapely.LineString([xy[0], *xy])
        return Route(shapely.remove_repeated_points(line), line.length, time_s)

    @cached_property
    def _seconds_per_m(self) -> list[float]:
        return (1 / (self.edges["speed_mph"] * MPS_PER_MPH)).tolist()

    def _link(
        self, graph: "nx.MultiGraph", tail: object, head: object, edge: int, from_m: float, to_m: float
    ) -> None:
        time_s = abs(to_m - from_m) * self._seconds_per_m[edge]
        graph.add_edge(tail, head, edge=edge, tail=tail, span_m=(from_m, to_m), time_s=time_s)

    @cached_property
    def _routing_graph(self) -> "nx.MultiGraph":
        import networkx as nx

        graph = nx.MultiGraph()
        for edge, ((u, v), length_m) in enumerate(
            zip(self._ends[1].tolist(), self.edges["length_m"], strict=True)
        ):
            self._link(graph, u, v, edge, 0, length_m)
        return graph

    def save(self, path: StrPath) -> None:
        """Write GeoJSON or a GeoPackage in WGS 84 (local metres without a georeference), or OSMnx GraphML."""
        suffix = Path(path).suffix.lower()
        if suffix not in NETWORK_SUFFIXES:
            raise InputError(
                f"{path}: cannot write a network as {suffix!r}. Use {', '.join(NETWORK_SUFFIXES)}."
            )
        if suffix == ".graphml":
            import osmnx

            with atomic_path(path) as scratch:
                osmnx.save_graphml(self.graph(), scratch)
        else:
            write_vectors(for_files(self.edges, georeferenced=self.georeferenced), path)

    def __repr__(self) -> str:
        return f"<RoadNetwork: {len(self.edges)} edges, {self.edges['length_m'].sum() / 1000:.1f} km>"
