"""Candidates as OpenStreetMap edits: a JOSM layer (.osm) or an osmChange (.osc). Nothing is uploaded."""

from dataclasses import replace
from itertools import count, groupby
from typing import Any
from xml.etree import ElementTree

import geopandas as gpd
import pandas as pd
import shapely

from mapupdate.geo.osm_file import OsmNode, OsmWay, osm_way
from mapupdate.geo.scene import Scene
from mapupdate.review.junctions import Junction, flat_parts, join_to_map, with_junctions
from mapupdate.review.verdicts import UNSURE

_STEPS_PER_DEGREE = 10**7
_MOST_NODES, _LONGEST_TAG = 2000, 255
_ROOT = {"version": "0.6", "generator": "mapupdate"}
_SOURCE = {"source": "aerial imagery"}


def _spot(lon_lat: Any) -> tuple[int, int]:
    """A place at OpenStreetMap's precision. New ways that pass through one spot share a node."""
    return round(lon_lat[0] * _STEPS_PER_DEGREE), round(lon_lat[1] * _STEPS_PER_DEGREE)


def _is_on_server(way: OsmWay) -> bool:
    """JOSM refuses a file in which an existing object has no version."""
    return min(way.id, way.version, *(min(node.id, node.version) for node in way.nodes if node.lon_lat)) > 0


def _as_tags(row: pd.Series) -> dict[str, str]:
    def text(value: object) -> str:
        return "".join(filter(str.isprintable, str(value)))[:_LONGEST_TAG]

    return {text(key): text(value) for key, value in row.drop("geometry").dropna().items() if text(value)}


class _Edits:
    """The objects of one file. With `as_layer`, mapped roads that cannot be edited are copied in."""

    def __init__(self, scene: Scene, candidates: gpd.GeoDataFrame, *, as_layer: bool) -> None:
        self.new_nodes: list[OsmNode] = []
        self.new_ways: list[OsmWay] = []
        self.modified: list[OsmWay] = []
        self.unchanged: list[OsmWay] = []
        self.has_copies = False
        self._nodes: dict[tuple[int, int], OsmNode] = {}
        self._as_layer = as_layer

        features = scene.road_map.features if scene.road_map else gpd.GeoDataFrame(geometry=[], crs=4326)
        self._ids = count(_lowest_id(features) - 1, -1)
        roads = candidates[candidates["kind"] == "new_road"]
        lines, junctions = join_to_map(scene, roads.geometry, 4326)
        for row, feature in features.iloc[list(junctions)].to_crs(4326).iterrows():
            self._join(feature, junctions[row])
        for line, verdict, connected in zip(lines, roads["verdict"], roads["connected"], strict=True):
            doubts = ["check that this road exists"] if verdict == UNSURE else []
            doubts += [] if connected else ["connect to the road network"]
            self._add_line(line, {"highway": "road", "fixme": "; ".join([*doubts, "set the highway class"])})
        for _, other in candidates[candidates["kind"] != "new_road"].to_crs(4326).iterrows():
            if other["kind"] == "removed_road":
                self._flag_removed(other.geometry, other["length_m"])
            else:
                doubts = ["check that this building exists"] if other["verdict"] == UNSURE else []
                doubts += ["add its courtyard"] if other.geometry.interiors else []
                fixme = {"fixme": "; ".join(doubts)} if doubts else {}
                self._add_outline(other.geometry, {"building": "yes", **fixme})

    def _node_at(self, lon_lat: Any) -> OsmNode:
        spot = _spot(lon_lat)
        if spot not in self._nodes:
            place = spot[0] / _STEPS_PER_DEGREE, spot[1] / _STEPS_PER_DEGREE
            self._nodes[spot] = OsmNode(next(self._ids), 0, place, {})
            self.new_nodes.append(self._nodes[spot])
        return self._nodes[spot]

    def _add_way(self, places: Any, tags: dict[str, str]) -> None:
        nodes = [next(same) for _, same in groupby(map(self._node_at, places), key=lambda node: node.id)]
        for start in range(0, len(nodes) - 1, _MOST_NODES - 1):
            self.new_ways.append(OsmWay(next(self._ids), 0, nodes[start : start + _MOST_NODES], tags))

    def _add_line(self, line: shapely.LineString, tags: dict[str, str]) -> None:
        # Rounding and noding in one step leaves no piece that is a point, doubles back or crosses itself.
        for piece in shapely.get_parts(shapely.union_all([line], grid_size=1 / _STEPS_PER_DEGREE)):
            self._add_way(shapely.get_coordinates(piece), tags | _SOURCE)

    def _add_outline(self, polygon: shapely.Polygon, tags: dict[str, str]) -> None:
        valid = shapely.make_valid(polygon, method="structure", keep_collapsed=False)
        for part in shapely.get_parts(shapely.set_precision(valid, 1 / _STEPS_PER_DEGREE)):
            self._add_way(shapely.get_coordinates(part.exterior), tags | _SOURCE)

    def _flag_removed(self, stretch: shapely.LineString, length_m: float) -> None:
        note = f"about {length_m:.0f} m of the road here is gone in newer imagery; check before deleting it"
        middle = stretch.interpolate(0.5, normalized=True)
        self.new_nodes.append(OsmNode(next(self._ids), 0, (middle.x, middle.y), {"fixme": note}))

    def _join(self, feature: pd.Series, junctions: list[Junction]) -> None:
        coordinates = shapely.get_coordinates(feature.geometry)
        way = osm_way(feature)
        if way is not None and (_is_on_server(way) or not self._as_layer):
            self._insert_nodes(way, coordinates, junctions)
        elif self._as_layer:
            self._copy(feature.geometry, way.tags if way else _as_tags(feature), junctions)
        else:
            for junction in junctions:
                self._node_at(junction.between(coordinates)).tags["fixme"] = "join to the existing road here"

    def _insert_nodes(self, way: OsmWay, coordinates: Any, junctions: list[Junction]) -> None:
        position_of_vertex = [position for position, node in enumerate(way.nodes) if node.lon_lat]
        nodes = list(way.nodes)
        for junction in reversed(junctions):
            position, place = position_of_vertex[junction.vertex], junction.between(coordinates)
            if not junction.fraction:
                self._nodes[_spot(place)] = way.nodes[position]
            elif (node := self._node_at(place)) is not nodes[position + 1]:
                nodes.insert(position + 1, node)
                if way.tags.get("highway", "").startswith("motorway") or "bridge" in way.tags:
                    node.tags["fixme"] = "check that the new road really joins this motorway or bridge"
        (self.unchanged if nodes == way.nodes else self.modified).append(replace(way, nodes=nodes))

    def _copy(self, feature: shapely.Geometry, tags: dict[str, str], junctions: list[Junction]) -> None:
        self.has_copies = True
        for part in flat_parts(with_junctions(feature, junctions)):
            if part.geom_type == "LineString":
                self._add_way(shapely.get_coordinates(part), {"highway": "road"} | tags)


