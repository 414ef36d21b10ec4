"""A plan as pixels: the ground, then roofs and crowns with their heights."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import lru_cache

import cv2
import numpy as np

from mapupdate.sources.town.plan import BOTH, Date, Layer, Mark, Plan, Sun, ring

PAINT_GSD_M = 0.5
HEIGHT_STEP_M = 0.1
_SUBPIXEL_BITS = 4
_CROWN_SHAPES = 12
_ROOF_RISE_M = 2.2


@dataclass(frozen=True)
class Surface:
    """The town from straight above, before shadows are cast. Heights count in HEIGHT_STEP_M."""

    rgb: np.ndarray
    heights: np.ndarray
    roofs: np.ndarray


def paint(plan: Plan, date: Date, seed: int) -> Surface:
    size_px = math.ceil(plan.size_m / PAINT_GSD_M)
    lasting = np.random.default_rng([seed, len(BOTH)])
    passing = np.random.default_rng([seed, BOTH.index(date)])
    marks = sorted((mark for mark in plan.marks if date in mark.dates), key=lambda mark: mark.layer)
    rgb = _paint_land(plan, date, size_px, lasting, passing)
    scratches = _draw(np.zeros_like(rgb), (mark for mark in marks if mark.layer == Layer.SOIL))
    rgb = cv2.subtract(rgb, scratches)
    _draw(rgb, (mark for mark in marks if Layer.SOIL < mark.layer < Layer.ROOF))
    heights, roofs = _paint_buildings(rgb, plan, date)
    _draw(rgb, (mark for mark in marks if mark.layer == Layer.ROOF))
    _paint_trees(rgb, heights, roofs, plan, date)
    weathering = _noise(passing, size_px, {60: 0.02, 12: 0.018, 3: 0.018, 1: 0.022})
    return Surface(_scaled(rgb, weathering + 1), heights, roofs)


def _scaled(rgb: np.ndarray, gain: np.ndarray) -> np.ndarray:
    """An image times a gain for each pixel, of at most 2."""
    return cv2.multiply(rgb, cv2.merge([cv2.convertScaleAbs(gain, alpha=128)] * 3), scale=1 / 128)


def _paint_land(
    plan: Plan, date: Date, size_px: int, lasting: np.random.Generator, passing: np.random.Generator
) -> np.ndarray:
    """Soil and plants. They have no sharp edges, so they are mixed at half the resolution."""
    half_px = math.ceil(size_px / 2)
    dark, light = np.zeros((2, half_px, half_px, 3), np.uint8)
    for cover in plan.covers:
        if cover.date == date:
            for image, colour in zip((dark, light), cover.colours, strict=True):
                cv2.fillPoly(image, _pixels([cover.points / 2]), colour.tolist(), shift=_SUBPIXEL_BITS)
    mix = _noise(lasting, half_px, {110: 0.17, 36: 0.15, 12: 0.13, 4: 0.1})
    mix += _noise(passing, half_px, {50: 0.1, 6: 0.09, 2: 0.11})
    mix = np.clip(mix + 0.5, 0, 1)
    land = cv2.blendLinear(light, dark, mix, 1 - mix)
    steps = np.arange(half_px, dtype=np.float32)
    columns, rows = (axis + _noise(lasting, half_px, {9: 0.5, 2: 0.35}) for axis in (steps, steps[:, None]))
    land = cv2.remap(land, columns, rows, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
    land = cv2.resize(land, None, fx=2, fy=2)[:size_px, :size_px]
    return _scaled(land, 1 + _noise(passing, size_px, {5: 0.025, 2: 0.04}))


def _paint_buildings(rgb: np.ndarray, plan: Plan, date: Date) -> tuple[np.ndarray, np.ndarray]:
    """Paint the roofs; return their heights and their mask."""
    heights, roofs = np.zeros((2, *rgb.shape[:2]), np.uint8)
    sun = plan.suns[date]
    for building in plan.buildings:
        if date not in building.dates:
            continue
        corners = ring(building.footprint) / PAINT_GSD_M
        left, top = np.maximum(corners.min(axis=0).astype(int) - 2, 0)
        right, bottom = corners.max(axis=0).astype(int) + 3
        window = np.s_[top:bottom, left:right]
        rows, columns = heights[window].shape
        # Drawn three times finer, for smooth edges and straight ridges.
        parts = building.wings or [ring(building.footprint)]
        fine = np.zeros((len(parts), rows * 3, columns * 3), np.uint8)
        for mask, part in zip(fine, parts, strict=True):
            cv2.fillPoly(
                mask, _pixels([(part - np.multiply((left, top), PAINT_GSD_M)) * 3]), 1, shift=_SUBPIXEL_BITS
            )
        opacity = cv2.resize(
            fine.max(axis=0).astype(np.float32), (columns, rows), interpolation=cv2.INTER_AREA
        )
        light, drop_m = np.ones_like(opacity), np.zeros_like(opacity)
        if building.hipped:
            # A hip roof rises with the distance from its eaves.
            rise = np.max(
                [cv2.distanceTransform(mask, cv2.DIST_L2, cv2.DIST_MASK_PRECISE) for mask in fine], axis=0
            )
            rise = cv2.resize(rise / 3, (columns, rows), interpolation=cv2.INTER_AREA)
            light += np.clip(building.facet_contrast * _sunward_tilt(rise, sun), -0.65, 0.45)
            drop_m = _ROOF_RISE_M * (1 - rise / rise.max())
        roof = light[..., None] * building.roof
        rgb[window] = np.clip(rgb[window] + opacity[..., None] * (roof - rgb[window]), 0, 255)
        inside = opacity > 0.5
        heights[window][inside] = (building.height_m - drop_m[inside]) / HEIGHT_STEP_M
        roofs[window][inside] = 255
    return heights, roofs


def _paint_trees(rgb: np.ndarray, heights: np.ndarray, roofs: np.ndarray, plan: Plan, date: Date) -> None:
    season = np.array((1.14, 0.97, 1.02) if date == plan.dry_date else (1, 1, 1))
    for index, tree in enumerate(plan.trees):
        if date not in tree.dates:
            continue
        radius_px = max(round(tree.radius_m / PAINT_GSD_M), 2)
        dome, light = _crown(index % _CROWN_SHAPES, radius_px, plan.suns[date])
        left, top = (tree.centre / PAINT_GSD_M).astype(int) - radius_px
        window = np.s_[max(top, 0) : top + len(dome), max(left, 0) : left + len(dome)]
        rows, columns = heights[window].shape
        part = np.s_[max(-top, 0) : max(-top, 0) + rows, max(-left, 0) : max(-left, 0) + columns]
        crown = (dome[part] * (tree.height_m / HEIGHT_STEP_M)).astype(np.uint8)
        above = crown > heights[window]
        heights[window][above] = crown[above]
        roofs[window][above] = 0
        rgb[window][above] = light[part][above][:, None] * (tree.colour * season)


def _crown_shape(shape: int, radius_px: int) -> np.ndarray:
    """A lumpy dome of height 1, made of overlapping boughs."""
    rng = np.random.default_rng(shape)
    x, y = np.meshgrid(*[np.linspace(-1, 1, 2 * radius_px + 1)] * 2)
    dome = np.zeros_like(x)
    for reach, angle, size in rng.uniform((0, 0, 0.25), (1, math.tau, 0.45), (26, 3)):
        out = 0.72 * math.sqrt(reach)
        room = size**2 - (x - out * math.cos(angle)) ** 2 - (y - out * math.sin(angle)) ** 2
        dome = np.maximum(dome, (room > 0) * (0.8 - 0.5 * out**2 + 0.6 * np.sqrt(np.maximum(room, 0))))
    return (dome / dome.max()).astype(np.float32)


@lru_cache(maxsize=512)
def _crown(shape: int, radius_px: int, sun: Sun) -> tuple[np.ndarray, np.ndarray]:
    """A crown's heights, and how brightly each of its pixels is lit."""
    dome = _crown_shape(shape, radius_px)
    tilt = _sunward_tilt(np.maximum(dome, 0.55) * radius_px * 1.6, sun)
    leaves = np.random.default_rng(shape).normal(0, 0.1, dome.shape)
    return dome, np.clip(1.03 + 0.36 * tilt + leaves, 0.55, 1.6)


