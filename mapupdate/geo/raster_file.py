"""One image file: where it lies, which of its bands are colour, and its pixels on any grid."""

import threading
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

import cv2
import numpy as np
import rasterio
from affine import Affine
from numpy.typing import NDArray
from pyproj import Transformer
from rasterio.enums import ColorInterp, MaskFlags
from rasterio.errors import CRSError, NotGeoreferencedWarning, RasterioError
from rasterio.io import DatasetReader
from rasterio.windows import Window

from mapupdate.errors import InputError
from mapupdate.geo.grid import LOCAL_CRS, Bounds, Grid

IMAGE_SUFFIXES = (".tif", ".tiff", ".jp2", ".png", ".jpg", ".jpeg", ".webp", ".img")
_DRIVERS = ["GTiff", "JP2OpenJPEG", "PNG", "JPEG", "WEBP", "HFA"]
_GDAL_OPTIONS = {
    "GDAL_CACHEMAX": 384 * 2**20,
    # GDAL's shortcut for whole PNGs returns blank rows for a truncated file instead of an error.
    "GDAL_PNG_WHOLE_IMAGE_OPTIM": "NO",
    "GDAL_ERROR_ON_LIBJPEG_WARNING": "TRUE",
}
_WORLDVIEW_RGB = (5, 3, 2)
_per_thread = threading.local()

warnings.filterwarnings("ignore", category=NotGeoreferencedWarning, module="rasterio|mapupdate")


def _open(path: Path, _modified_ns: int) -> DatasetReader:
    # A VRT can point at any file or address, so only a file that says it is one may be one.
    return DatasetReader(path, driver=["VRT"] if path.suffix.lower() == ".vrt" else _DRIVERS)


@contextmanager
def _dataset(path: Path) -> Iterator[DatasetReader]:
    """An open file. Each thread keeps its own, since GDAL's are not thread-safe and cache decoded blocks."""
    if not hasattr(_per_thread, "open"):
        _per_thread.open = lru_cache(maxsize=16)(_open)
    try:
        with rasterio.Env(**_GDAL_OPTIONS):
            yield _per_thread.open(path, path.stat().st_mtime_ns)
    except FileNotFoundError as error:
        raise InputError(f"{path}: no such file. Check the path.") from error
    except (RasterioError, CRSError) as error:
        raise InputError(
            f"{path}: is damaged, cut short or not an image. "
            "Copy it again, or save it as GeoTIFF, JPEG 2000, PNG or JPEG."
        ) from error


@lru_cache(maxsize=64)
def transformer(source_crs: str, target_crs: str) -> Callable[..., tuple]:
    """A function from x and y in one CRS to x and y in another."""
    if source_crs == target_crs:
        return lambda x, y: (x, y)
    return Transformer.from_crs(source_crs, target_crs, always_xy=True).transform


def _sample_windows(width: int, height: int, per_side: int) -> list[Window]:
    columns, rows = (
        sorted({int(start) for start in np.linspace(0, max(0, extent - 256), per_side)})
        for extent in (width, height)
    )
    return [Window(x, y, min(256, width), min(256, height)) for y in rows for x in columns]


def _colour_bands(dataset: DatasetReader, stated: tuple[int, ...] | None) -> tuple[int, ...]:
    if stated:
        if len(stated) not in (1, 3) or not all(1 <= band <= dataset.count for band in stated):
            raise InputError(
                f"{dataset.name}: has {dataset.count} band(s), so {stated} cannot be its red, green and blue. "
                "Give three band numbers, or one, counting from 1."
            )
        return stated
    colours = [ColorInterp.red, ColorInterp.green, ColorInterp.blue]
    names = [(name or "").lower() for name in dataset.descriptions]
    if all(colour.name in names for colour in colours):
        return tuple(names.index(colour.name) + 1 for colour in colours)
    if all(colour in dataset.colorinterp for colour in colours):
        return tuple(dataset.colorinterp.index(colour) + 1 for colour in colours)
    return _WORLDVIEW_RGB if dataset.count == 8 else (1, 2, 3) if dataset.count >= 3 else (1,)


def _alpha_band(dataset: DatasetReader, colour_bands: tuple[int, ...]) -> int | None:
    """The last band if it is transparency. Its values decide, since NAIP tags infrared as alpha."""
    if dataset.count not in (2, 4) or dataset.count in colour_bands:
        return None
    windows = _sample_windows(dataset.width, dataset.height, 3)
    values = np.concatenate([dataset.read(dataset.count, window=window).ravel() for window in windows])
    tagged = dataset.colorinterp[-1] == ColorInterp.alpha
    two_valued = ((values == 0) | (values == values.max())).mean() > 0.9
    return dataset.count if two_valued and (tagged or values.max() > 0) else None


