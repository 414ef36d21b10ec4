"""OpenStreetMap data from the Overpass API, as an .osm file with the versions that edits need."""

import os
from datetime import UTC, date, datetime
from pathlib import Path
from xml.etree import ElementTree

from mapupdate.errors import ServiceError
from mapupdate.geo.grid import Bounds
from mapupdate.geo.osm_file import OSM_KEYS
from mapupdate.progress import Progress
from mapupdate.sources.web import TIMEOUT_S, cached_download, host_of, open_session, save_response, talking_to

CREDIT = "Map data © OpenStreetMap contributors, ODbL (https://www.openstreetmap.org/copyright)."
BUSY_PAUSE_S = 30
_OVERPASS_URL = "https://overpass-api.de/api"
_HISTORY_BEGINS = date(2012, 9, 13)
_QUERY_LIMIT_S = 180


def _query(bounds: Bounds, as_of: date | None) -> str:
    west, south, east, north = bounds
    past = f'[date:"{max(as_of, _HISTORY_BEGINS)}T00:00:00Z"]' if as_of else ""
    ways = "".join(f'way["{key}"]({south:.7f},{west:.7f},{north:.7f},{east:.7f});' for key in OSM_KEYS)
    return f"[out:xml][timeout:{_QUERY_LIMIT_S}]{past};({ways});(._;>;);out meta;"


def _check_whole(path: Path, url: str) -> None:
    """Overpass answers 200 even when a query fails partway, and says so only in a remark at the end."""
    for _, element in ElementTree.iterparse(path):
        if element.tag == "remark" and "error" in (element.text or ""):
            raise ServiceError(
                f"OpenStreetMap at {host_of(url)} gave up ({(element.text or '').strip()}). "
                "Try a smaller area, or again later."
            )
        element.clear()
    if element.tag != "osm":
        raise ElementTree.ParseError(element.tag)


def download_map(bounds: Bounds, as_of: date | None, progress: Progress) -> Path:
    """The cached ways that cross a box in degrees, each whole, as they are today or were on a date."""
    url = os.environ.get("MAPUPDATE_OVERPASS_URL", _OVERPASS_URL).rstrip("/") + "/interpreter"
    query, stage = _query(bounds, as_of), "Downloading OpenStreetMap"

    def download(path: Path) -> None:
        progress(stage, 0, 1, "waiting for the server")
        with talking_to("OpenStreetMap", url, ElementTree.ParseError), open_session(BUSY_PAUSE_S) as session:
            timeout_s = TIMEOUT_S[0], _QUERY_LIMIT_S + TIMEOUT_S[1]
            response = session.post(url, {"data": query}, stream=True, timeout=timeout_s)
            save_response(response, path, lambda done_kb, _: progress(stage, 0, 1, f"{done_kb:,} kB"))
            _check_whole(path, url)
        progress(stage, 1, 1)

    return cached_download((url, query, as_of or datetime.now(UTC).date()), ".osm", download)
