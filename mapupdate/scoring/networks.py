"""The two sides of an APLS comparison, from vector files or road masks."""

from pathlib import Path

import geopandas as gpd

from mapupdate.errors import InputError
from mapupdate.extraction.skeleton import thin_mask
from mapupdate.files import StrPath
from mapupdate.geo.drawing import apply_affine
from mapupdate.geo.grid import metric_crs
from mapupdate.geo.raster_file import IMAGE_SUFFIXES, RasterFile
from mapupdate.geo.vector_readers import IMAGE_METRES
from mapupdate.geo.vectors import read_vectors

LARGEST_MASK_MPX = 1000
_SHORTEST_SPUR_M = 6.0
_MASK_THRESHOLD = 0.505
"""Just over half the brightest value, so that 128 for "no data" in a mask of 255s is no road."""


def _read_mask(path: Path, gsd_m: float | None) -> gpd.GeoDataFrame:
    file = RasterFile.open(path, gsd_m=gsd_m, bands=None, crs=None)
    if file.width * file.height > LARGEST_MASK_MPX * 1e6:
        raise InputError(
            f"{path}: has over {LARGEST_MASK_MPX} million pixels, the limit for a mask. Split it up."
        )
    values = file.read_whole().max(axis=2)
    pixel_m = (
        file.pixel_size_in(metric_crs(file.crs, *file.transform @ (0, 0)))
        if file.georeferenced
        else file.transform.a
    )
    lines = thin_mask(values > _MASK_THRESHOLD * values.max(), min_spur_px=_SHORTEST_SPUR_M / pixel_m)
    return gpd.GeoDataFrame(
        geometry=apply_affine(lines, file.transform), crs=file.crs if file.georeferenced else None
    )


def _read_lines(path: Path) -> gpd.GeoDataFrame:
    lines = read_vectors(path, crs=IMAGE_METRES)
    return lines.set_crs(None, allow_override=True) if lines.crs.is_engineering else lines


def read_networks(
    truth: StrPath, proposal: StrPath, *, gsd_m: float | None = None
) -> tuple[gpd.GeoDataFrame, gpd.GeoDataFrame]:
    """Both networks, ready for `apls`. `gsd_m` is the pixel size of masks with no georeference."""
    first, second = (
        _read_mask(path, gsd_m) if path.suffix.lower() in IMAGE_SUFFIXES else _read_lines(path)
        for path in map(Path, (truth, proposal))
    )
    if (first.crs is None) != (second.crs is None) and not (first.empty or second.empty):
        loose, placed = (truth, proposal) if first.crs is None else (proposal, truth)
        raise InputError(
            f"{loose}: has no georeference, but {placed} has. Give it one, such as a world file and a .prj."
        )
    return first, second