def _sunward_tilt(heights_px: np.ndarray, sun: Sun) -> np.ndarray:
    """How steeply a surface faces the sun, counting for more when the sun is low."""
    south, east = np.gradient(heights_px)
    return -(east * sun.toward[0] + south * sun.toward[1]) * math.cos(math.radians(sun.elevation_deg))


def _draw(image: np.ndarray, marks: Iterable[Mark]) -> np.ndarray:
    for mark in marks:
        paths, colour = _pixels(mark.paths), mark.colour.tolist()
        if mark.width_m:
            thickness = round(mark.width_m / PAINT_GSD_M)
            cv2.polylines(image, paths, False, colour, thickness, cv2.LINE_AA, _SUBPIXEL_BITS)
        else:
            cv2.fillPoly(image, paths, colour, cv2.LINE_AA, _SUBPIXEL_BITS)
    return image


def _pixels(paths: Sequence[np.ndarray]) -> list[np.ndarray]:
    """OpenCV's fixed-point coordinates, which put pixel centres on whole numbers."""
    return [((path / PAINT_GSD_M - 0.5) * 2**_SUBPIXEL_BITS).round().astype(np.int32) for path in paths]


def _noise(rng: np.random.Generator, size_px: int, spread_by_scale_px: dict[int, float]) -> np.ndarray:
    """Smooth noise at several scales, coarsest first, each added on a grid no finer than it needs."""
    total: np.ndarray = np.zeros((1, 1), np.float32)
    for scale_px, spread in spread_by_scale_px.items():
        cells = math.ceil(size_px / scale_px)
        total = cv2.resize(total, (cells, cells), interpolation=cv2.INTER_CUBIC)
        total += (rng.random((cells, cells), np.float32) - 0.5) * (spread * math.sqrt(12))
    return cv2.resize(total, (size_px, size_px))
