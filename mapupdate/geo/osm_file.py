"""OpenStreetMap files as GeoDataFrames that keep all that an edit has to repeat."""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from itertools import groupby
from pathlib import Path
from typing import Any

import geopandas as gpd
import pandas as pd
import shapely

from mapupdate.errors import InputError

OSM_FORMATS = {".osm": "osm", ".pbf": "pbf", ".gz": "osm.gz", ".bz2": "osm.bz2"}

OSM_KEYS = ("highway", "railway", "aeroway", "building")
"""A way is read if it has one of these tags."""

_TAG_COLUMNS = (*OSM_KEYS, "name", "lanes", "width", "maxspeed", "surface", "oneway", "tunnel", "covered")
_OWN_COLUMNS = ("osm_id", "osm_version", "osm_tags", "osm_nodes", "osm_node_versions", "osm_node_tags")


@dataclass(frozen=True, slots=True)
class OsmNode:
    """`lon_lat` is None for a node that a clipped extract names but does not hold."""

    id: int
    version: int
    lon_lat: tuple[float, float] | None
    tags: dict[str, str]


@dataclass(frozen=True, slots=True)
class OsmWay:
    """A version of 0 is unknown."""

    id: int
    version: int
    nodes: list[OsmNode]
    tags: dict[str, str]


def read_osm(path: Path) -> gpd.GeoDataFrame:
    """The roads, paths, railways, runways and buildings of an .osm, .osm.gz, .osm.bz2 or .pbf file."""
    import osmium

    file = osmium.io.File(str(path), OSM_FORMATS[path.suffix.lower()])
    ways = [
        (way.id, way.version, dict(way.tags), [node.ref for node in way.nodes])
        for way in osmium.FileProcessor(file, osmium.osm.WAY).with_filter(osmium.filter.KeyFilter(*OSM_KEYS))
        if isinstance(way, osmium.osm.Way) and way.visible
    ]
    # A second pass, since osmium's location index needs sorted files and positive ids. Editors give neither.
    wanted = {ref for *_, refs in ways for ref in refs}
    reader = osmium.FileProcessor(file, osmium.osm.NODE)
    if min(wanted, default=0) >= 0:
        reader = reader.with_filter(osmium.filter.IdFilter(wanted))
    nodes = {
        node.id: OsmNode(node.id, node.version, (place.lon, place.lat), dict(node.tags) if node.tags else {})
        for node in reader
        if isinstance(node, osmium.osm.Node) and (place := node.location).valid()
    }
    if wanted and not nodes:
        raise InputError(f"{path}: holds ways but not their nodes. Export it again with the nodes.")
    rows = [
        _row(OsmWay(way_id, version, [nodes.get(ref) or OsmNode(ref, 0, None, {}) for ref in refs], tags))
        for way_id, version, tags, refs in ways
    ]
    table = pd.DataFrame(filter(None, rows), columns=[*_OWN_COLUMNS, *_TAG_COLUMNS, "geometry"])
    unused = [tag for tag in _TAG_COLUMNS if table[tag].isna().all()]
    return gpd.GeoDataFrame(table.drop(columns=unused), geometry="geometry", crs=4326)


def _row(way: OsmWay) -> dict[str, Any] | None:
    runs, versions = [], []
    for is_located, group in groupby(way.nodes, key=lambda node: node.lon_lat is not None):
        run = list(group)
        if is_drawn := is_located and len(run) > 1:
            runs.append([node.lon_lat for node in run])
        versions += [str(node.version) if is_drawn else "-" for node in run]
    if not runs:
        return None
    is_ring = len(runs[0]) == len(way.nodes) > 3 and way.nodes[0].id == way.nodes[-1].id
    is_line = way.tags.keys() & {"highway", "railway"} or way.tags.get("aeroway") in ("runway", "taxiway")
    if is_ring and (way.tags.get("area") == "yes" or not is_line):
        geometry = shapely.polygons(runs[0])
    else:
        geometry = shapely.linestrings(runs[0]) if len(runs) == 1 else shapely.MultiLineString(runs)
    node_tags = {node.id: node.tags for node in way.nodes if node.tags}
    return {
        **way.tags,
        "osm_id": way.id,
        "osm_version": way.version,
        "osm_tags": json.dumps(way.tags, ensure_ascii=False),
        "osm_nodes": " ".join([str(node.id) for node in way.nodes]),
        "osm_node_versions": " ".join(versions),
        "osm_node_tags": json.dumps(node_tags, ensure_ascii=False) if node_tags else "{}",
        "geometry": geometry,
    }


def osm_way(row: Mapping[str, Any]) -> OsmWay | None:
    """The way that a row in WGS 84 was read from. None if it was not, or has been redrawn since."""
    try:
        tags, node_tags = (
            json.loads(row[key]) if isinstance(row[key], str) else dict(row[key])
            for key in ("osm_tags", "osm_node_tags")
        )
        places = shapely.get_coordinates(row["geometry"]).tolist()[::-1]
        nodes = [
            OsmNode(int(ref), 0, None, {})
            if version == "-"
            else OsmNode(int(ref), int(version), tuple(places.pop()), node_tags.get(ref, {}))
            for ref, version in zip(row["osm_nodes"].split(), row["osm_node_versions"].split(), strict=True)
        ]
        return None if places else OsmWay(int(row["osm_id"]), int(row["osm_version"]), nodes, tags)
    except (KeyError, TypeError, ValueError, AttributeError, IndexError):
        return None
