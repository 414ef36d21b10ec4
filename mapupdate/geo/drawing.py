"""Geometries in pixel coordinates, drawn into masks."""

import cv2
import numpy as np
import shapely
from affine import Affine
from numpy.typing import ArrayLike, NDArray

_SUBPIXEL_BITS = 4


def apply_affine(geometries: NDArray, transform: Affine) -> NDArray:
    """The geometries with an affine transform applied to every vertex."""
    matrix = np.array(transform).reshape(3, 3)
    return shapely.transform(geometries, lambda xy: xy @ matrix[:2, :2].T + matrix[:2, 2])


def draw_lines(mask: NDArray, lines: ArrayLike, *, width_px: float, value: int = 255) -> NDArray:
    """Draw lines into a uint8 mask, in place, and return it."""
    xy, owner = shapely.get_coordinates(lines, return_index=True)
    if len(xy):
        # OpenCV puts whole numbers at pixel centres; we put them at pixel corners, as GDAL does.
        fixed_point = np.round((xy - 0.5) * 2**_SUBPIXEL_BITS).astype(np.int32)
        paths = np.split(fixed_point, np.flatnonzero(np.diff(owner)) + 1)
        cv2.polylines(mask, paths, False, value, max(1, round(width_px) - 1), shift=_SUBPIXEL_BITS)
    return mask


def grow(mask: NDArray, radius_px: int) -> NDArray:
    """A boolean mask widened by a disc."""
    outside = cv2.distanceTransform((mask == 0).view(np.uint8), cv2.DIST_L2, cv2.DIST_MASK_3)
    return outside <= radius_px
