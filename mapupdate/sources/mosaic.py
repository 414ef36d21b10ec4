"""Remote imagery written into one local GeoTIFF, a block at a time."""

from collections.abc import Callable
from pathlib import Path

import numpy as np
import rasterio
from affine import Affine
from numpy.typing import NDArray
from rasterio.errors import RasterioError
from rasterio.warp import Resampling, reproject
from rasterio.windows import Window

from mapupdate.errors import InputError
from mapupdate.geo.grid import Grid
from mapupdate.progress import Progress

_BLOCK_PX = 1024
_LEAST_COVER = 0.01

BlockReader = Callable[[Grid], NDArray | None]
"""Gives the (3, height, width) pixels on a grid, with 0 for no data, or None if it has none there."""


def warp(pixels: NDArray, transform: Affine, crs: object, grid: Grid) -> NDArray:
    """(bands, height, width) pixels on a grid. Black is no data, in both."""
    has_data = pixels.any(axis=0)
    # Otherwise GDAL would take a deep shadow's one zero band for a hole.
    pixels = np.where(has_data & (pixels == 0), 1, pixels) if pixels.dtype.kind == "u" else pixels
    warped = np.zeros((len(pixels), grid.height, grid.width), pixels.dtype)
    reproject(
        pixels,
        warped,
        src_transform=transform,
        src_crs=crs,
        src_nodata=0,
        dst_transform=grid.transform,
        dst_crs=grid.crs,
        dst_nodata=0,
        resampling=Resampling.cubic,
    )
    return warped


def write_mosaic(
    path: Path, grid: Grid, read: BlockReader, *, name: str, tags: dict[str, str], progress: Progress
) -> None:
    """Write what `read` gives over a grid. `name` names the imagery in progress and errors."""
    blocks, covered_px, image = list(grid.tiles(_BLOCK_PX)), 0, None
    layout = {"tiled": True, "compress": "deflate", "zlevel": 1, "predictor": 2, "bigtiff": "if_safer"}
    try:
        for done, (column, row) in enumerate(blocks):
            progress(f"Downloading {name}", done, len(blocks))
            left, top = column * _BLOCK_PX, row * _BLOCK_PX
            window = left, top, min(_BLOCK_PX, grid.width - left), min(_BLOCK_PX, grid.height - top)
            if (pixels := read(grid.window(*window))) is None:
                continue
            image = image or rasterio.open(
                path,
                "w",
                "GTiff",
                grid.width,
                grid.height,
                3,
                grid.crs,
                grid.transform,
                pixels.dtype,
                0,
                **layout,
            )
            image.write(pixels, window=Window(*window))
            covered_px += int(pixels.any(axis=0).sum())
        if image is None or covered_px < _LEAST_COVER * grid.width * grid.height:
            raise InputError(f"{name}: has no imagery of this area. Check the place, or try another source.")
        image.update_tags(**tags)
        image.close()
        with rasterio.open(path) as written:  # GDAL reports a full disk at closing only in its log
            written.checksum(1)
    except RasterioError as error:
        raise InputError(
            f"{name}: cannot be written to the cache. Free some space or set MAPUPDATE_CACHE."
        ) from error
    finally:
        if image is not None:
            image.close()
    progress(f"Downloading {name}", len(blocks), len(blocks))
