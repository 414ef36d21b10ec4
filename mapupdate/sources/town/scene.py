"""The generated town on the map: its images, its truth and its scene folder."""

import math
from collections import Counter
from collections.abc import Sequence
from itertools import pairwise
from pathlib import Path
from typing import Any

import geopandas as gpd
import numpy as np
import pandas as pd
import rasterio
import shapely
from pyproj import CRS
from rasterio.transform import Affine

from mapupdate.errors import InputError
from mapupdate.files import StrPath, atomic_path
from mapupdate.geo.speed_table import speeds_mph
from mapupdate.sources.looks import Look, simulate_optics
from mapupdate.sources.town.camera import cast_shadows, expose, lean
from mapupdate.sources.town.layout import lay_out
from mapupdate.sources.town.painting import PAINT_GSD_M, Surface, paint
from mapupdate.sources.town.plan import BOTH, NEW, OLD, Building, Date, Plan, Road

MIN_SIZE_M, MAX_SIZE_M = 512, 6144
# Open water in the Gulf of Mexico, so that the town cannot be taken for a real place.
_EPSG, _WEST_M, _NORTH_M = 32615, 500_000.0, 2_800_000.0


class Town:
    """A generated town on two dates, "old" and "new". Its geometries are in `crs`."""

    def __init__(self, plan: Plan, seed: int) -> None:
        self.seed = seed
        self.size_m = plan.size_m
        self.crs = CRS.from_epsg(_EPSG)
        self.bounds = (_WEST_M, _NORTH_M - plan.size_m, _WEST_M + plan.size_m, _NORTH_M)
        self._plan = plan
        self._surfaces: dict[Date, Surface] = {}

    def transform(self, gsd_m: float = PAINT_GSD_M) -> Affine:
        """From the pixels of `render` to `crs`."""
        return Affine(gsd_m, 0, _WEST_M, 0, -gsd_m, _NORTH_M)

    def render(self, date: Date, *, gsd_m: float = PAINT_GSD_M, look: Look | None = None) -> np.ndarray:
        """The town as uint8 (H, W, 3) RGB, from straight above or as an MVOI collect would see it."""
        sun = self._plan.suns[_checked(date)]
        if date not in self._surfaces:
            self._surfaces[date] = cast_shadows(paint(self._plan, date, self.seed), sun)
        surface = self._surfaces[date]
        rgb = lean(surface, sun, look) if look else surface.rgb
        day = np.random.default_rng([self.seed, BOTH.index(date), 1])
        rgb = expose(rgb, gsd_m, math.ceil(round(self.size_m / gsd_m, 6)), day)
        return simulate_optics(rgb, look, gsd_m) if look else rgb

    def roads(self, date: Date) -> gpd.GeoDataFrame:
        """Centre lines from junction to junction, with `highway`, `lanes`, `surface` and `speed_mph`."""
        return self._road_frame([road for road in self._plan.roads if _checked(date) in road.dates])

    def buildings(self, date: Date) -> gpd.GeoDataFrame:
        """Footprints, with `height_m`."""
        return self._building_frame([each for each in self._plan.buildings if _checked(date) in each.dates])

    @property
    def traps(self) -> gpd.GeoDataFrame:
        """What looks like a road on both dates and is none, by `name`: runway, field track, walkway."""
        traps = self._plan.traps
        return self._frame([area for _, area in traps], name=[name for name, _ in traps])

    def truth(self) -> gpd.GeoDataFrame:
        """What changed, by `kind`: new_road, removed_road, new_building."""
        changes = {
            "new_road": self._road_frame([road for road in self._plan.roads if road.dates == NEW]),
            "removed_road": self._road_frame([road for road in self._plan.roads if road.dates == OLD]),
            "new_building": self._building_frame(
                [each for each in self._plan.buildings if each.dates == NEW]
            ),
        }
        return pd.concat([frame.assign(kind=kind) for kind, frame in changes.items()], ignore_index=True)

    def _road_frame(self, roads: list[Road]) -> gpd.GeoDataFrame:
        visits = Counter(tuple(point) for road in roads for point in road.points)
        lines, pavings = [], []
        for road in roads:
            junctions = [i for i, point in enumerate(road.points) if visits[tuple(point)] > 1]
            for start, end in pairwise(sorted({0, *junctions, len(road.points) - 1})):
                lines.append(shapely.LineString(road.points[start : end + 1]))
                pavings.append(road.paving)
        tags = {tag: [getattr(paving, tag) for paving in pavings] for tag in ("highway", "lanes", "surface")}
        frame = self._frame(lines, **tags)
        return frame.assign(speed_mph=speeds_mph(frame))

    def _building_frame(self, buildings: list[Building]) -> gpd.GeoDataFrame:
        heights_m = [round(building.height_m, 1) for building in buildings]
        return self._frame([building.footprint for building in buildings], height_m=heights_m)

    def _frame(self, geometries: Sequence[shapely.Geometry], **columns: Any) -> gpd.GeoDataFrame:
        placed = shapely.transform(geometries, lambda points: points * (1, -1) + (_WEST_M, _NORTH_M))
        return gpd.GeoDataFrame(columns, geometry=placed, crs=self.crs)


def generate_town(seed: int, size_m: float = 1536, *, tracts: bool = False) -> Town:
    """The same town for the same seed and size. Seed 0 is the embedded sample: keep it out of training.

    With `tracts` it is nearly all large, close-set houses whose roofs are as dull as their lawns, and has no traps.
    """
    if not MIN_SIZE_M <= size_m <= MAX_SIZE_M:
        raise InputError(f"A town of {size_m} m cannot be generated. Ask for {MIN_SIZE_M} to {MAX_SIZE_M} m.")
    if seed < 0:
        raise InputError(f"The town's seed, {seed}, is negative. Give a whole number from 0 up.")
    return Town(lay_out(seed, size_m, tracts=tracts), seed)


def write_scene(town: Town, folder: StrPath) -> None:
    """Write old.tif, new.tif, roads.geojson (the map at the old date), truth.geojson and traps.geojson."""
    folder = Path(folder)
    for date in BOTH:
        rgb = town.render(date)
        profile = {"width": rgb.shape[1], "height": rgb.shape[0], "count": 3, "dtype": "uint8", "tiled": True}
        place = {"crs": town.crs, "transform": town.transform()}
        jpeg = {"compress": "jpeg", "photometric": "ycbcr", "jpeg_quality": 80}
        with (
            atomic_path(folder / f"{date}.tif") as path,
            rasterio.open(path, "w", **profile, **place, **jpeg) as tif,
        ):
            tif.write(rgb.transpose(2, 0, 1))
            description = f"Generated by mapupdate from seed {town.seed}. Not real imagery."
            tif.update_tags(GENERATED="yes", TIFFTAG_IMAGEDESCRIPTION=description)
    for name, frame in {"roads": town.roads("old"), "truth": town.truth(), "traps": town.traps}.items():
        with atomic_path(folder / f"{name}.geojson") as path:
            frame.to_crs(4326).to_file(path, RFC7946="YES")


def _checked(date: Date) -> Date:
    if date not in BOTH:
        raise InputError(f'The town has no date {date!r}. Ask for "old" or "new".')
    return date
