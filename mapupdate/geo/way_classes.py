"""What a map's features are, from the attributes that OpenStreetMap, TIGER and other maps give them."""

import re
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from mapupdate.geo.speed_table import speeds_mph
from mapupdate.geo.vectors import LAYER_COLUMN

_ROAD_HALF_WIDTH_M = {
    **dict.fromkeys(["motorway", "freeway", "interstate"], 9.0),
    "trunk": 8.0,
    "primary": 7.0,
    "secondary": 6.0,
    "tertiary": 5.0,
    **dict.fromkeys(["residential", "unclassified", "living_street", "road", "street", "highway"], 4.0),
    **dict.fromkeys(["service", "alley", "driveway"], 3.0),
    "track": 2.5,
}
_OTHER_HALF_WIDTH_M = {
    **dict.fromkeys(["footway", "path", "cycleway", "bridleway", "steps", "corridor", "platform"], 1.5),
    **dict.fromkeys(["sidewalk", "walkway", "footpath", "trail", "crosswalk"], 1.5),
    **dict.fromkeys(["pedestrian", "busway", "bus_guideway"], 3.0),
    **dict.fromkeys(["rail", "railway", "railroad", "light_rail", "tram", "subway", "narrow_gauge"], 3.0),
    "raceway": 6.0,
    **dict.fromkeys(["taxiway", "taxilane"], 12.0),
    **dict.fromkeys(["runway", "stopway", "airstrip", "aeroway"], 25.0),
}
_UNBUILT = {"proposed", "planned", "construction", "abandoned", "razed", "demolished", "dismantled", "no"}
_OTHER_KEYS = {
    *("waterway", "barrier", "power", "aerialway", "man_made", "boundary", "natural", "landuse", "leisure"),
    *("amenity", "building"),
}
_OTHER_THINGS = _OTHER_KEYS | {
    *("water", "river", "stream", "creek", "canal", "ditch", "drain", "hydro", "hydrography", "lake"),
    *("fence", "wall", "hedge", "powerline", "pipeline", "border", "parcel", "contour", "coastline"),
    *("ferry", "park", "zoning", "footprint"),
}
# The US Census Bureau's feature codes, by their longest known beginning.
_TIGER_CLASSES = {
    "s1100": "motorway",
    "s1200": "secondary",
    "s1500": "track",
    "s1710": "footway",
    "s1720": "steps",
    "s1730": "alley",
    "s1820": "cycleway",
    "s1830": "bridleway",
    "k2459": "runway",
    "s": "residential",
    "r": "rail",
}
_CLASS_KEYS = ("fclass", "class", "subtype", "type", "kind", "category")
_LANE_WIDTH_M = 3.5
_KEYS = {"highway", "railway", "aeroway", "mtfcc", "route", "lanes", "width", "tunnel", "covered"}
_KEYS |= {"location", LAYER_COLUMN, *_CLASS_KEYS, *_OTHER_KEYS}
_SPEED_KEYS = re.compile("speed|lane|highway|road_type|paved|surface")


class WayClass(NamedTuple):
    is_way: bool
    is_road: bool
    is_visible: bool
    half_width_m: float


def _attributes(features: pd.DataFrame) -> pd.DataFrame:
    """The attributes that classes and speeds depend on, as text under lower-case names."""
    table = pd.DataFrame(index=features.index)
    for name, column in features.items():
        key = str(name).strip().lower()
        if key == "other_tags":  # where GDAL and QGIS put OpenStreetMap's rarer tags
            found = {
                tag: column.astype("string").str.extract(f'"{tag}"=>"([^"]*)"', expand=False)
                for tag in ("railway", "aeroway", "power", "boundary", "natural", "route", "tunnel", "lanes")
            }
        elif key in _KEYS or _SPEED_KEYS.search(key):
            found = {key: column.astype("string")}
        else:
            continue
        for tag, texts in found.items():
            table[tag] = table[tag].fillna(texts) if tag in table else texts
    return table.fillna("")


def _distinct(table: pd.DataFrame) -> tuple[list[dict[str, str]], NDArray]:
    """The distinct rows, without their blanks, and each row's index among them. Maps repeat themselves."""
    hashes = pd.util.hash_pandas_object(table.assign(any_column=0), index=False).to_numpy()
    _, first, index = np.unique(hashes, return_index=True, return_inverse=True)
    rows = (zip(table.columns, row, strict=True) for row in table.iloc[first].to_numpy(dtype=object))
    return [{key: text.strip().lower() for key, text in row if text.strip()} for row in rows], index


