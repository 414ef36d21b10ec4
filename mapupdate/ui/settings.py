"""What the person who starts the app chooses, and the limits for visitors."""

import os
from pathlib import Path

from mapupdate.models.weights import Weights

LARGEST_RUN_KM2 = 250
LARGEST_FETCH_KM2 = 100
LARGEST_UNASKED_RUN_KM2 = 25
"""Larger areas wait for a press of the Run button."""


def scenes_folder() -> Path | None:
    """The folder of scenes or finished results that `--scenes` named."""
    folder = os.environ.get("MAPUPDATE_SCENES")
    return Path(folder) if folder else None


def starting_weights() -> Weights:
    """The weights that `--weights` named, else the shipped ones."""
    return Weights.open(os.environ.get("MAPUPDATE_WEIGHTS") or None)
