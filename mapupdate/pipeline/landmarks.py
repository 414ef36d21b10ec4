"""Points that can be recognised on both dates, however the old image is turned, scaled or displaced."""

import cv2
import numpy as np
from numpy.typing import NDArray

from mapupdate.geo.grid import TileIndex
from mapupdate.models.confidences import Confidences

REACH_M = 256
_FEATURES_PER_KM2 = 6000
_DISTINCT_RATIO = 0.85
_TOLERANCE_M = 4
_SPOT_M = 12
_FEWEST_SPOTS = 10
"""Unrelated places share up to five by chance."""


def _features(date: Confidences, window: tuple[int, int, int, int]) -> list[tuple[NDArray, NDArray | None]]:
    """SIFT positions and descriptors in the image, and in its roads and buildings, which ignore the season."""
    grey = cv2.cvtColor(date.imagery.read(date.grid.window(*window))[0], cv2.COLOR_RGB2GRAY)
    views = (
        cv2.createCLAHE(3, (4, 4)).apply(grey),
        np.maximum(date.read("road", *window), date.read("building", *window)),
    )
    sift = cv2.SIFT.create(round(_FEATURES_PER_KM2 * grey.size / 1e6) + 1)
    found = (sift.detectAndCompute(view, None) for view in views)
    return [
        (np.reshape([p.pt for p in points], (-1, 2)) + window[:2], described) for points, described in found
    ]


def landmark_shifts_m(old: Confidences, new: Confidences, index: TileIndex) -> NDArray:
    """How far east and north the old image has each landmark of a tile. Empty if too few tell one story."""
    column, row, width, height = window = new.window_of(index)
    left, top = max(0, column - REACH_M), max(0, row - REACH_M)
    right, bottom = (
        min(new.grid.width, column + width + REACH_M),
        min(new.grid.height, row + height + REACH_M),
    )
    pairs = [
        (new_xy[best.queryIdx], old_xy[best.trainIdx])
        for (new_xy, in_new), (old_xy, in_old) in zip(
            _features(new, window), _features(old, (left, top, right - left, bottom - top)), strict=True
        )
        if in_new is not None and in_old is not None and len(in_old) > 1
        for best, second in cv2.BFMatcher().knnMatch(in_new, in_old, 2)
        if best.distance < _DISTINCT_RATIO * second.distance
    ]
    if len(pairs) >= _FEWEST_SPOTS:
        xy = np.array(pairs, np.float32).swapaxes(0, 1).copy()
        _, agrees = cv2.estimateAffinePartial2D(
            xy[0], xy[1], ransacReprojThreshold=_TOLERANCE_M, maxIters=5000
        )
        xy = xy[:, agrees.ravel() > 0]
        if min(len(np.unique(points // _SPOT_M, axis=0)) for points in xy) >= _FEWEST_SPOTS:
            return (xy[1] - xy[0]) * (1, -1)
    return np.zeros((0, 2))