def _known_word(text: str) -> str | None:
    """The first word of a value or a layer's name that says what a thing is."""
    for word in (*re.findall("[a-z_]+", text), *re.findall("[a-z]+", text)):
        for form in (word, word.removesuffix("s"), word.removesuffix("es"), word.replace("ies", "y")):
            if form in _ROAD_HALF_WIDTH_M or form in _OTHER_HALF_WIDTH_M or form in _OTHER_THINGS | _UNBUILT:
                return form
    return None


def _class_of(tags: Mapping[str, str]) -> str:
    if tags.get("highway", "no") != "no":
        word = _known_word(tags["highway"].replace("_link", ""))
        return word if word and word not in _OTHER_THINGS else "road"
    if "railway" in tags:
        return tags["railway"] if tags["railway"] in _UNBUILT else "rail"
    if "aeroway" in tags:
        return tags["aeroway"] if tags["aeroway"] in _OTHER_HALF_WIDTH_M else "no"
    if code := tags.get("mtfcc"):
        return _TIGER_CLASSES.get(code) or _TIGER_CLASSES.get(code[0], "no")
    # A city's table may well have a BOUNDARY column of codes. Only a word is a class.
    for key in sorted(tags.keys() & _OTHER_KEYS):
        if re.fullmatch("[a-z_]{3,}", tags[key]) and tags[key] not in ("none", "false", "null"):
            return key
    if tags.get("route") == "ferry":
        return "ferry"
    # These columns also hold street suffixes such as TRAIL or PARK, which make no footway of a street.
    words = (_known_word(tags.get(key, "")) for key in _CLASS_KEYS)
    stated = next(
        (word for word in words if word and word not in ("trail", "park", "creek", "lake", "no")), None
    )
    layer = tags.get(LAYER_COLUMN, "")
    is_road_layer = re.search(r"(?<![a-z])(road|street|highway)", layer) and "rail" not in layer
    return stated or ("road" if is_road_layer else _known_word(layer)) or "road"


def _number(text: str) -> float:
    match = re.search(r"\d+(\.\d+)?", text.replace(",", "."))
    return float(match[0]) if match else 0.0


def _way_class(tags: Mapping[str, str]) -> WayClass:
    name = _class_of(tags)
    is_road = name in _ROAD_HALF_WIDTH_M
    half_width_m = _ROAD_HALF_WIDTH_M.get(name) or _OTHER_HALF_WIDTH_M.get(name, 0.0)
    if is_road and "_link" in tags.get("highway", ""):
        half_width_m = 4.0
    if is_road and (lanes := _number(tags.get("lanes", ""))) <= 12:
        half_width_m = max(half_width_m, lanes * _LANE_WIDTH_M / 2)
    width = tags.get("width", "")
    stated_m = _number(width) * (0.3048 if re.search(r"ft|feet|\d'(?![,\]])", width) else 1) / 2
    # US agencies give widths in feet and do not say so. A width far past the class's is one of those.
    if half_width_m and 0.25 <= stated_m <= 2.5 * half_width_m:
        half_width_m = stated_m
    is_hidden = tags.get("location") == "underground" or any(
        tags.get(key, "no") not in ("no", "f", "false", "0", "0.0", "n") for key in ("tunnel", "covered")
    )
    return WayClass(half_width_m > 0, is_road, not is_hidden, half_width_m)


def classify_lines(features: pd.DataFrame) -> pd.DataFrame:
    """The fields of `WayClass`, and `speed_mph`, for each feature."""
    rows, index = _distinct(_attributes(features))
    classes = pd.DataFrame(map(_way_class, rows), columns=WayClass._fields).astype(WayClass.__annotations__)
    classes["speed_mph"] = speeds_mph(pd.DataFrame(rows))
    return classes.iloc[index].set_axis(features.index)


def are_buildings(polygons: pd.DataFrame) -> NDArray:
    """Which polygons are footprints by their attributes: those that say so, or that say nothing."""
    rows, index = _distinct(_attributes(polygons))
    tagged = any("building" in tags for tags in rows)

    def is_building(tags: Mapping[str, str]) -> bool:
        if "building" in tags:
            return tags["building"] not in ("no", "false", "0")
        if re.search(
            "building|footprint", " ".join(tags.get(key, "") for key in (LAYER_COLUMN, *_CLASS_KEYS))
        ):
            return True
        return not tagged and not tags.keys() & {"highway", *_CLASS_KEYS} and _class_of(tags) == "road"

    return np.array([is_building(tags) for tags in rows], dtype=bool)[index]
