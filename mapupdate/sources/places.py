"""From a place's name or a box to the area to download."""

import json
import math
import os
import threading
import time
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from mapupdate.errors import InputError
from mapupdate.geo.grid import Bounds
from mapupdate.sources.web import TIMEOUT_S, cached_download, open_session, talking_to

LARGEST_AREA_KM2 = 400
_SMALLEST_SIDE_KM, _USUAL_SIDE_KM = 0.1, 2.0
_KM_PER_DEGREE = 111.2
_NOMINATIM_URL = "https://nominatim.openstreetmap.org"
_one_search_at_a_time = threading.Lock()


def _sides_km(bounds: Bounds) -> tuple[float, float]:
    west, south, east, north = bounds
    shrink = math.cos(math.radians((south + north) / 2))
    return (east - west) * _KM_PER_DEGREE * shrink, (north - south) * _KM_PER_DEGREE


@dataclass(frozen=True)
class Area:
    """`bounds` are west, south, east and north in degrees."""

    name: str
    bounds: Bounds

    def __post_init__(self) -> None:
        west, south, east, north = self.bounds
        if not (-180 <= west < east <= 180 and -85 <= south < north <= 85):
            raise InputError(
                f"{self.name}: is no box on Earth. Give west,south,east,north in degrees, longitude first."
            )
        if min(_sides_km(self.bounds)) < _SMALLEST_SIDE_KM * 0.99:
            raise InputError(f"{self.name}: is under {_SMALLEST_SIDE_KM * 1000:.0f} m wide. Take more.")
        if self.area_km2 > LARGEST_AREA_KM2 * 1.001:
            raise InputError(
                f"{self.name}: covers {self.area_km2:,.0f} km², over the limit of {LARGEST_AREA_KM2}. "
                "Fetch it in parts."
            )

    @classmethod
    def around(cls, name: str, longitude: float, latitude: float, size_km: float = _USUAL_SIDE_KM) -> "Area":
        """The square of this side about a point."""
        half_height = size_km / 2 / _KM_PER_DEGREE
        half_width = half_height / math.cos(math.radians(latitude))
        corners = (
            longitude - half_width,
            latitude - half_height,
            longitude + half_width,
            latitude + half_height,
        )
        west, south, east, north = (round(degrees, 6) for degrees in corners)
        return cls(name, (west, south, east, north))

    @classmethod
    def from_box(cls, text: str) -> "Area":
        """Read west,south,east,north."""
        try:
            west, south, east, north = map(float, text.strip("[]() ").replace(",", " ").split())
        except ValueError as error:
            raise InputError(f"{text}: is no box. Give four numbers: west,south,east,north.") from error
        return cls(f"{west},{south},{east},{north}", (west, south, east, north))

    @property
    def area_km2(self) -> float:
        """The ground that it covers."""
        return math.prod(_sides_km(self.bounds))


EXAMPLES = {
    "celina": Area.around("Celina, Texas", -96.780, 33.275),
    "queen-creek": Area.around("Queen Creek, Arizona", -111.600, 33.245),
    "horizon-west": Area.around("Horizon West, Florida", -81.625, 28.440),
}
"""Fast-growing suburbs, 2 km square."""


def _search(name: str) -> tuple[str, float, float, Bounds]:
    url = os.environ.get("MAPUPDATE_NOMINATIM_URL", _NOMINATIM_URL).rstrip("/") + "/search"

    def download(path: Path) -> None:
        with _one_search_at_a_time, talking_to("The place search", url), open_session() as session:
            time.sleep(1)  # Nominatim's policy allows one request a second
            query = {"q": name, "format": "jsonv2", "limit": "1"}
            response = session.get(url, params=query, timeout=TIMEOUT_S)
            response.raise_for_status()
            if not (matches := response.json()):
                raise InputError(f"{name}: no such place was found. Add its state, or give a box.")
            path.write_text(json.dumps(matches[0]))

    match = json.loads(cached_download((url, name.casefold()), ".json", download).read_bytes())
    with talking_to("The place search", url, ValueError):
        south, north, west, east = map(float, match["boundingbox"])
        return match["display_name"], float(match["lon"]), float(match["lat"]), (west, south, east, north)


def locate(place_or_box: str | Sequence[float] | Area, size_km: float | None = None) -> Area:
    """The area of a box (west, south, east, north), of one of `EXAMPLES`, or about a named place's centre.

    Only a name needs the network. Its square is `size_km` wide: by default the place's size, 0.5 to 2 km.
    """
    if isinstance(place_or_box, Area):
        return place_or_box
    if size_km is not None and not size_km > 0:
        raise InputError(f"An area cannot be {size_km} km wide. Give a size above zero.")
    text = place_or_box.strip() if isinstance(place_or_box, str) else ",".join(map(str, place_or_box))
    if not text:
        raise InputError("No place was given. Give a name such as Celina, Texas, or west,south,east,north.")
    if example := EXAMPLES.get(text.casefold()):
        west, south, east, north = example.bounds
        return Area.around(example.name, (west + east) / 2, (south + north) / 2, size_km or _USUAL_SIDE_KM)
    if not isinstance(place_or_box, str) or ("," in text and not any(map(str.isalpha, text))):
        return Area.from_box(text)
    name, longitude, latitude, extent = _search(text)
    return Area.around(
        name, longitude, latitude, size_km or min(max(*_sides_km(extent), 0.5), _USUAL_SIDE_KM)
    )