def _placement(dataset: DatasetReader, gsd_m: float | None, crs: str | None) -> tuple[str | None, Affine]:
    if not dataset.transform.is_identity and (dataset.crs or crs):
        return dataset.crs.to_string() if dataset.crs else crs, dataset.transform
    if gsd_m is not None:
        if not 0 < gsd_m < np.inf:
            raise InputError(f"{dataset.name}: a pixel cannot be {gsd_m} m wide. Give a size above zero.")
        return None, Affine.scale(gsd_m, -gsd_m)
    if dataset.transform.is_identity:
        raise InputError(
            f"{dataset.name}: has no georeference. Add a world file, or give the pixel size in metres (--gsd)."
        )
    raise InputError(
        f"{dataset.name}: has coordinates but no CRS. Name the CRS (--crs EPSG:...), or put a .prj file beside it."
    )


def _sidecar_crs(path: Path) -> str | None:
    """GDAL reads world files but not the .prj that GIS programs save with them."""
    sidecar = path.with_suffix(".prj")
    return (
        rasterio.CRS.from_wkt(sidecar.read_text(errors="replace")).to_string() if sidecar.exists() else None
    )


@dataclass(frozen=True)
class RasterFile:
    """What is needed to read a file. It holds no open handle, so it can go to other processes."""

    path: Path
    parts: tuple[Path, ...]
    crs: str
    georeferenced: bool
    transform: Affine
    width: int
    height: int
    bands: tuple[int, ...]
    alpha_band: int | None
    is_8_bit: bool
    date: str | None

    @classmethod
    def open(
        cls, path: Path, *, gsd_m: float | None, bands: tuple[int, ...] | None, crs: str | None
    ) -> "RasterFile":
        """Read a file's header. `gsd_m` and `crs` count only where the file itself does not say."""
        with _dataset(path) as dataset:
            if dataset.tags(ns="OVERVIEWS"):  # GDAL would open whatever path or address it holds
                raise InputError(
                    f"{path}: names another file as its overviews. Save it again without that tag."
                )
            own_crs, transform = _placement(dataset, gsd_m, _sidecar_crs(path) or crs)
            bands = _colour_bands(dataset, bands)
            return cls(
                path=path,
                parts=tuple(part for part in map(Path, dataset.files) if part.is_file()),
                crs=own_crs or LOCAL_CRS,
                georeferenced=own_crs is not None,
                transform=transform,
                width=dataset.width,
                height=dataset.height,
                bands=bands,
                alpha_band=_alpha_band(dataset, bands),
                is_8_bit=dataset.dtypes[0] == "uint8",
                date=dataset.tags().get("DATE"),
            )

    def bounds_in(self, crs: str) -> Bounds:
        """The box around the file in another CRS."""
        columns, rows = np.meshgrid(np.linspace(0, self.width, 5), np.linspace(0, self.height, 5))
        x, y = transformer(self.crs, crs)(*(self.transform @ (columns.ravel(), rows.ravel())))
        return x.min(), y.min(), x.max(), y.max()

    def pixel_size_in(self, crs: str) -> float:
        """The longer side of the central pixel, in the units of another CRS."""
        columns, rows = self.width / 2 + np.array([0, 1, 0]), self.height / 2 + np.array([0, 0, 1])
        x, y = transformer(self.crs, crs)(*(self.transform @ (columns, rows)))
        return float(np.hypot(x[1:] - x[0], y[1:] - y[0]).max())

    def sample_values(self, per_side: int) -> NDArray:
        """The (n, bands) values of pixels with data, from windows spread over the file."""
        with _dataset(self.path) as dataset:
            windows = _sample_windows(self.width, self.height, per_side)
            reads = [self._read_window(dataset, window, 1) for window in windows]
        return np.concatenate([values[valid & values.any(axis=2)][::7] for values, valid in reads])

    def read_whole(self) -> NDArray:
        """All (height, width, bands) values as they are stored, and zero where there is no data."""
        with _dataset(self.path) as dataset:
            values, valid = self._read_window(dataset, Window(0, 0, self.width, self.height), 1)
        return values * valid[..., None]

    def _read_window(self, dataset: DatasetReader, window: Window, shrink: int) -> tuple[NDArray, NDArray]:
        shape = window.height // shrink, window.width // shrink
        if dataset.colorinterp[0] == ColorInterp.palette:
            palette = np.zeros((256, 4), np.uint8)
            palette[list(dataset.colormap(1))] = list(dataset.colormap(1).values())
            rgba = cv2.resize(
                palette[dataset.read(1, window=window)], shape[::-1], interpolation=cv2.INTER_AREA
            )
            return np.ascontiguousarray(rgba[..., :3]), rgba[..., 3] > 127
        # GDAL's averaging drops pixels by a mislabelled alpha band, so it shrinks only what is far too fine.
        coarse = shrink > 4
        planes = dataset.read(self.bands, window=window, out_shape=shape if coarse else None)
        values = cv2.merge(list(planes if self.is_8_bit else planes.astype(np.float32)))
        values = values.reshape(*planes.shape[1:], -1)
        valid = np.ones(planes.shape[1:], bool)
        if self.alpha_band:
            valid &= dataset.read(self.alpha_band, window=window, out_shape=valid.shape) > 0
        elif dataset.mask_flag_enums[0] == [MaskFlags.per_dataset]:
            valid &= dataset.read_masks(1, window=window, out_shape=valid.shape) > 0
        if dataset.nodata is not None:
            valid &= (planes != dataset.nodata).any(axis=0)
        if not self.is_8_bit:
            valid &= np.isfinite(planes).all(axis=0)
            values[~valid] = 0
        if valid.shape != shape:
            values = cv2.resize(values, shape[::-1], interpolation=cv2.INTER_AREA).reshape(*shape, -1)
            valid = cv2.resize(valid.view(np.uint8), shape[::-1], interpolation=cv2.INTER_AREA).view(bool)
        return values, valid

    def _pixel_map(self, grid: Grid) -> Affine:
        """From the grid's pixels to the file's. Over a few kilometres any reprojection is affine."""
        corners = np.array([[0, 0], [grid.width, 0], [0, grid.height], [grid.width, grid.height]], float)
        in_file = ~self.transform @ transformer(grid.crs, self.crs)(*(grid.transform @ tuple(corners.T)))
        fit = np.linalg.lstsq(np.column_stack([corners, np.ones(4)]), np.column_stack(in_file))[0]
        return Affine(*fit.T.ravel().round(9))

    def read(self, grid: Grid) -> tuple[NDArray, NDArray] | None:
        """Values (height, width, bands) and the has-data mask on a grid, or None if the file lies elsewhere."""
        to_file = self._pixel_map(grid)
        steps = np.hypot(to_file.a, to_file.b), np.hypot(to_file.d, to_file.e)
        shrink = max(1, min(int(min(steps) + 0.01), self.width, self.height))
        columns, rows = to_file @ (np.array([0, grid.width] * 2), np.repeat([0, grid.height], 2))
        # Cutting on multiples of `shrink` gives a pixel the same value in every window.
        left, top = (max(0, (int(v.min()) // shrink - 2) * shrink) for v in (columns, rows))
        right, bottom = (
            min(size // shrink, int(v.max()) // shrink + 3) * shrink
            for v, size in ((columns, self.width), (rows, self.height))
        )
        if right <= left or bottom <= top:
            return None
        with _dataset(self.path) as dataset:
            values, valid = self._read_window(dataset, Window(left, top, right - left, bottom - top), shrink)

        shrunk = Affine.scale(1 / shrink)
        to_values = Affine.translation(-0.5, -0.5) @ shrunk @ Affine.translation(-left, -top) @ to_file
        matrix = np.array(to_values @ Affine.translation(0.5, 0.5))[:6].reshape(2, 3)
        sigma_x, sigma_y = (0.35 * np.sqrt(max((step / shrink) ** 2 - 1, 1e-4)) for step in steps)
        if max(sigma_x, sigma_y) > 0.3:  # against aliasing
            values = cv2.GaussianBlur(values, (0, 0), sigma_x, sigmaY=sigma_y)
        size, inverse = (grid.width, grid.height), cv2.WARP_INVERSE_MAP
        on_whole_pixels = np.allclose(matrix, matrix.round(), atol=1e-6, rtol=0)
        kernel = cv2.INTER_NEAREST if on_whole_pixels else cv2.INTER_CUBIC
        values = cv2.warpAffine(values, matrix, size, None, kernel | inverse, cv2.BORDER_REPLICATE)
        valid = cv2.warpAffine(valid.view(np.uint8), matrix, size, None, cv2.INTER_NEAREST | inverse)
        return values.reshape(grid.height, grid.width, -1), valid.view(bool)
