"""A painted surface as a sensor sees it: cast shadows, tall things leaning, and the lens."""

import math
from dataclasses import replace

import cv2
import numpy as np

from mapupdate.sources.looks import Look
from mapupdate.sources.town import palette
from mapupdate.sources.town.painting import HEIGHT_STEP_M, PAINT_GSD_M, Surface
from mapupdate.sources.town.plan import Sun, compass

_SKYLIGHT = np.array((0.36, 0.41, 0.5))
_SHADOW_DEPTH_M = 0.5  # keeps the steps of a sloping roof from shading one another


def cast_shadows(surface: Surface, sun: Sun) -> Surface:
    """Darken whatever lies below the sunbeams that graze the heights."""
    drop_per_px = PAINT_GSD_M * math.tan(math.radians(sun.elevation_deg)) / HEIGHT_STEP_M
    beams = surface.heights.copy()
    # Each pass doubles how far the shadows have reached.
    for reach_px in 2 ** np.arange(math.ceil(math.log2(256 / drop_per_px))):
        source, target = _shift(beams.shape, -sun.toward * reach_px)
        drop = int(reach_px * drop_per_px)
        lowered = np.maximum(beams[source], drop) - drop
        np.maximum(beams[target], lowered, out=beams[target])
    shaded = beams - surface.heights > _SHADOW_DEPTH_M / HEIGHT_STEP_M
    shadow = cv2.GaussianBlur(shaded * np.uint8(255), (3, 3), 0.7)
    light = cv2.merge([cv2.convertScaleAbs(shadow, alpha=sky - 1, beta=255) for sky in _SKYLIGHT])
    return replace(surface, rgb=cv2.multiply(surface.rgb, light, scale=1 / 255))


def lean(surface: Surface, sun: Sun, look: Look) -> np.ndarray:
    """Move each level of the heights away from the sensor, lowest first. The ground stays where it is."""
    direction = compass(look.azimuth_deg)
    # The sensor sees the sides that face it, and those are unlit when it faces the sun.
    sunlit = np.clip(0.5 - 0.7 * direction @ sun.toward, 0, 1)
    light = _SKYLIGHT + (1 - _SKYLIGHT) * sunlit
    sides = cv2.transform(surface.rgb, np.diag(0.2 + 0.8 * light))
    roofs = surface.roofs > 0
    sides[roofs] = 0.5 * (sides[roofs] + palette.WALL * light)
    level_step = PAINT_GSD_M / math.tan(math.radians(look.incidence_deg)) / HEIGHT_STEP_M
    view = surface.rgb.copy()
    for reach_px in range(round(surface.heights.max() / level_step) + 1):
        source, target = _shift(view.shape, direction * reach_px)
        # Sides start a level late, or the steps of a sloping roof would show as stripes.
        low, high = (max(math.ceil((reach_px + lag) * level_step), 1) for lag in (-0.5, 1.5))
        heights = surface.heights[source]
        cv2.copyTo(surface.rgb[source], (heights >= low).view(np.uint8), view[target])
        cv2.copyTo(sides[source], (heights >= high).view(np.uint8), view[target])
    return view


def expose(rgb: np.ndarray, gsd_m: float, size_px: int, rng: np.random.Generator) -> np.ndarray:
    """Resample to `gsd_m` through a slightly soft lens, with the day's own colour cast and haze."""
    zoom = PAINT_GSD_M / gsd_m
    rgb = cv2.GaussianBlur(rgb, (5, 5), rng.uniform(0.5, 0.75))
    # The margin fills the last pixel where the town is not a whole number of them.
    margin_px = math.ceil(1 / zoom)
    rgb = cv2.copyMakeBorder(rgb, 0, margin_px, 0, margin_px, cv2.BORDER_REPLICATE)
    rgb = cv2.resize(
        rgb, None, fx=zoom, fy=zoom, interpolation=cv2.INTER_AREA if zoom < 1 else cv2.INTER_LINEAR
    )
    haze = rng.uniform(0.02, 0.1)
    gains = (1 - haze) * rng.uniform(0.95, 1.08) * rng.normal(1, 0.015, 3)
    return cv2.transform(
        rgb[:size_px, :size_px], np.column_stack([np.diag(gains), haze * np.array((140, 146, 156))])
    )


def _shift(shape: tuple[int, ...], offset_px: np.ndarray) -> tuple[tuple[slice, ...], tuple[slice, ...]]:
    """The windows to copy from and to, in order to move an image by (east, south)."""
    moves = list(zip(shape, (round(offset_px[1]), round(offset_px[0])), strict=False))
    source, target = (
        tuple(slice(max(sign * move, 0), size + min(sign * move, 0)) for size, move in moves)
        for sign in (-1, 1)
    )
    return source, target
