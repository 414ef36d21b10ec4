"""A scene folder for any place: two dates of imagery and OpenStreetMap, downloaded and cached."""

import re
import shutil
from collections.abc import Sequence
from contextlib import ExitStack
from datetime import UTC, date, datetime
from functools import cache
from pathlib import Path

import rasterio
from rasterio.warp import transform_bounds

from mapupdate.errors import InputError
from mapupdate.files import StrPath, atomic_path, cache_dir, digest
from mapupdate.geo.grid import Grid, utm_crs
from mapupdate.geo.imagery import COARSEST_GSD_M
from mapupdate.progress import Progress, silent
from mapupdate.sources import overpass
from mapupdate.sources.attribution import ATTRIBUTION_FILE, write_attribution
from mapupdate.sources.mosaic import write_mosaic
from mapupdate.sources.places import EXAMPLES, Area, locate
from mapupdate.sources.stac import Catalogue, Photo, PhotoReader
from mapupdate.sources.tile_services import service_reader
from mapupdate.sources.web import cache_path, cached_download, host_of, open_session

__all__ = ["EXAMPLES", "Area", "Catalogue", "default_years", "fetch_scene", "locate", "years_on_offer"]

Place = str | Sequence[float] | Area
_USUAL_GAP_YEARS, _FINEST_GSD_M = 4, 0.25


def years_on_offer(place: Place, catalogue: Catalogue | None = None) -> list[int]:
    """The years whose imagery covers at least half of a place, oldest first."""
    return list((catalogue or Catalogue.named()).photos_by_year(locate(place).bounds))


def default_years(years: Sequence[int]) -> tuple[int, int]:
    """The newest of two or more years, after the latest that is four years older, or else the oldest."""
    new = max(years)
    return max((year for year in years if year <= new - _USUAL_GAP_YEARS), default=min(years)), new


class _Downloads:
    """The imagery of one area. The catalogue is asked once, and only if the cache does not answer."""

    def __init__(self, area: Area, catalogue: Catalogue, gsd_m: float, progress: Progress) -> None:
        west, south, east, north = area.bounds
        crs = utm_crs((west + east) / 2, (south + north) / 2)
        self.grid = Grid.covering(transform_bounds("EPSG:4326", crs, *area.bounds), crs, gsd_m)
        self.bounds = transform_bounds(crs, "EPSG:4326", *self.grid.bounds)
        self._area, self._catalogue, self._progress = area, catalogue, progress
        self._photos = cache(lambda: catalogue.photos_by_year(self.bounds))

    def _lacks(self, what: str) -> InputError:
        years = ", ".join(map(str, self._photos()))
        remedy = f"Years on offer: {years}." if years else "Check the place; NAIP covers the contiguous US."
        return InputError(f"{self._area.name}: {self._catalogue.collection} has no imagery {what}. {remedy}")

    def fill_in(self, old: int | str | None, new: int | str | None) -> tuple[int | str, int | str]:
        """Both sources, with a year for each that is None."""
        if old is not None and new is not None:
            return old, new
        years = list(self._photos())
        if new is None and years:
            new = years[-1]
        if old is None and isinstance(new, int) and (earlier := [year for year in years if year < new]):
            old = default_years([*earlier, new])[0]
        if old is None or new is None or old == new:
            raise self._lacks("of two dates to compare")
        return old, new

    def _photos_of(self, year: int) -> list[Photo]:
        if year not in self._photos():
            raise self._lacks(f"of {year}")
        return self._photos()[year]

    def _key(self, source: int | str) -> tuple[object, ...]:
        if isinstance(source, int):
            return self._catalogue, source, self.grid
        return source, f"{datetime.now(UTC):%Y-%m}", self.grid  # an address may show newer imagery later

    def check(self, source: int | str) -> None:
        """Refuse a wrong year or address before anything long is downloaded."""
        if isinstance(source, str):
            with open_session() as session:
                service_reader(session, source, self.grid)
        elif not cache_path(self._key(source), ".tif").exists():
            self._photos_of(source)

    def credit(self, source: int | str) -> str:
        """The line that credits a source."""
        if isinstance(source, int):
            return self._catalogue.credit
        return f"Imagery: {host_of(source)}, under its provider's terms."

    def image(self, source: int | str) -> Path:
        """The cached GeoTIFF of a year or an address."""

        def download(path: Path) -> None:
            tags = {"TIFFTAG_COPYRIGHT": self.credit(source)}
            with open_session() as session:
                if isinstance(source, str):
                    name, read = host_of(source), service_reader(session, source, self.grid)
                else:
                    photos = self._photos_of(source)
                    name, read = (
                        f"{self._catalogue.collection} {source}",
                        PhotoReader(self._catalogue, photos),
                    )
                    tags["DATE"] = photos[0].date
                write_mosaic(path, self.grid, read, name=name, tags=tags, progress=self._progress)

        return cached_download(self._key(source), ".tif", download)


