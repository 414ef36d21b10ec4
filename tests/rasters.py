"""Reading and writing test images."""

import numpy as np
import rasterio
from rasterio.warp import Resampling, calculate_default_transform, reproject


def read(path):
    with rasterio.open(path) as file:
        return file.read(), {"crs": file.crs, "transform": file.transform}


def write(path, bands, driver="GTiff", **profile):
    count, height, width = bands.shape
    with rasterio.open(path, "w", driver, width, height, count, dtype=bands.dtype, **profile) as file:
        file.write(bands)
    return path


def warped(bands, place, crs, resolution=None):
    _, height, width = bands.shape
    bounds = rasterio.transform.array_bounds(height, width, place["transform"])
    transform, width, height = calculate_default_transform(
        place["crs"], crs, width, height, *bounds, resolution=resolution
    )
    out = np.zeros((len(bands), height, width), bands.dtype)
    reproject(
        bands,
        out,
        place["transform"],
        src_crs=place["crs"],
        dst_transform=transform,
        dst_crs=crs,
        resampling=Resampling.cubic,
    )
    return out, {"crs": crs, "transform": transform}
