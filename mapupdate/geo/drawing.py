"""Geometries in pixel coordinates, drawn into masks."""

from collections.abc import Iterable

import cv2
import numpy as np
import shapely
from affine import Affine
from numpy.typing import NDArray

_SUBPIXEL_BITS = 4


def apply_affine(geometries: NDArray, transform: Affine) -> NDArray:
    """The geometries with an affine transform applied to every vertex."""
    matrix = np.array(transform).reshape(3, 3)
    return shapely.transform(geometries, lambda xy: xy @ matrix[:2, :2].T + matrix[:2, 2])


def _fixed_point(geometry: shapely.Geometry) -> NDArray:
    # OpenCV puts whole numbers at pixel centres; we put them at pixel corners, as GDAL does.
    return np.round((shapely.get_coordinates(geometry) - 0.5) * 2**_SUBPIXEL_BITS).astype(np.int32)


def draw_lines(mask: NDArray, lines: Iterable, *, width_px: float, value: int = 255) -> NDArray:
    """Draw lines into a uint8 mask, in place, and return it."""
    thickness = max(1, round(width_px) - 1)
    cv2.polylines(mask, [_fixed_point(line) for line in lines], False, value, thickness, shift=_SUBPIXEL_BITS)
    return mask


def grow(mask: NDArray, radius_px: int) -> NDArray:
    """A boolean mask widened by a disc."""
    outside = cv2.distanceTransform((mask == 0).view(np.uint8), cv2.DIST_L2, cv2.DIST_MASK_3)
    return outside <= radius_px
