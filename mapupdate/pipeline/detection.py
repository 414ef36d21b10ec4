"""`detect`: from a scene to candidate edits."""

import json
from collections.abc import Iterable
from functools import cached_property
from typing import Any

import geopandas as gpd
import numpy as np
import pandas as pd
import shapely

from mapupdate.change.baselines import BASELINES
from mapupdate.change.candidates import Found, candidate_table
from mapupdate.change.evidence import Evidence, Run
from mapupdate.change.mapped import MappedWays
from mapupdate.change.new_buildings import find_new_buildings
from mapupdate.change.new_roads import find_new_roads, trace
from mapupdate.change.removed_roads import find_removed_roads
from mapupdate.change.thresholds import DEFAULT_METHOD, KINDS, Thresholds
from mapupdate.errors import InputError
from mapupdate.files import StrPath, content_hash
from mapupdate.geo.grid import Grid
from mapupdate.geo.lines import Lines, as_lines
from mapupdate.geo.scene import Scene
from mapupdate.models import cache
from mapupdate.models.confidences import Confidences
from mapupdate.models.weights import Weights, read_metadata
from mapupdate.models.workers import Workers
from mapupdate.pipeline.alignment import Alignment, align
from mapupdate.pipeline.result import Result
from mapupdate.progress import Progress, silent


def parse_find(find: str | Iterable[str]) -> tuple[str, ...]:
    """What to look for, from a list or from names with commas between."""
    names = [name.strip() for name in (find.split(",") if isinstance(find, str) else find)]
    if not names or not set(names) <= KINDS.keys():
        raise InputError(f"Cannot find {','.join(names)!r}. Choose from {', '.join(KINDS)}.")
    return tuple(name for name in KINDS if name in names)


class Detector:
    """A scene with its confidences at hand, for detecting again and again at other settings.

    Making one runs the network on the new image, unless the cache has its answers, and aligns the scene.
    """

    def __init__(
        self,
        scene: Scene,
        *,
        weights: StrPath | Weights | None = None,
        scheduler: str | None = None,
        progress: Progress = silent,
    ) -> None:
        self.scene, self._workers = scene, Workers(scheduler)
        weights = Weights.open(weights)
        new = Confidences(scene.new, scene.grid, weights.roads, "Reading the new image")
        new.fill(None, self._workers, progress)
        old = Confidences(scene.old, scene.grid, weights.roads, "Reading the old image")
        self.alignment: Alignment = align(scene, old, new, Run(self._workers, progress))
        if any(self.alignment.old_shift_m):
            old = Confidences(
                scene.old, scene.grid.shifted(*self.alignment.old_shift_m), weights.roads, old.stage
            )
        self.evidence = Evidence(old, new, weights)
        self.map_grid: Grid = scene.grid.shifted(*self.alignment.map_shift_m)
        """Where the layers' pixels lie in the map's frame, which is the frame of all results."""
        self._tables: dict[tuple[str, str], gpd.GeoDataFrame] = {}
        self._trimmed_at_tiles = 0

    @cached_property
    def _mapped(self) -> tuple[MappedWays, MappedWays]:
        """The roads, and the ways that are not for cars."""
        ways = self.scene.ways
        others = ways[~ways["is_road"] & ways["is_visible"]]
        return MappedWays.of(ways[ways["is_road"]], self.map_grid), MappedWays.of(others, self.map_grid)

    @cached_property
    def _weights_used(self) -> dict[str, Any]:
        paths = vars(self.evidence.weights)
        return {
            role: {
                "sha256": content_hash(path),
                "recipe": json.loads(read_metadata(path).get("recipe", "{}")),
            }
            for role, path in paths.items()
        }

    def _find(self, name: str, method: str, thresholds: Thresholds, run: Run) -> Found:
        use_filter = method == DEFAULT_METHOD
        if name == "removed":
            return find_removed_roads(
                self.evidence, self.scene.ways, self.map_grid, run, use_filter=use_filter
            )
        if name == "buildings":
            road_map = self.scene.road_map
            footprints = road_map.buildings(self.map_grid.crs).to_numpy() if road_map else as_lines([])
            mapped = self.map_grid.to_pixels(footprints)
            return find_new_buildings(
                self.evidence, mapped, run, compare=method not in BASELINES, use_filter=use_filter
            )
        if method in BASELINES:
            return BASELINES[method](self.evidence, *self._mapped, thresholds, run)
        return find_new_roads(self.evidence, *self._mapped, thresholds, run, use_filter=use_filter)

    def detect(
        self,
        thresholds: Thresholds | None = None,
        *,
        find: str | Iterable[str] = "roads",
        method: str = DEFAULT_METHOD,
        progress: Progress = silent,
    ) -> Result:
        """Find changes. Only tracing depends on T_new and T_old, so a second call is quick."""
        tuned = Thresholds.default(method)
        thresholds, names, run = thresholds or tuned, parse_find(find), Run(self._workers, progress)
        tables = []
        for name in names:
            table = self._tables.get((name, method))
            if table is None:
                found = self._find(name, method, thresholds, run)
                table = candidate_table(
                    KINDS[name], found, self.map_grid.from_pixels(found["geometry"]), self.map_grid.crs
                )
                if name != "roads":
                    self._tables[name, method] = table
            tables.append(table)
        if self.evidence.computed_tiles > self._trimmed_at_tiles:
            self._trimmed_at_tiles = self.evidence.computed_tiles
            cache.trim()
        candidates = pd.concat(tables, ignore_index=True).drop_duplicates("id", ignore_index=True)
        result = Result(self.scene, candidates, thresholds, method, names, self.alignment, self._weights_used)
        return result.with_filter(thresholds.filter)

    def warm_up(self, progress: Progress = silent) -> None:
        """Compute everything that tracing at any thresholds could ask for, so that sliders never wait."""
        self.evidence.old.fill(None, self._workers, progress)
        layer = self.evidence.mismatch[KINDS["roads"]]
        wanted = [
            index
            for index in layer.grid.tiles(layer.tile_px)
            if (self.evidence.new.read("road", *layer.window_of(index, 8)) > 0).any()
        ]
        layer.fill(wanted, self._workers, progress)

    def tracing_steps(self, thresholds: Thresholds, *, compare: bool = True) -> Lines:
        """The edges that tracing draws, in order, in the map's frame. Without `compare` it sees the new image only."""
        steps = trace(self.evidence, self._mapped[0], thresholds, Run(self._workers), compare=compare).steps
        return self.map_grid.from_pixels(shapely.linestrings(np.reshape(steps, (-1, 2, 2))))


def detect(
    scene: Scene | StrPath,
    thresholds: Thresholds | None = None,
    *,
    find: str | Iterable[str] = "roads",
    method: str = DEFAULT_METHOD,
    weights: StrPath | Weights | None = None,
    scheduler: str | None = None,
    progress: Progress = silent,
) -> Result:
    """Find what changed in a scene, or in a scene's folder.

    `find` is any of "roads", "removed" and "buildings". `weights` is a folder that `mapupdate train` or
    `mapupdate adapt` wrote. With the address of a Dask `scheduler`, the networks run on that cluster.
    """
    thresholds, names = thresholds or Thresholds.default(method), parse_find(find)
    scene = scene if isinstance(scene, Scene) else Scene.open(scene)
    detector = Detector(scene, weights=weights, scheduler=scheduler, progress=progress)
    return detector.detect(thresholds, find=names, method=method, progress=progress)
