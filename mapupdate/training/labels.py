"""Images with whatever labels their data set has."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np
from numpy.typing import NDArray
from rasterio.features import rasterize
from scipy import ndimage

from mapupdate.geo.drawing import draw_lines
from mapupdate.geo.lines import Lines
from mapupdate.sources.looks import Look
from mapupdate.training.directions import RoadWalks

UNKNOWN = 128
"""Marks a pixel that the loss leaves out, in every label layer."""

ROAD_WIDTH_M = 7.0
BUILDING_RIM, BUILDING_CORE = 200, 255
_RIM_M = 2.5


@dataclass
class LabelledImage:
    """An RGB image, its road, building and speed layers stacked as (height, width, 3), and its road graph."""

    rgb: NDArray
    gsd_m: float
    layers: NDArray
    walks: RoadWalks | None
    looks: Sequence[Look] = ()
    """Looks whose optics its crops are seen through."""

    @cached_property
    def built_xy(self) -> NDArray:
        """A thin sample of the pixels that are road or building."""
        return np.argwhere((self.layers[::8, ::8, :2] > UNKNOWN).any(axis=2))[:, ::-1] * 8

    @classmethod
    def of(
        cls,
        rgb: NDArray,
        gsd_m: float,
        *,
        lines: Lines | None = None,
        road: NDArray | None = None,
        building: NDArray | None = None,
        speed: NDArray | None = None,
    ) -> "LabelledImage":
        """Gather the layers. One that is left out is unknown everywhere."""
        unknown = np.full(rgb.shape[:2], UNKNOWN, np.uint8)
        layers = np.dstack([unknown if layer is None else layer for layer in (road, building, speed)])
        return cls(rgb, gsd_m, layers, RoadWalks(lines, gsd_m) if lines is not None and len(lines) else None)


def road_layer(shape: tuple[int, ...], lines: Lines, gsd_m: float, *, unsure: Lines | None = None) -> NDArray:
    """Centre lines drawn at the training width, over a wider unknown band along `unsure` lines."""
    layer = np.zeros(shape[:2], np.uint8)
    if unsure is not None:
        draw_lines(layer, unsure, width_px=1.5 * ROAD_WIDTH_M / gsd_m, value=UNKNOWN)
    return draw_lines(layer, lines, width_px=ROAD_WIDTH_M / gsd_m)


def speed_layer(shape: tuple[int, ...], lines: Lines, speeds_mph: NDArray, gsd_m: float) -> NDArray:
    """Each road's speed in mph along it. The faster road wins at a junction; a speed of 0 is unknown."""
    layer = np.full(shape[:2], UNKNOWN, np.uint8)
    for mph in np.unique(speeds_mph[speeds_mph > 0]):
        draw_lines(layer, lines[speeds_mph == mph], width_px=ROAD_WIDTH_M / gsd_m, value=min(round(mph), 70))
    return layer


def building_layer(instances: NDArray, gsd_m: float) -> NDArray:
    """Split each numbered footprint into a rim and a core, so that cores never touch."""
    kernel = np.ones((3, 3), np.uint8)
    numbers = instances.astype(np.float32)
    inner = (instances > 0) & (cv2.dilate(numbers, kernel) == cv2.erode(numbers, kernel))
    depth_m = (cv2.distanceTransform(inner.view(np.uint8), cv2.DIST_L2, cv2.DIST_MASK_5) + 0.5) * gsd_m
    deepest_m = np.zeros(instances.max() + 1, np.float32)
    np.maximum.at(deepest_m, instances.ravel(), depth_m.ravel())
    core = inner & (depth_m >= np.minimum(_RIM_M, deepest_m / 2)[instances])
    return np.select([core, instances > 0], [BUILDING_CORE, BUILDING_RIM], 0).astype(np.uint8)


def building_layer_of_mask(mask: NDArray, gsd_m: float) -> NDArray:
    """The building layer of a 255 / 0 / unknown footprint mask."""
    return np.where(mask == UNKNOWN, mask, building_layer(ndimage.label(mask == 255)[0], gsd_m))


def building_layer_of_polygons(shape: tuple[int, ...], footprints: NDArray, gsd_m: float) -> NDArray:
    """The building layer of footprints in pixel coordinates."""
    numbered = [(footprint, number) for number, footprint in enumerate(footprints, 1)]
    return building_layer(rasterize(numbered, shape[:2], dtype="int32"), gsd_m)
