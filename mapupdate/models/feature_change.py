"""How far the road network's own feature maps differ between the dates: the UnstructChange baseline's cue."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

import cv2
import numpy as np

from mapupdate.geo.grid import Grid, TileIndex
from mapupdate.geo.imagery import Imagery
from mapupdate.models.cache import Arrays
from mapupdate.models.confidences import MARGIN_PX, TILE_PX, Confidences, read_blanked
from mapupdate.models.layer import TiledLayer


def _compute(weights: Path, dates: list[tuple[Imagery, Grid]]) -> list[Arrays]:
    from mapupdate.models.inference import encoder_features

    images, masks = zip(*(read_blanked(imagery, grid) for imagery, grid in dates), strict=True)
    old, new = (features - features.mean(axis=0) for features in encoder_features(weights, images))
    similarity = (old * new).sum(0) / np.maximum(
        np.linalg.norm(old, axis=0) * np.linalg.norm(new, axis=0), 1e-6
    )
    change = cv2.resize(np.clip(1 - similarity, 0, 1), masks[0].shape[::-1]) * masks[0] * masks[1]
    return [{"change": (change[MARGIN_PX:-MARGIN_PX, MARGIN_PX:-MARGIN_PX] * 255).astype(np.uint8)}]


class FeatureChange(TiledLayer):
    """The image `change`: one less the correlation of the two dates' features."""

    tile_px = TILE_PX
    tiles_in_memory = 64
    stage = "Comparing feature maps"

    def __init__(self, old: Confidences, new: Confidences) -> None:
        super().__init__(new.grid, old.key, new.key)
        self._dates = old, new

    def _batch_size(self) -> int:
        return 1

    def _task(self, indices: list[TileIndex]) -> Callable[[], list[Arrays]]:
        dates = [(date.imagery, date.network_window(indices[0])) for date in self._dates]
        return partial(_compute, self._dates[1].weights, dates)
