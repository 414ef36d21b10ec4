"""The speed of a road from its SpaceNet or OpenStreetMap attributes (the table of CRESIv2)."""

import math
import re
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

MPS_PER_MPH = 0.44704
_MPH_PER_UNIT = {
    "mph": 1.0,
    "knots": 1.150779,
    **dict.fromkeys(["", "km/h", "kmh", "kph"], 1 / 1.609344),  # OpenStreetMap's default unit
}
_EXPLICIT_MPH_PER_UNIT = {"speed_mph": 1.0, "inferred_speed_mph": 1.0, "inferred_speed_mps": 1 / MPS_PER_MPH}

# SpaceNet's road type: mph with one or two lanes, and with more.
_MPH_BY_TYPE = {1: (55, 65), 2: (45, 55), 3: (35, 45), 4: (30, 35), 5: (25, 30), 6: (20, 20), 7: (20, 20)}
_TYPE_BY_HIGHWAY = {
    "motorway": 1,
    "trunk": 1,
    "primary": 2,
    "bus_guideway": 2,
    "secondary": 3,
    "tertiary": 4,
    "residential": 5,
    "living_street": 5,
    "unclassified": 6,
    "service": 6,
    "road": 6,
    "track": 7,
    "cart_track": 7,
}
_UNPAVED_FACTOR = 0.75
# Listed, not "all but paved": OpenStreetMap names many hard surfaces (asphalt, concrete, sett...).
_UNPAVED_SURFACES = {
    *("unpaved", "compacted", "fine_gravel", "gravel", "pebblestone", "rock", "shells", "ground"),
    *("dirt", "earth", "grass", "grass_paver", "mud", "sand", "clay", "woodchips", "snow", "ice", "salt"),
}


def speed_mph(attributes: Mapping[Any, Any]) -> float | None:
    """A stated speed, else the speed limit, else the table's speed for the class; None if nothing says."""
    tags = {str(key).lower(): _texts(value) for key, value in attributes.items() if key != "geometry"}
    for key, mph_per_unit in _EXPLICIT_MPH_PER_UNIT.items():
        if speeds := _numbers(tags.get(key, [])):
            return float(np.mean(speeds)) * mph_per_unit
    if limits := [mph for text in tags.get("maxspeed", []) if (mph := _limit_mph(text))]:
        return float(np.mean(limits))
    return _table_mph(tags)


def speeds_mph(frame: pd.DataFrame, default_mph: float = 25.0) -> np.ndarray:
    """The speed of each row of a table of roads."""
    rows = (dict(zip(frame.columns, row, strict=True)) for row in frame.to_numpy(dtype=object))
    return np.array([speed_mph(row) or default_mph for row in rows], dtype=float)


def _table_mph(tags: dict[str, list[str]]) -> float | None:
    codes = [
        *_numbers(tags.get("road_type", [])),
        *(_TYPE_BY_HIGHWAY.get(text.removesuffix("_link"), 0) for text in tags.get("highway", [])),
    ]
    code = next((int(code) for code in codes if code in _MPH_BY_TYPE), None)
    if code is None:
        return None
    lanes = _numbers([text for key in ("lanes", "lane_number", "lane_numbe") for text in tags.get(key, [])])
    unpaved = 2 in _numbers(tags.get("paved", [])) or _UNPAVED_SURFACES.intersection(tags.get("surface", []))
    return _MPH_BY_TYPE[code][max(lanes, default=1) > 2] * (_UNPAVED_FACTOR if unpaved else 1.0)


def _texts(value: Any) -> list[str]:
    """The values of one attribute. OSMnx merges ways into lists, and files hold those lists as text."""
    if isinstance(value, list | tuple | set | np.ndarray):
        return [text for item in value for text in _texts(item)]
    return [text.strip() for text in re.split(r"[;|\[\]'\"]|, ", str(value).lower()) if text.strip()]


def _numbers(texts: list[str]) -> list[float]:
    """Those of the texts that are positive, finite numbers."""
    numbers = []
    for text in texts:
        try:
            numbers.append(float(text))
        except ValueError:
            continue
    return [number for number in numbers if 0 < number < math.inf]


def _limit_mph(text: str) -> float | None:
    match = re.fullmatch(r"(\d+(?:\.\d+)?)\s*([a-z/]*)", text)
    if match is None or match[2] not in _MPH_PER_UNIT:
        return None
    return float(match[1]) * _MPH_PER_UNIT[match[2]]
