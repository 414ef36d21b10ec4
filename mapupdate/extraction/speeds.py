"""The speed of a road, from the speed channels along it."""

import numpy as np
from numpy.typing import NDArray

from mapupdate.geo.lines import Lines, pieces_of
from mapupdate.models.confidences import Confidences
from mapupdate.models.layout import SPEED_BINS_MPH

_USUAL_MPH = 25.0


def estimate_speeds_mph(lines: Lines, confidences: Confidences) -> NDArray:
    """Each line's speed to the nearest 5 mph: every metre votes, and bins next to the winner refine it."""
    pieces = pieces_of(lines, 8)
    votes = np.zeros((len(lines), len(SPEED_BINS_MPH)))
    # The focal loss squeezes confidences toward the middle; squaring them undoes most of that.
    np.add.at(votes, pieces.owner, confidences.speed_channels(pieces.xy) ** 2 * pieces.length[:, None])
    votes *= np.abs(np.arange(len(SPEED_BINS_MPH)) - votes.argmax(axis=1, keepdims=True)) <= 1
    mph = (votes @ SPEED_BINS_MPH + 1e-6 * _USUAL_MPH) / (votes.sum(axis=1) + 1e-6)
    return 5 * np.round(mph / 5)
