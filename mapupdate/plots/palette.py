"""The one palette: Okabe and Ito's colours, which stay apart under colour blindness, and two ramps."""

import cv2
import numpy as np
from numpy.typing import NDArray
from PIL import ImageColor

ORANGE, SKY, GREEN, YELLOW = "#E69F00", "#56B4E9", "#009E73", "#F0E442"
BLUE, VERMILLION, PINK = "#0072B2", "#D55E00", "#CC79A7"
WHITE, GREY, INK = "#FFFFFF", "#8A949E", "#1B2530"

SERIES = (BLUE, ORANGE, GREEN, PINK, VERMILLION, SKY)
KIND_COLOURS = {"new_road": ORANGE, "removed_road": PINK, "new_building": SKY}
KIND_NAMES = {"new_road": "New road", "removed_road": "Removed road", "new_building": "New building"}
METHOD_NAMES = {
    "cmp+filter": "Two dates + filter (Cmp+Filter)",
    "cmp-only": "Two dates (CmpOnly)",
    "maid": "One image, traced (MAiD)",
    "deeproadmapper": "One image, segmented (DeepRoadMapper)",
    "unstruct-change": "Feature difference (UnstructChange)",
}
SPEED_RANGE_MPH = (15, 55)


def rgb_of(colour: str) -> tuple[int, ...]:
    """Red, green and blue, 0-255."""
    return ImageColor.getrgb(colour)


def css_of(rgb: NDArray) -> list[str]:
    """(n, 3) colours as #RRGGBB."""
    return [f"#{red:02X}{green:02X}{blue:02X}" for red, green, blue in rgb.tolist()]


def _ramp(colour_map: int) -> NDArray:
    # The darkest quarter would vanish on imagery.
    return cv2.applyColorMap(np.linspace(64, 255, 256).astype(np.uint8), colour_map).reshape(256, 3)[:, ::-1]


MISMATCH_RAMP, SPEED_RAMP = _ramp(cv2.COLORMAP_MAGMA), _ramp(cv2.COLORMAP_VIRIDIS)


def speed_colours(speeds_mph: NDArray) -> NDArray:
    """The (n, 3) colours of speeds."""
    return SPEED_RAMP[np.interp(speeds_mph, SPEED_RANGE_MPH, (0, 255)).astype(int)]
