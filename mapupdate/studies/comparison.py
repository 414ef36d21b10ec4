"""`evaluate`: methods side by side over labelled scenes."""

import json
import os
from collections.abc import Iterable, Sequence
from dataclasses import asdict, dataclass, replace

import geopandas as gpd
import numpy as np
import pandas as pd
import shapely

from mapupdate.change.thresholds import DEFAULT_METHOD, KINDS, Thresholds
from mapupdate.errors import InputError
from mapupdate.files import StrPath
from mapupdate.geo.road_map import RoadMap
from mapupdate.geo.scene import Scene
from mapupdate.models.weights import Weights
from mapupdate.pipeline.detection import Detector, parse_find
from mapupdate.progress import Progress, silent
from mapupdate.scoring.results import PAPER_METRIC, STRICT_METRIC, apls_of_update, labelled_kinds, tallies

FORMAT_VERSION = 1
_CUTS = np.linspace(0, 1, 51).round(2)
_COUNTS = ["right", "proposed", "found", "true"]
_SERIES = ["kind", "metric", "method"]
_BOOTSTRAP_DRAWS = 2000
_ROADS_ONLY_METHODS = ("deeproadmapper", "unstruct-change")


def _rates(counts: pd.DataFrame) -> pd.DataFrame:
    return counts.assign(
        precision=counts["right"] / counts["proposed"], recall=counts["found"] / counts["true"]
    )


def _intervals(per_scene: np.ndarray) -> dict[str, float]:
    """95% intervals of precision and recall, from drawing whole scenes with replacement."""
    draws = np.random.default_rng(0).multinomial(
        len(per_scene), [1 / len(per_scene)] * len(per_scene), _BOOTSTRAP_DRAWS
    )
    rates = _rates(pd.DataFrame(draws @ per_scene, columns=_COUNTS))
    return {
        f"{rate}_{side}": rates[rate].quantile(level)
        for rate in ("precision", "recall")
        for side, level in (("low", 0.025), ("high", 0.975))
    }


@dataclass(frozen=True, eq=False)
class Evaluation:
    """`counts` has a row a scene, kind, metric, method and cut of the scores; `apls` a row a scene and method."""

    counts: pd.DataFrame
    apls: pd.DataFrame

    def curves(self) -> pd.DataFrame:
        """Precision and recall over all scenes at each `cut`. `is_setting` marks the thresholds in use."""
        return _rates(
            self.counts.groupby([*_SERIES, "cut", "is_setting"], sort=False)[_COUNTS].sum().reset_index()
        )

    def table(self, equal_recall: float = 0.5) -> pd.DataFrame:
        """Each method at its thresholds, with intervals, and its least `error_rate` at the given recall or more."""
        curves, rows = self.curves().groupby(_SERIES, sort=False), []
        for series, counts in self.counts[self.counts["is_setting"]].groupby(_SERIES, sort=False):
            curve = curves.get_group(series)
            setting = curve[curve["is_setting"]].iloc[0]
            rows.append(
                dict(zip(_SERIES, series, strict=True))
                | {"scenes": len(counts), **setting[["cut", "precision", "recall"]]}
                | _intervals(counts[_COUNTS].to_numpy())
                | {"error_rate": 1 - curve.loc[curve["recall"] >= equal_recall, "precision"].max()}
            )
        return pd.DataFrame(rows)

    def mean_apls(self) -> pd.DataFrame:
        """Each method's mean APLS of the map `before` and `after` the update."""
        return self.apls.groupby("method", sort=False)[["before", "after"]].mean().reset_index()

    def to_json(self, equal_recall: float = 0.5) -> str:
        """The table, the curves and APLS. An undefined rate is null."""
        frames = {"table": self.table(equal_recall), "curves": self.curves(), "apls": self.apls}
        parts = {name: json.loads(frame.to_json(orient="records")) for name, frame in frames.items()}
        return json.dumps({"format_version": FORMAT_VERSION, **parts})

    def _repr_html_(self) -> str:
        return self.table().to_html(index=False, float_format="{:.3f}".format)


def run_backwards(scene: Scene, truth: gpd.GeoDataFrame) -> tuple[Scene, gpd.GeoDataFrame]:
    """A scene and its truth with time reversed: the new streets are on the map, and get removed."""
    built = truth[truth["kind"] == "new_road"]
    mapped = scene.ways.loc[scene.ways["is_road"], ["geometry"]]
    road_map = RoadMap.open(pd.concat([mapped, built[["geometry"]]]))
    labels = pd.concat([built.assign(kind="removed_road"), truth[truth["kind"] == "unsure_road"]])
    return replace(scene.reversed(), road_map=road_map), labels


def evaluate(
    scenes: Scene | StrPath | Iterable[Scene | StrPath],
    *,
    methods: Sequence[str] = (DEFAULT_METHOD,),
    find: str | Iterable[str] = "roads",
    thresholds: Thresholds | None = None,
    with_maps: bool = True,
    backwards: bool = False,
    weights: StrPath | Weights | None = None,
    progress: Progress = silent,
) -> Evaluation:
    """Detect in labelled scenes and score the results.

    `thresholds` are for the first method; the others use their own tuned ones. Without `with_maps`, only
    change can tell new from old. `backwards` swaps the dates and scores removed roads alone.
    """
    settings = {method: Thresholds.default(method) for method in methods}
    settings[methods[0]] = thresholds or settings[methods[0]]
    listed = [scenes] if isinstance(scenes, Scene | str | os.PathLike) else list(scenes)
    names = ("removed",) if backwards else parse_find(find)
    counts, apls_rows = [], []
    for done, given in enumerate(listed):
        scene = given if isinstance(given, Scene) else Scene.open(given)
        progress("Scoring scenes", done, len(listed), scene.name)
        truth = scene.truth()
        if truth is None:
            raise InputError(
                f"{scene.name}: has no truth.geojson to score against. Add one, or leave the scene out."
            )
        truth = truth.clip(shapely.box(*scene.grid.bounds), sort=True)
        if backwards:
            scene, truth = run_backwards(scene, truth)
        detector = Detector(scene if with_maps else scene.without_map(), weights=weights)
        labelled = [name for name in names if backwards or KINDS[name] in labelled_kinds(truth)]
        for method, setting in settings.items():
            wanted = [name for name in labelled if name == "roads" or method not in _ROADS_ONLY_METHODS]
            if not wanted:
                continue
            result, cuts = (
                detector.detect(setting, find=wanted, method=method),
                np.union1d(_CUTS, [setting.filter]),
            )
            row = {"scene": scene.name, "method": method}
            for kind in (KINDS[name] for name in wanted):
                for metric in (STRICT_METRIC[kind], PAPER_METRIC):
                    counts += [
                        row
                        | {
                            "kind": kind,
                            "metric": metric,
                            "cut": cut,
                            "is_setting": cut == setting.filter,
                            **asdict(tally),
                        }
                        for cut, tally in zip(cuts, tallies(result, truth, kind, metric, cuts), strict=True)
                    ]
            if "roads" in wanted and with_maps and (scores := apls_of_update(result, truth)):
                apls_rows.append(row | {"before": scores[0], "after": scores[1]})
    progress("Scoring scenes", len(listed), len(listed))
    if not counts:
        raise InputError(
            f"No scene has labels for {', '.join(names)}. Add them to truth.geojson, or look for roads."
        )
    return Evaluation(
        pd.DataFrame(counts), pd.DataFrame(apls_rows, columns=["scene", "method", "before", "after"])
    )