def _lowest_id(features: gpd.GeoDataFrame) -> int:
    """A map saved from an editor has placeholder ids of its own."""
    texts = (features[column].astype("string") for column in ("osm_id", "osm_nodes") if column in features)
    return min(
        (int(found) for text in texts for found in text.str.findall(r"-\d+").explode().dropna()), default=0
    )


def _append(parent: ElementTree.Element, item: OsmNode | OsmWay, **attributes: str) -> None:
    element = ElementTree.SubElement(parent, "node" if isinstance(item, OsmNode) else "way", id=str(item.id))
    element.attrib |= ({"version": str(item.version)} if item.version else {}) | attributes
    if isinstance(item, OsmWay):
        for node in item.nodes:
            ElementTree.SubElement(element, "nd", ref=str(node.id))
    elif item.lon_lat:
        element.attrib |= {"lat": f"{item.lon_lat[1]:.7f}", "lon": f"{item.lon_lat[0]:.7f}"}
    for key, value in item.tags.items():
        ElementTree.SubElement(element, "tag", k=key, v=value)


def _as_bytes(root: ElementTree.Element) -> bytes:
    ElementTree.indent(root)
    return ElementTree.tostring(root, "UTF-8", xml_declaration=True) + b"\n"


def josm_layer(scene: Scene, candidates: gpd.GeoDataFrame) -> bytes:
    """An .osm file of the edits and the ways that they join."""
    edits = _Edits(scene, candidates, as_layer=True)
    # Uploading copies of mapped roads would duplicate them. Otherwise JOSM is only to ask first.
    root = ElementTree.Element("osm", _ROOT, upload="never" if edits.has_copies else "false")
    joined = sorted(edits.modified + edits.unchanged, key=lambda way: way.id)
    existing = {node.id: node for way in joined for node in way.nodes if node.id > 0 and node.lon_lat}
    for node in (*edits.new_nodes, *(existing[node_id] for node_id in sorted(existing))):
        _append(root, node)
    for way in edits.new_ways:
        _append(root, way)
    modified_ids = {way.id for way in edits.modified}
    for way in joined:
        _append(root, way, **({"action": "modify"} if way.id in modified_ids else {}))
    return _as_bytes(root)


def osm_change(scene: Scene, candidates: gpd.GeoDataFrame) -> bytes:
    """An .osc file that creates and modifies, and never deletes."""
    edits = _Edits(scene, candidates, as_layer=False)
    root = ElementTree.Element("osmChange", _ROOT)
    for action, items in (("create", [*edits.new_nodes, *edits.new_ways]), ("modify", edits.modified)):
        if items:
            block = ElementTree.SubElement(root, action)
            for item in items:
                _append(block, item)  # type: ignore[arg-type]
    return _as_bytes(root)
