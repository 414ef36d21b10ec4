"""Vector files as GeoDataFrames, and back."""

import json
import warnings
import zipfile
import zlib
from pathlib import Path
from typing import Any

import geopandas as gpd
import numpy as np
import pandas as pd
import pyogrio
import shapely
from shapely.errors import ShapelyError

from mapupdate.errors import InputError
from mapupdate.files import StrPath, atomic_path
from mapupdate.geo.vector_readers import IMAGE_METRES, READERS

LAYER_COLUMN = "source_layer"
"""Names each feature's layer when a file has several. `write_vectors` makes layers of it again."""

MAP_SUFFIXES = tuple(READERS)
"""The last suffixes of the files that `read_vectors` reads, so `.pbf` for `.osm.pbf`."""

_READ_ERRORS = (ValueError, TypeError, LookupError, AttributeError, RuntimeError, SyntaxError, EOFError)


def with_crs(frame: gpd.GeoDataFrame, name: object, fallback: str | None = None) -> gpd.GeoDataFrame:
    """The frame, once sure that its coordinates are a place on Earth. `name` begins the error."""
    crs = frame.crs
    if crs is None or not (crs.is_geographic or crs.is_projected) or crs.name.startswith("Undefined"):
        if fallback is None and shapely.get_num_coordinates(frame.geometry.to_numpy()).any():
            raise InputError(
                f"{name}: has no CRS, so its coordinates cannot be placed. "
                "Save it again with its CRS (a Shapefile needs its .prj), or as GeoJSON in WGS 84."
            )
        frame = frame.set_crs(fallback or 4326, allow_override=True)
    extent = np.abs(shapely.bounds(frame.geometry.to_numpy()))
    if frame.crs.is_geographic and (extent[:, 1::2] > 90).any():
        if (extent > 180).any():
            raise InputError(
                f"{name}: its CRS is in degrees but its coordinates are not. Assign the right CRS."
            )
        raise InputError(f"{name}: has latitudes past 90°, so its axes are swapped. Save longitude first.")
    return frame


def read_vectors(path: StrPath, *, crs: str | None = None) -> gpd.GeoDataFrame:
    """The features of all layers of a map file, in the first one's CRS. `crs` is for a file that has none."""
    path = Path(path).absolute()
    if not path.is_file():
        raise InputError(f"{path}: no such file. Check the path.")
    if (reader := READERS.get(path.suffix.lower())) is None:
        raise InputError(
            f"{path}: is not named as a map is. Use GeoJSON, GeoPackage, Shapefile (or a zip of one), "
            ".osm, .osm.pbf or OSMnx GraphML."
        )
    try:
        layers = list(reader(path)) if path.stat().st_size else []
    except InputError:
        raise
    except (*_READ_ERRORS, OSError, OverflowError, ShapelyError, zipfile.BadZipFile, zlib.error) as error:
        raise InputError(
            f"{path}: is damaged, cut short or not a {path.suffix} file ({str(error)[:160]}). "
            "Copy or export it again."
        ) from error
    layers = [(name, frame) for name, frame in layers if len(frame)] or layers[:1]
    if len(layers) < 2:
        return with_crs(
            layers[0][1] if layers else gpd.GeoDataFrame(geometry=[], crs=4326), path, crs
        ).reset_index(drop=True)
    frames = [
        with_crs(frame, f"{path}, layer {name}", crs).assign(**{LAYER_COLUMN: name}) for name, frame in layers
    ]
    return concat_features([frame.to_crs(frames[0].crs) for frame in frames])


def concat_features(frames: list[gpd.GeoDataFrame]) -> gpd.GeoDataFrame:
    """Frames of one CRS as one. Whole numbers stay whole where only some frames have them."""
    nullable = [
        frame.astype(dict.fromkeys(frame.select_dtypes("integer"), "Int64")).astype(
            dict.fromkeys(frame.select_dtypes("bool"), "boolean")
        )
        for frame in frames
    ]
    return pd.concat(nullable, ignore_index=True)


def _plain(value: Any) -> Any:
    return value.tolist() if isinstance(value, np.ndarray | np.generic) else str(value)


def _write_layer(frame: gpd.GeoDataFrame, path: Path, name: str) -> None:
    frame, taken = frame.copy(), set()
    for column in frame.columns.drop(frame.geometry.name):
        if frame[column].dtype == object:
            frame[column] = frame[column].map(
                lambda v: json.dumps(v, default=_plain) if isinstance(v, list | dict | np.ndarray) else v
            )
        unique = str(column)
        while unique.lower() in taken:  # SQLite's column names ignore case
            unique += "_"
        taken.add(unique.lower())
        frame = frame.rename(columns={column: unique})
    options = {key: f"gpkg_{own}" for key, own in (("FID", "fid"), ("GEOMETRY_NAME", "geom")) if own in taken}
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "'crs' was not provided")
        pyogrio.write_dataframe(frame, path, layer=name, driver="GPKG", layer_options=options)


def geojson_text(frame: gpd.GeoDataFrame) -> str:
    """GeoJSON in WGS 84, or marked as image metres if the frame has no CRS."""
    text = frame.to_json(drop_id=True, to_wgs84=frame.crs is not None, default=_plain)
    local = {"crs": {"type": "name", "properties": {"name": IMAGE_METRES}}}
    return text if frame.crs else json.dumps(json.loads(text) | local)


def write_vectors(frame: gpd.GeoDataFrame, path: StrPath) -> Path:
    """Write GeoJSON (in WGS 84, if the frame has a CRS) or a GeoPackage, whole or not at all."""
    path = Path(path)
    if path.suffix.lower() not in (".geojson", ".json", ".gpkg"):
        raise InputError(f"{path}: cannot be written in this format. End the name with .geojson or .gpkg.")
    with atomic_path(path) as scratch:
        if path.suffix.lower() != ".gpkg":
            scratch.write_text(geojson_text(frame), encoding="utf-8")
            return path
        plain = scratch.with_name("layers.gpkg")  # pyogrio reads `!` and `?` in a name as parts of an address
        try:
            if LAYER_COLUMN in frame and len(frame):
                for name, layer in frame.groupby(frame[LAYER_COLUMN].fillna(path.stem), sort=False):
                    used = [c for c in layer if c == frame.geometry.name or layer[c].notna().any()]
                    _write_layer(layer[used].drop(columns=LAYER_COLUMN, errors="ignore"), plain, name)
            else:
                _write_layer(frame.drop(columns=LAYER_COLUMN, errors="ignore"), plain, path.stem)
        except RuntimeError as error:
            raise InputError(
                f"{path}: cannot be written ({error}). Free some space or choose another folder."
            ) from error
        plain.replace(scratch)
    return path
