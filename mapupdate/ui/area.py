"""A scene as the app holds it: with its words, its run and its recent results."""

import gc
import secrets
import threading
from collections import OrderedDict
from dataclasses import dataclass, field, replace
from typing import ClassVar

import geopandas as gpd
import shapely

from mapupdate.change.thresholds import KINDS, Thresholds
from mapupdate.errors import InputError
from mapupdate.geo.grid import Bounds, Grid
from mapupdate.geo.scene import Scene
from mapupdate.models.weights import Weights
from mapupdate.pipeline.alignment import Alignment
from mapupdate.pipeline.detection import Detector
from mapupdate.pipeline.result import Result
from mapupdate.progress import Progress
from mapupdate.ui.jobs import Job
from mapupdate.ui.settings import LARGEST_RUN_KM2, starting_weights

_RECENT_TRACES = 12


@dataclass(eq=False)
class Area:
    """Visitors share the areas of the gallery, and each has their own for uploads and boxes."""

    scene: Scene
    title: str
    note: str = ""
    link: str | None = None
    """What opens it from the URL, if any visitor may."""
    truth_note: str = "against its truth"
    weights: Weights = field(default_factory=starting_weights)
    finished: Result | None = None
    """A result that `mapupdate detect` saved. It is shown as it is, with no run."""
    whole: "Area | None" = None
    """The area that this one is a box of."""
    keeps: object = None
    """A temporary folder that must last as long as the area."""

    seconds_a_km2: ClassVar[float] = 3.0
    """A first guess for two cores, replaced by the pace of the last run with an empty cache."""

    def __post_init__(self) -> None:
        self.secret = secrets.token_hex()
        self.detector: Detector | None = None
        self.find: tuple[str, ...] = self.finished.find if self.finished else ()
        self.run: Job[str] | None = None
        self._traces: OrderedDict[object, Result] = OrderedDict()
        self._starting, self._tracing = threading.Lock(), threading.Lock()

    @property
    def alignment(self) -> Alignment:
        """No shift until the run has measured it."""
        known = self.finished or self.detector
        return known.alignment if known else Alignment()

    @property
    def expected_s(self) -> float:
        """About how long a run takes with an empty cache."""
        return 1 + self.scene.grid.area_km2 * Area.seconds_a_km2

    def truth(self) -> gpd.GeoDataFrame | None:
        """The labelled changes within the area."""
        truth = self.scene.truth()
        return truth if truth is None else truth.clip(shapely.box(*self.scene.grid.bounds), sort=True)

    def middle(self, side_m: float) -> Grid:
        """The working grid over at most this much of the area's middle."""
        grid = self.scene.grid
        width, height = (min(size, round(side_m / grid.gsd_m)) for size in (grid.width, grid.height))
        return grid.window((grid.width - width) // 2, (grid.height - height) // 2, width, height)

    def part(self, bounds: Bounds) -> "Area":
        """A box of the whole area, to run on."""
        whole = self.whole or self
        scene, title = whole.scene.crop(bounds), f"Part of {whole.title}"
        return replace(
            whole, scene=scene, title=title, link=None, weights=self.weights, finished=None, whole=whole
        )

    def start(self, *, again: bool = False) -> None:
        """Queue the run, unless a visitor has done so already. `again` repeats one that has ended."""
        if self.scene.grid.area_km2 > LARGEST_RUN_KM2:
            raise InputError(
                f"{self.title}: {self.scene.grid.area_km2:,.0f} km² is over the app's limit of {LARGEST_RUN_KM2}. "
                "Draw a box on the Area page, or run `mapupdate detect` and open its result with --scenes."
            )
        with self._starting:
            if self.run is None or (again and self.run.future.done()):
                self.run = Job(self._detect)

    def _detect(self, progress: Progress) -> str:
        """Roads come first, since pages show each kind as soon as it is found. Returns what was done, in words."""
        detector = Detector(self.scene, weights=self.weights, progress=progress)
        for find in (("roads",), tuple(KINDS)):
            result = detector.detect(Thresholds.default(), find=find, progress=progress)
            with self._tracing:
                self._traces[result.thresholds.new, result.thresholds.old, find] = result
                self.detector, self.find = detector, find
        detector.warm_up(progress)
        gc.collect()  # pages never do, and the areas and uploads of visits that have ended wait for it
        new, computed = detector.evidence.new, detector.evidence.computed_tiles
        tiles = len(list(new.grid.tiles(new.tile_px)))
        cached = 1 - min(1, (new.computed_tiles + detector.evidence.old.computed_tiles) / (2 * tiles))
        if not cached and self.run and self.scene.grid.area_km2 >= 1:
            Area.seconds_a_km2 = self.run.seconds / self.scene.grid.area_km2
        from mapupdate.models.device import best_device  # torch takes seconds, and cached results need none

        return f"{best_device()} · {f'{cached:.0%}' if computed else 'all'} from the cache"

    def traced(self, thresholds: Thresholds) -> Result | None:
        """The candidates so far at T_new and T_old, whatever the filter. None until there are some."""
        if self.detector is None:
            return self.finished
        with self._tracing:
            key = thresholds.new, thresholds.old, self.find
            if key not in self._traces:
                self._traces[key] = self.detector.detect(thresholds, find=self.find)
            self._traces.move_to_end(key)
            while len(self._traces) > _RECENT_TRACES:
                self._traces.popitem(last=False)
            return self._traces[key]
