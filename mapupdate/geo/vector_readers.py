"""One reader for each format of map.

Files may be uploads, and several of GDAL's drivers open whatever path or address a file names. So the suffix
picks the reader, and GDAL sees only files that begin as a GeoPackage or a Shapefile does.
"""

import json
import shutil
import tempfile
import zipfile
from collections.abc import Callable, Iterator
from pathlib import Path, PurePosixPath
from typing import Any

import geopandas as gpd
import numpy as np
import pandas as pd
import pyogrio
import shapely
from pyproj import CRS

from mapupdate.errors import InputError
from mapupdate.geo.osm_file import OSM_FORMATS, read_osm

LARGEST_UNZIPPED_BYTES = 4 * 2**30
_SHAPEFILE_PARTS = (".shp", ".shx", ".dbf", ".prj", ".cpg")

Layers = Iterator[tuple[str, gpd.GeoDataFrame]]


IMAGE_METRES = 'LOCAL_CS["Image metres",UNIT["metre",1]]'
"""The CRS of results from imagery with no georeference. Naming it keeps them from passing for degrees."""


def _read_geojson(path: Path) -> Layers:
    document = json.loads(path.read_bytes())
    match document["type"]:
        case "FeatureCollection":
            features = document["features"]
        case "Feature":
            features = [document]
        case _:
            features = [{"geometry": document}]
    records = [
        ({"id": feature["id"]} if "id" in feature else {}) | (feature.get("properties") or {})
        for feature in features
    ]
    table = pd.DataFrame(records, dtype=object).rename(columns={"geometry": "geometry_attribute"})
    for name, column in table.items():
        table[name] = _narrowed(column)
    geometries = [_geometry(feature.get("geometry")) for feature in features]
    named = (document.get("crs") or {}).get("properties", {}).get("name")
    frame = gpd.GeoDataFrame(table, geometry=geometries, crs=named and _crs_by_code(named))
    # Without a `crs` member the standard says WGS 84, but many programs leave it out of projected files too.
    is_lon_lat = not (np.abs(shapely.bounds(frame.geometry.to_numpy())) > 180.001).any()
    yield path.stem, frame.set_crs(4326) if frame.crs is None and is_lon_lat else frame


def _narrowed(column: pd.Series) -> pd.Series:
    """A column of Python values in its plainest type. Whole numbers stay whole beside gaps."""
    if column.hasnans and pd.api.types.infer_dtype(column) in ("integer", "boolean"):
        return column.convert_dtypes()
    return pd.Series(column.tolist(), index=column.index)


def _geometry(member: dict[str, Any] | None) -> shapely.Geometry | None:
    if member and member["type"] == "LineString":
        points = member["coordinates"]
        if len(points) < 2:
            return shapely.LineString()
        depth = min(3, *map(len, points))
        return shapely.linestrings(np.array([point[:depth] for point in points], float), handle_nan="error")
    return shapely.geometry.shape(member) if member else None


def _crs_by_code(name: str) -> CRS:
    """Only a register's codes, since PROJ strings can name files."""
    if name == IMAGE_METRES:
        return CRS(IMAGE_METRES)
    code = name.replace("/", ":").rsplit(":", 1)[-1]
    if code.upper() in ("CRS84", "CRS84H"):
        return CRS(4326)
    return CRS.from_authority("ESRI" if "ESRI" in name.upper() else "EPSG", int(code))


def _read_with_gdal(path: Path, signature: bytes, source: str) -> Layers:
    with path.open("rb") as file:
        if file.read(len(signature)) != signature:
            raise ValueError("it does not begin as this format does")
    for name, geometry_type in pyogrio.list_layers(source):
        if geometry_type is not None:
            frame = pyogrio.read_dataframe(source, layer=name, on_invalid="ignore")
            info = pyogrio.read_info(source, layer=name)
            nullable = {
                field: "boolean" if dtype == "bool" else "Int64"
                for field, dtype in zip(info["fields"], info["dtypes"], strict=True)
                if dtype.startswith(("int", "bool")) and frame[field].hasnans
            }
            yield name, frame.astype(nullable)


def _read_geopackage(path: Path) -> Layers:
    quoted = str(path).replace("\\", "\\\\").replace('"', '\\"')
    return _read_with_gdal(path, b"SQLite format 3\0", f'GPKG:"{quoted}"')


def _read_shapefile(path: Path) -> Layers:
    # GDAL is given a copy, since it overlooks parts whose names differ in case.
    with tempfile.TemporaryDirectory() as folder:
        copy = Path(folder) / "layer.shp"
        for part in path.parent.iterdir():
            if part.stem.lower() == path.stem.lower() and part.suffix.lower() in _SHAPEFILE_PARTS:
                shutil.copyfile(part, copy.with_suffix(part.suffix.lower()))
        if missing := [suffix for suffix in (".shx", ".dbf") if not copy.with_suffix(suffix).exists()]:
            raise InputError(
                f"{path}: has no {' or '.join(missing)} beside it. Keep or zip a Shapefile's parts together."
            )
        if int.from_bytes(copy.read_bytes()[24:28]) * 2 > copy.stat().st_size:
            raise ValueError("it is shorter than its header says")
        for _, frame in _read_with_gdal(copy, b"\0\0\x27\x0a", str(copy)):
            yield path.stem, frame


def _read_zip(path: Path) -> Layers:
    with zipfile.ZipFile(path) as archive, tempfile.TemporaryDirectory() as folder:
        members = [
            member
            for member in archive.infolist()
            if (name := PurePosixPath(member.filename)).suffix.lower()
            in (*_SHAPEFILE_PARTS, ".gpkg", ".geojson")
            and not name.name.startswith(".")
        ]
        if sum(member.file_size for member in members) > LARGEST_UNZIPPED_BYTES:
            raise InputError(
                f"{path}: unzips to over {LARGEST_UNZIPPED_BYTES // 2**30} GB. Cut the map down to your area."
            )
        files = [Path(archive.extract(member, folder)) for member in members]
        maps = sorted(file for file in files if file.suffix.lower() in READERS)
        if not maps:
            raise InputError(f"{path}: holds no Shapefile, GeoPackage or GeoJSON. Zip one of those.")
        for file in maps:
            try:
                yield from READERS[file.suffix.lower()](file)
            except InputError as error:
                raise InputError(str(error).replace(folder, str(path))) from error


def _read_osm(path: Path) -> Layers:
    yield path.stem, read_osm(path)


def _read_graphml(path: Path) -> Layers:
    import networkx as nx
    import osmnx as ox

    try:
        graph = ox.load_graphml(path)
    except nx.NetworkXError as error:
        raise ValueError(error) from error
    graph.graph.setdefault("crs", None)
    if not graph.edges:
        return
    edges = ox.graph_to_gdfs(graph, nodes=False).reset_index()
    # OSMnx holds a two-way street once in each direction.
    yield path.stem, edges[~edges.geometry.normalize().to_wkb().duplicated()]


READERS: dict[str, Callable[[Path], Layers]] = {
    ".geojson": _read_geojson,
    ".json": _read_geojson,
    ".gpkg": _read_geopackage,
    ".shp": _read_shapefile,
    ".zip": _read_zip,
    ".graphml": _read_graphml,
    **dict.fromkeys(OSM_FORMATS, _read_osm),
}
