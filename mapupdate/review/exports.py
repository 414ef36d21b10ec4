"""A result as a file for QGIS, JOSM, MapRoulette or a stakeholder."""

import json
from dataclasses import dataclass, replace
from pathlib import Path

import geopandas as gpd
import pandas as pd

from mapupdate.errors import InputError
from mapupdate.files import StrPath, atomic_path
from mapupdate.geo.scene import Scene
from mapupdate.geo.vectors import LAYER_COLUMN, write_vectors
from mapupdate.pipeline.result import Result
from mapupdate.review.osm_edits import josm_layer, osm_change
from mapupdate.review.report import html_report
from mapupdate.review.updated_map import updated_map
from mapupdate.review.verdicts import ACCEPT, REJECT, UNJUDGED, VerdictStore


@dataclass(frozen=True)
class Format:
    """What a download button needs. The first suffix is the usual one."""

    title: str
    suffixes: tuple[str, ...]
    media_type: str
    needs_georeference: bool = False


FORMATS = {
    "gpkg": Format("GeoPackage, for QGIS", (".gpkg",), "application/geopackage+sqlite3"),
    "geojson": Format("GeoJSON", (".geojson", ".json"), "application/geo+json"),
    "osm": Format("JOSM layer", (".osm",), "application/xml", needs_georeference=True),
    "osc": Format("osmChange", (".osc",), "application/xml", needs_georeference=True),
    "html": Format("Report to mail", (".html", ".htm"), "text/html"),
    "updated-map": Format("Updated map", (".gpkg", ".geojson", ".json"), "application/octet-stream"),
    "maproulette": Format(
        "MapRoulette challenge", (".geojson",), "application/geo+json-seq", needs_georeference=True
    ),
}

_INSTRUCTIONS = {
    "new_road": "Newer imagery shows a road here that the map may lack. If so, draw it and join it up.",
    "removed_road": "This stretch of road seems gone in newer imagery. Check before you change it.",
    "new_building": "Newer imagery shows a building here that the map may lack. If so, draw it.",
}


def formats_for(result: Result) -> dict[str, Format]:
    """The formats that a result can take. Without a georeference, none that leads to OpenStreetMap."""
    return {
        name: each
        for name, each in FORMATS.items()
        if result.scene.georeferenced or not each.needs_georeference
    }


def chosen_candidates(
    result: Result, verdicts: pd.Series | VerdictStore | None = None, *, accepted_only: bool = False
) -> gpd.GeoDataFrame:
    """The kept candidates less those rejected, with a `verdict` column. The default store is the user's."""
    source = VerdictStore() if verdicts is None else verdicts
    said = source.verdicts_for(result) if isinstance(source, VerdictStore) else source
    said = said.reindex(result.candidates.index).fillna(UNJUDGED).astype("str")
    wanted = result.candidates["kept"] & ((said == ACCEPT) if accepted_only else (said != REJECT))
    chosen = result.candidates.assign(verdict=said)[wanted].reset_index(drop=True)
    # Leaving a road out can cut others off from the map, so `connected` is worked out again.
    return replace(result, candidates=chosen).with_filter(0).candidates


def _format_of(path: Path, name: str | None) -> str:
    suffix = path.suffix.lower()
    if name is None:
        name = next((name for name, each in FORMATS.items() if suffix in each.suffixes), None)
        if name is None:
            raise InputError(
                f"{path}: its name gives no format. End it with .gpkg, .geojson, .osm, .osc or .html."
            )
    if name not in FORMATS:
        raise InputError(f"{path}: there is no format {name!r}. Choose from {', '.join(FORMATS)}.")
    if name != "maproulette" and suffix not in FORMATS[name].suffixes:
        raise InputError(f"{path}: is no name for {name}. End it with {' or '.join(FORMATS[name].suffixes)}.")
    return name


def _check_not_an_input(path: Path, scene: Scene) -> None:
    inputs = (scene.old.path, scene.new.path, scene.truth_path, scene.road_map and scene.road_map.path)
    if path.exists() and any(source and source.exists() and path.samefile(source) for source in inputs):
        raise InputError(
            f"{path}: is one of the scene's own files, which are never changed. Choose another name."
        )


def _maproulette_challenge(candidates: gpd.GeoDataFrame) -> bytes:
    """Line-by-line GeoJSON. MapRoulette knows a task again by its `id`, so uploads add no doubles."""
    tasks = candidates[["id", "kind", "score", "verdict", "geometry"]].to_crs(4326)
    tasks = tasks.assign(score=tasks["score"].round(3), instruction=tasks["kind"].map(_INSTRUCTIONS))
    collections = (
        {"type": "FeatureCollection", "features": [task]} for task in tasks.iterfeatures(drop_id=True)
    )
    return "".join(f"\x1e{json.dumps(collection)}\n" for collection in collections).encode()


def export(
    result: Result,
    path: StrPath,
    *,
    format: str | None = None,  # noqa: A002
    verdicts: pd.Series | VerdictStore | None = None,
    accepted_only: bool = False,
) -> Path:
    """Write `chosen_candidates` in one of `FORMATS`, by default that of the path's suffix."""
    path, scene = Path(path), result.scene
    name = _format_of(path, format)
    if name not in formats_for(result):
        raise InputError(
            f"{path}: {scene.name} has no georeference, so it has no place in OpenStreetMap or MapRoulette. "
            "Export .gpkg, .geojson or .html, or run again on georeferenced imagery."
        )
    _check_not_an_input(path, scene)
    chosen = chosen_candidates(result, verdicts, accepted_only=accepted_only)
    match name:
        case "geojson":
            return write_vectors(result.for_files(chosen), path)
        case "gpkg":  # a layer for each kind, since many programs want one geometry type in a layer
            return write_vectors(
                result.for_files(chosen.assign(**{LAYER_COLUMN: chosen["kind"] + "s"})), path
            )
        case "updated-map":
            updated = updated_map(scene, chosen)
            return write_vectors(updated if scene.georeferenced else result.for_files(updated), path)
        case "osm":
            content = josm_layer(scene, chosen)
        case "osc":
            content = osm_change(scene, chosen)
        case "maproulette":
            content = _maproulette_challenge(chosen)
        case _:
            content = html_report(result, chosen).encode()
    with atomic_path(path) as scratch:
        scratch.write_bytes(content)
    return path