def _check_free(folder: Path) -> None:
    """A folder may be fetched into again, but a user's own scene is never replaced."""
    taken = [path.name for stem in ("old", "new", "roads") for path in folder.glob(f"{stem}.*")]
    if folder.is_file() or (taken and not (folder / ATTRIBUTION_FILE).exists()):
        raise InputError(f"{folder}: already holds files that were not fetched. Choose another folder.")


def _map_date(map_date: str | date, old_image: Path) -> date | None:
    if isinstance(map_date, date):
        return map_date
    if map_date == "today":
        return None
    with rasterio.open(old_image) as image:
        return date.fromisoformat(image.tags()["DATE"])


def _parse_map_date(map_date: str | date, old: int | str) -> str | date:
    if map_date == "old" and isinstance(old, str):
        raise InputError(f"{host_of(old)}: gives no date for its imagery. Give the map's, like 2018-06-30.")
    if isinstance(map_date, date) or map_date in ("today", "old", "none"):
        return map_date
    try:
        return date.fromisoformat(map_date)
    except ValueError as error:
        raise InputError(
            f"{map_date!r} is no date for the map. Give today, old, none or 2018-06-30."
        ) from error


def fetch_scene(
    place: Place,
    old: int | str | None = None,
    new: int | str | None = None,
    *,
    out: StrPath | None = None,
    map_date: str | date = "today",
    catalogue: Catalogue | None = None,
    gsd_m: float = 0.6,
    progress: Progress = silent,
) -> Path:
    """Download a scene, and return its folder: `out`, or one in the cache.

    `old` and `new` are years of the catalogue (by default `default_years`), or XYZ or WMS addresses, which
    must never come from an app's visitor. `map_date` is "today", "old" (the old image's), a date or "none".
    """
    old, new = (int(each) if isinstance(each, str) and each.isdecimal() else each for each in (old, new))
    if not _FINEST_GSD_M <= gsd_m <= COARSEST_GSD_M:
        raise InputError(
            f"Pixels of {gsd_m} m cannot be fetched. Give {_FINEST_GSD_M} to {COARSEST_GSD_M} m."
        )
    if out is not None:
        _check_free(Path(out))
    area, catalogue = locate(place), catalogue or Catalogue.named()
    downloads = _Downloads(area, catalogue, gsd_m, progress)
    old, new = downloads.fill_in(old, new)
    if isinstance(old, int) and isinstance(new, int) and old >= new:
        raise InputError(
            f"The old year, {old}, is not before the new one, {new}. Give the earlier one first."
        )
    map_date = _parse_map_date(map_date, old)
    downloads.check(old)
    downloads.check(new)

    files = {"old.tif": downloads.image(old), "new.tif": downloads.image(new)}
    credit_lines = [downloads.credit(old), downloads.credit(new)]
    if map_date != "none":
        files["roads.osm"] = overpass.download_map(
            downloads.bounds, _map_date(map_date, files["old.tif"]), progress
        )
        credit_lines.append(overpass.CREDIT)

    words = [
        *re.findall(r"[^\W_]+", area.name.casefold())[:4],
        *(str(y) for y in (old, new) if isinstance(y, int)),
    ]
    in_cache = cache_dir() / "scenes" / digest([path.name for path in files.values()]) / "-".join(words)
    folder = in_cache if out is None else Path(out)
    with ExitStack() as together:
        for name, cached in files.items():
            shutil.copyfile(cached, together.enter_context(atomic_path(folder / name)))
        write_attribution(folder, credit_lines)
    if map_date == "none":
        (folder / "roads.osm").unlink(missing_ok=True)
    return folder
