"""Random changes of view, light and sensor, so that the networks hold up on imagery unlike their own."""

import cv2
import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

_LUMA = np.array([0.3, 0.55, 0.15], np.float32)


def random_view(rng: Generator, centre_xy: NDArray, size_px: int, source_px_per_px: float) -> NDArray:
    """A 2x3 map from a crop's pixel indices to its source's, at any rotation and perhaps mirrored."""
    angle = rng.uniform(0, 2 * np.pi)
    rotation = np.array([[np.cos(angle), -np.sin(angle)], [np.sin(angle), np.cos(angle)]])
    linear = rotation * [rng.choice([-1, 1]), 1] * source_px_per_px
    return np.column_stack([linear, centre_xy - linear.sum(axis=1) * (size_px - 1) / 2])


def warp(image: NDArray, view: NDArray, size_px: int, *, fill: int | None = None) -> NDArray:
    """Cut a view out of an image. With `fill` the image holds labels, which must not be blended."""
    if fill is None:
        flags, border = cv2.INTER_CUBIC, cv2.BORDER_REFLECT
    else:
        flags, border = cv2.INTER_NEAREST, cv2.BORDER_CONSTANT
    size, value = (size_px, size_px), (fill or 0,) * 4
    return cv2.warpAffine(image, view, size, None, flags | cv2.WARP_INVERSE_MAP, border, value)


def outside(shape: tuple[int, ...], view: NDArray, size_px: int) -> NDArray:
    """Which pixels of a view lie beyond its source image."""
    return warp(np.zeros(shape[:2], np.uint8), view, size_px, fill=1).view(bool)


def random_patches(rng: Generator, size_px: int, *, grain_px: float, share: float) -> NDArray:
    """A boolean mask of irregular patches, about `grain_px` across, that cover `share` of a crop."""
    cells = max(2, round(size_px / grain_px))
    noise = rng.standard_normal((cells, cells), dtype=np.float32)
    field = cv2.resize(noise, (size_px, size_px), interpolation=cv2.INTER_CUBIC)
    return field > np.quantile(field[::4, ::4], 1 - share)


def _soft(mask: NDArray, sigma_px: float) -> NDArray:
    return cv2.GaussianBlur(mask.astype(np.float32), (0, 0), sigma_px)[..., None]


def repave(rng: Generator, rgb: NDArray, surface: NDArray) -> NDArray:
    """Make the roads or roofs of a crop paler or darker, as concrete and fresh asphalt are."""
    gain = np.exp(rng.uniform(-0.6, 0.7) * _soft(surface, rng.uniform(1.0, 2.5)))
    return np.clip(rgb * gain, 0, 255).astype(np.uint8)


def relight(rng: Generator, rgb: NDArray, *, invert_share: float = 0.0, most_gain: float = 2.5) -> NDArray:
    """The same ground in other light and through another sensor."""
    size_px = len(rgb)
    x = rgb.astype(np.float32) / 255
    if rng.random() < 0.25:
        shade = random_patches(rng, size_px, grain_px=rng.uniform(6, 20), share=rng.uniform(0.03, 0.15))
        x *= 1 - rng.uniform(0.3, 0.7) * _soft(shade, 0.7)
    is_grey = rng.random() < 0.08
    saturation = 0.0 if is_grey else rng.uniform(0.4, 1.6)
    mixing = saturation * np.eye(3) + (1 - saturation) * _LUMA
    if not is_grey:
        mixing = (np.eye(3) + rng.normal(0, 0.07, (3, 3))) @ mixing
        mixing *= rng.normal(1, 0.05, (3, 1)) / mixing.sum(axis=1, keepdims=True)
    x = cv2.transform(x, mixing)

    sharpness = rng.random()
    if sharpness < 0.35:
        x = cv2.GaussianBlur(x, (0, 0), rng.uniform(0.3, 1.1), sigmaY=rng.uniform(0.3, 1.1))
    elif sharpness < 0.5:
        x += rng.uniform(0.3, 1.2) * (x - cv2.GaussianBlur(x, (0, 0), 1.0))

    x = cv2.pow(np.clip(x, 1e-3, 2), float(np.exp(rng.uniform(-0.5, 0.5))))
    if rng.random() < invert_share:
        x = 1 - x
    # Real scenes run from dim and flat to glaring, with their roads burnt out to white.
    spread = np.exp(rng.uniform(np.log(0.06), np.log(0.3)))
    gain = np.clip(spread / (x[::4, ::4].std() + 1e-3), 0.35, most_gain)
    x = (x - x[::4, ::4].mean()) * gain + rng.uniform(0.2, 0.62)
    x += rng.standard_normal((size_px, size_px, 1), dtype=np.float32) * rng.uniform(0, 0.08) * spread
    return (np.clip(x, 0, 1) * 255).astype(np.uint8)
