"""Matching and mismatched training pairs, with the classifier's answer."""

from itertools import count
from typing import TYPE_CHECKING

import cv2
import numpy as np
import streamlit as st
from numpy.typing import NDArray
from streamlit.delta_generator import DeltaGenerator

from mapupdate.errors import InputError
from mapupdate.pipeline.detection import Detector
from mapupdate.plots.palette import MISMATCH_RAMP
from mapupdate.ui.visit import Visit
from mapupdate.ui.widgets import computed, live_detector

if TYPE_CHECKING:
    from mapupdate.training.pairs import PairSampler

_SITE_PX, _SITES, _MOST_EXAMINED = 160, 6, 150
_PAIRS_OF_EACH = 4


def _sampler(detector: Detector) -> "PairSampler":
    """Draws from the windows whose roads agree best between the dates."""
    from mapupdate.training.pairs import PairSampler, Site

    dates, grid = (detector.evidence.old, detector.evidence.new), detector.scene.grid
    windows = [
        (column * _SITE_PX, row * _SITE_PX, _SITE_PX, _SITE_PX) for column, row in grid.tiles(_SITE_PX)
    ]
    windows = [w for w in windows if w[0] + _SITE_PX <= grid.width and w[1] + _SITE_PX <= grid.height]
    if len(windows) < 2:
        raise InputError(f"This area is too small to take pairs from. Open one over {2 * _SITE_PX} m wide.")

    def steady_road(window: tuple[int, int, int, int]) -> int:
        old, new = (date.read("road", *window) for date in dates)
        return int(np.minimum(old, new).sum()) - int(cv2.absdiff(old, new).sum())

    windows = sorted(windows[:_MOST_EXAMINED], key=steady_road)[-np.clip(len(windows) // 3, 2, _SITES) :]
    sites = [
        Site.seen_by(
            detector.evidence.weights.roads, [d.imagery.read(d.grid.window(*w))[0] for d in dates], w[:2]
        )
        for w in windows
    ]
    return PairSampler(sites, plain=True)


def _draw(sampler: "PairSampler", seed: int) -> dict[bool, list[NDArray]]:
    rng = np.random.default_rng(seed)
    drawn: dict[bool, list[NDArray]] = {False: [], True: []}
    while min(map(len, drawn.values())) < _PAIRS_OF_EACH:
        sample = sampler(rng)
        drawn[bool(sample["label"][..., 0].any())].append(sample["pair"])
    return {is_mismatched: pairs[:_PAIRS_OF_EACH] for is_mismatched, pairs in drawn.items()}


def _show(pair: NDArray, cells: NDArray, *, is_mismatched: bool) -> None:
    mask, heat = pair[..., 6:] > 0, cv2.resize(cells, pair.shape[1::-1])
    answer = heat[mask[..., 0]].mean()
    gap = np.full((len(pair), 2, 3), 255, np.uint8)
    strip = np.hstack(
        [pair[..., :3], gap, pair[..., 3:6], gap, MISMATCH_RAMP[(heat * 255).astype(int)] * mask]
    )
    verdict = "right" if (answer >= 0.5) == is_mismatched else "wrong"
    enlarged = cv2.resize(strip, None, fx=2, fy=2, interpolation=cv2.INTER_CUBIC)
    st.image(enlarged, f"Old, new, answer. Mismatch {answer:.2f}: {verdict}", width="stretch")


def lesson(visit: Visit, words: DeltaGenerator, picture: DeltaGenerator) -> None:
    """Pairs from the present area, made as the paper makes them."""
    detector = live_detector()
    words.markdown(
        "#### Learning change with no labels\n"
        "Shadows and seasons can hide an old road, so tracing still finds some that are not new. "
        "A second network filters them, and nobody labelled its training data.\n\n"
        "Most places do not change, so the same window on two dates is a **matching** pair. With the old image "
        "taken from somewhere else, it is a **mismatched** one. Both are masked to a road or a building.\n\n"
        "A real new road looks like a mismatch, and that answer is what T_filter cuts."
    )
    seeds = visit.memo("pair seeds", None, count)
    words.button("Draw other pairs")
    words.caption(
        "Where the ground really did change, a matching pair is mislabelled. Training bears a few of those."
    )
    with picture:
        sampler = computed("pair sampler", None, lambda _: _sampler(detector))
    from mapupdate.models.inference import mismatch_probabilities

    for column, (is_mismatched, pairs) in zip(
        picture.columns(2), _draw(sampler, next(seeds)).items(), strict=True
    ):
        with column:
            st.markdown("**Mismatched**: two places" if is_mismatched else "**Matching**: one place")
            for pair, cells in zip(
                pairs, mismatch_probabilities(detector.evidence.weights.matcher, pairs), strict=True
            ):
                _show(pair, cells, is_mismatched=is_mismatched)
