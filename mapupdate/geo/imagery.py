"""The imagery of one date, from a file or a folder of tiles, as 8-bit RGB on any grid."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

import cv2
import numpy as np
from numpy.typing import NDArray
from pyproj import CRS
from pyproj.exceptions import CRSError, ProjError

from mapupdate.errors import InputError
from mapupdate.files import StrPath, content_hash, digest
from mapupdate.geo.grid import Bounds, Grid, metric_crs
from mapupdate.geo.raster_file import IMAGE_SUFFIXES, RasterFile

COARSEST_GSD_M = 2.5
"""Past this, a street is under four pixels wide and cannot be traced."""

LARGEST_AREA_KM2 = 1_000_000
_BLACK_COLLAR_M, _WHITE_COLLAR_M = 15, 49


def _collar(rgb: NDArray, gsd_m: float) -> NDArray:
    """Wide areas of pure black or white, which mosaics use for no data without saying so."""
    collar = np.zeros(rgb.shape[:2], bool)
    for low, high, width_m in ((0, 2, _BLACK_COLLAR_M), (253, 255, _WHITE_COLLAR_M)):
        flat = cv2.inRange(rgb, (low,) * 3, (high,) * 3)
        width_px = max(3, int(width_m / gsd_m) | 1)
        if cv2.countNonZero(flat) >= width_px**2 // 4:
            seeds = cv2.erode(flat, np.ones((width_px,) * 2, np.uint8))
            reached = flat & cv2.dilate(seeds, np.ones((3 * width_px,) * 2, np.uint8))
            collar |= cv2.dilate(reached, np.ones((3, 3), np.uint8)) > 0
    return collar


@dataclass(frozen=True)
class Imagery:
    """Imagery that is read a window at a time. Make one with `Imagery.open`."""

    path: Path
    files: tuple[RasterFile, ...]
    _bounds_by_crs: dict[str, NDArray] = field(default_factory=dict, compare=False, repr=False)

    @classmethod
    def open(
        cls,
        path: StrPath,
        *,
        gsd_m: float | None = None,
        bands: Sequence[int] | None = None,
        crs: str | None = None,
    ) -> "Imagery":
        """Open an image file, or a folder of tiles, without decoding it.

        `gsd_m` is the pixel size of an image with no georeference, `crs` the CRS of one that has
        coordinates but names none, and `bands` the numbers of red, green and blue, from 1.
        """
        path = Path(path).resolve()
        paths = [path]
        if path.is_dir():
            paths = sorted(p for p in path.glob("[!.]*") if p.suffix.lower() in IMAGE_SUFFIXES)
            if not paths:
                raise InputError(f"{path}: holds no images. Name an image file or a folder of tiles.")
        try:
            crs = crs and CRS(crs).to_string()
        except CRSError as error:
            raise InputError(f"{path}: {crs!r} is not a known CRS. Give one like EPSG:26914.") from error
        stated_bands = tuple(bands) if bands else None
        imagery = cls(
            path, tuple(RasterFile.open(p, gsd_m=gsd_m, bands=stated_bands, crs=crs) for p in paths)
        )
        imagery._check()
        return imagery

    def _check(self) -> None:
        if len(self.files) > 1 and not self.georeferenced:
            raise InputError(
                f"{self.path}: its tiles have no georeference to place them by. Add world files."
            )
        if len({file.is_8_bit for file in self.files}) > 1:
            raise InputError(f"{self.path}: mixes 8-bit tiles with deeper ones. Save them all alike.")
        try:
            gsd_m, area_km2 = self.gsd_m, self.grid().area_km2
        except (ValueError, OverflowError, ProjError) as error:
            raise InputError(
                f"{self.path}: its coordinates are no place on Earth in its CRS. Assign the right CRS."
            ) from error
        if gsd_m > COARSEST_GSD_M:
            raise InputError(
                f"{self.path}: its pixels are {gsd_m:.1f} m wide, too coarse to show roads. "
                f"Use imagery of {COARSEST_GSD_M} m or finer."
            )
        if area_km2 > LARGEST_AREA_KM2:
            raise InputError(
                f"{self.path}: spans {area_km2:,.0f} km², over the limit of {LARGEST_AREA_KM2:,}. Split it up."
            )

    @property
    def georeferenced(self) -> bool:
        """Whether the coordinates are a real place."""
        return all(file.georeferenced for file in self.files)

    @property
    def date(self) -> str | None:
        """The file's `DATE` tag, if it has one."""
        return self.files[0].date

    @cached_property
    def metric_crs(self) -> str:
        """The imagery's own CRS if that is in true metres, else its UTM zone."""
        file = self.files[len(self.files) // 2]
        centre = file.transform @ (file.width / 2, file.height / 2)
        return metric_crs(file.crs, *centre) if self.georeferenced else file.crs

    @cached_property
    def gsd_m(self) -> float:
        """The ground size of a pixel."""
        return self.files[0].pixel_size_in(self.metric_crs)

    @property
    def key(self) -> str:
        """Changes whenever the pixels or their place do, and not when files are renamed."""
        return digest(
            [
                ([content_hash(part) for part in file.parts], file.crs, tuple(file.transform), file.bands)
                for file in self.files
            ]
        )

    def _file_bounds(self, crs: str) -> NDArray:
        if crs not in self._bounds_by_crs:
            self._bounds_by_crs[crs] = np.array([file.bounds_in(crs) for file in self.files])
        return self._bounds_by_crs[crs]

    def bounds_in(self, crs: str) -> Bounds:
        """West, south, east and north."""
        west, south, east, north = self._file_bounds(crs).T
        return west.min(), south.min(), east.max(), north.max()

    def grid(self) -> Grid:
        """The working grid over the whole imagery."""
        return Grid.covering(self.bounds_in(self.metric_crs), self.metric_crs)

    @cached_property
    def _stretch(self) -> tuple[NDArray, NDArray]:
        """The values of each band that become black and white. One pair for all windows, so none shows a seam."""
        files = self.files[:: -(-len(self.files) // 16)]
        values = np.concatenate([file.sample_values(5 if len(files) < 4 else 2) for file in files])
        low, high = np.percentile(values, [0.5, 99.5], axis=0) if len(values) else np.zeros((2, 1))
        slack = np.maximum(high - low, 1e-6) * 0.1  # keeps deep shadow and glare apart from no-data collars
        return (low - slack).astype(np.float32), (high + slack).astype(np.float32)

    def read(self, grid: Grid) -> tuple[NDArray, NDArray]:
        """The (height, width, 3) uint8 pixels on a grid, and the mask of those that hold data."""
        rgb = np.zeros((grid.height, grid.width, 3), np.uint8)
        valid = np.zeros(rgb.shape[:2], bool)
        west, south, east, north = self._file_bounds(grid.crs).T
        left, bottom, right, top = grid.bounds
        for index in np.flatnonzero((west < right) & (east > left) & (south < top) & (north > bottom)):
            if (read := self.files[index].read(grid)) is None:
                continue
            values, has_data = read
            if values.dtype != np.uint8:
                low, high = self._stretch
                stretched = np.clip((values - low) * (255 / (high - low)), 3, 252)
                values = (stretched * values.any(axis=2, keepdims=True)).astype(np.uint8)
            values = cv2.cvtColor(values, cv2.COLOR_GRAY2RGB) if values.shape[2] == 1 else values
            has_data = has_data & ~valid & ~_collar(values, grid.gsd_m)
            cv2.copyTo(values, has_data.view(np.uint8), rgb)
            valid |= has_data
        return rgb, valid
