"""Everything that the networks say about a pair of images."""

from dataclasses import dataclass, field
from functools import cached_property

from numpy.typing import NDArray

from mapupdate.change.thresholds import KINDS
from mapupdate.geo.lines import Pieces
from mapupdate.models.confidences import Confidences
from mapupdate.models.layer import TiledLayer
from mapupdate.models.mismatch import Mismatch
from mapupdate.models.weights import Weights
from mapupdate.models.workers import Workers
from mapupdate.progress import Progress, silent


@dataclass(frozen=True, eq=False)
class Evidence:
    """Cached layers on one grid: each date's confidences, and a mismatch heatmap for each kind of change."""

    old: Confidences
    new: Confidences
    weights: Weights

    @cached_property
    def mismatch(self) -> dict[str, Mismatch]:
        """The heatmaps by the `kind` of candidate that they judge."""
        return {
            KINDS["roads"]: Mismatch(self.old, self.new, "road", self.weights.matcher),
            KINDS["removed"]: Mismatch(self.new, self.old, "road", self.weights.matcher),
            KINDS["buildings"]: Mismatch(self.old, self.new, "building", self.weights.matcher),
        }

    @property
    def computed_tiles(self) -> int:
        """How many tiles have been computed, as against read from the cache."""
        return sum(layer.computed_tiles for layer in (self.old, self.new, *self.mismatch.values()))


@dataclass(frozen=True)
class Run:
    """Where one job's missing tiles are computed, and who hears of its progress."""

    workers: Workers = field(default_factory=Workers)
    progress: Progress = silent

    def fill_under(self, layer: TiledLayer, xy: NDArray) -> None:
        """Compute the tiles under some points together, before they are read one by one."""
        layer.fill(layer.tiles_under(xy), self.workers, self.progress)

    def mismatch_along(self, layer: Mismatch, pieces: Pieces) -> tuple[NDArray, NDArray]:
        """The mismatch at each piece, and whether the classifier saw that piece."""
        self.fill_under(layer, pieces.xy)
        return layer.sample("mismatch", pieces.xy), layer.sample("mask", pieces.xy)
