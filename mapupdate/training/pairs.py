"""Matching and mismatched pairs, made from two dates of imagery with no labels."""

from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np
import shapely
from numpy.random import Generator
from numpy.typing import NDArray
from scipy.spatial import KDTree

from mapupdate.extraction.skeleton import thin_mask
from mapupdate.geo.drawing import draw_lines, grow
from mapupdate.geo.lines import Lines, index_points, segments_of
from mapupdate.models.inference import road_confidences
from mapupdate.models.layout import BLANK
from mapupdate.models.matcher_net import MATCHER_CELL_PX
from mapupdate.training.augment import outside, random_patches, random_view, relight, repave, warp

PAIR_PX = 80
_NEAREST_SITES = 24


@dataclass
class Site:
    """One place at two or more dates, with what the road network sees there, 0-255, averaged over them."""

    dates: Sequence[NDArray]
    position_m: tuple[float, float]
    road: NDArray
    building: NDArray
    lines: Lines

    @classmethod
    def seen_by(cls, road_weights: Path, dates: Sequence[NDArray], position_m: tuple[float, float]) -> "Site":
        """Run the road network on RGB images of one place at the working resolution."""
        height, width = dates[0].shape[:2]
        padding = (0, -height % 32), (0, -width % 32), (0, 0)
        views = [np.pad(rgb, padding, constant_values=BLANK) for rgb in dates]
        seen = road_confidences(road_weights, views)
        road, building = (
            np.mean([heads[name] for heads in seen], axis=0)[:height, :width].astype(np.uint8)
            for name in ("road", "building")
        )
        return cls(dates, position_m, road, building, thin_mask(road > 100, min_spur_px=12))


def grow_subgraph(rng: Generator, lines: Lines) -> NDArray:
    """Segments reached breadth-first from a random vertex, until their box is 50-150 m long."""
    points, edges = index_points(segments_of(shapely.segmentize(lines, 10))[0])
    box_m = rng.uniform(50, 150)
    start = rng.integers(len(points))
    queue, reached, taken = deque([start]), [start], np.zeros(len(edges), bool)
    while queue and np.ptp(points[reached], axis=0).max() < box_m:
        fresh = ~taken & (edges == queue.popleft()).any(axis=1)
        taken |= fresh
        onward = np.setdiff1d(edges[fresh], reached).tolist()
        reached += onward
        queue += onward
    return points[edges[taken]]


def _draw_subject(rng: Generator, site: Site) -> tuple[NDArray, int, bool]:
    """What the pair is about (a road, buildings or a line off the road), how far to widen it, and if it is a road."""
    subject = np.zeros_like(site.road)
    choice = rng.random()
    if choice < 0.6 and len(site.lines):
        draw_lines(subject, shapely.linestrings(grow_subgraph(rng, site.lines)), width_px=9)
        return subject, int(rng.integers(3, 13)), True
    if choice < 0.85 and (site.building > 110).sum() > 200:
        count, numbers = cv2.connectedComponents((site.building > 110).view(np.uint8))
        chosen = rng.random(count) < rng.uniform(0.2, 1)
        chosen[0], chosen[rng.integers(1, count)] = False, True
        return chosen[numbers].view(np.uint8) * 255, int(rng.integers(2, 7)), False
    corners = rng.uniform(0.1, 0.9, (3, 2)) * subject.shape[::-1]
    return draw_lines(subject, [shapely.linestrings(corners)], width_px=9), int(rng.integers(3, 13)), False


def _blend(base: NDArray, other: NDArray, where: NDArray) -> NDArray:
    weight = cv2.GaussianBlur(where.astype(np.float32), (0, 0), 0.8)
    return cv2.blendLinear(other, base, weight, 1 - weight)


class PairSampler:
    """Draws 7-channel masked pairs with a label for each cell, where 1 is mismatched.

    With `plain`, the pairs are the paper's: wholly matching or wholly mismatched, as the sensors saw them.
    """

    def __init__(self, sites: Sequence[Site], *, plain: bool = False) -> None:
        self._sites, self._plain = sites, plain
        positions = [site.position_m for site in sites]
        self._neighbours = KDTree(positions).query(positions, range(2, min(len(sites), _NEAREST_SITES) + 1))[
            1
        ]

    def _elsewhere(self, rng: Generator, index: int, scale: float) -> NDArray:
        """A nearby window: the same kind of neighbourhood, which is harder to tell apart than a far one."""
        site = self._sites[rng.choice(self._neighbours[index])]
        centre = rng.uniform(0.35, 0.65, 2) * site.road.shape[::-1]
        rgb = site.dates[rng.integers(len(site.dates))]
        if not self._plain and rng.random() < 0.3:
            # Streets are built on fields, which city chips lack. Much enlarged, any ground is as smooth.
            scale *= rng.uniform(0.04, 0.4)
        return warp(rgb, random_view(rng, centre, PAIR_PX, scale), PAIR_PX)

    def __call__(self, rng: Generator) -> dict[str, NDArray]:
        index = int(rng.integers(len(self._sites)))
        site = self._sites[index]
        drawn, widening_px, is_road = _draw_subject(rng, site)
        on_subject = np.argwhere(drawn)[:, ::-1]
        centre = np.clip(rng.choice(on_subject), 30, np.array(drawn.shape[::-1]) - 30) + rng.uniform(
            -12, 12, 2
        )
        scale = 1.0 if self._plain else rng.uniform(0.75, 1.15)
        view = random_view(rng, centre, PAIR_PX, scale)
        subject = warp(drawn, view, PAIR_PX, fill=0) > 0
        mask = grow(subject, widening_px) & ~outside(drawn.shape, view, PAIR_PX)

        first, second = rng.choice(len(site.dates), 2, replace=False)
        new = warp(site.dates[first], view, PAIR_PX)
        view[:, 2] += 0 if self._plain else rng.normal(0, 1.5, 2)
        old = warp(site.dates[second], view, PAIR_PX)
        foreign = self._elsewhere(rng, index, scale)
        changed = np.full(mask.shape, rng.random() < 0.5)
        if self._plain:
            old = foreign if changed.all() else old
        else:
            old, new, changed = _harden(rng, old, new, foreign, subject, changed, is_road=is_road)

        cells = (PAIR_PX // MATCHER_CELL_PX,) * 2
        label, weight = (
            cv2.resize(layer.astype(np.float32), cells, interpolation=cv2.INTER_AREA)
            for layer in (changed, mask)
        )
        pair = np.dstack([old * mask[..., None], new * mask[..., None], mask.view(np.uint8)])
        return {"pair": pair, "label": np.dstack([label, weight])}


def _harden(
    rng: Generator,
    old: NDArray,
    new: NDArray,
    foreign: NDArray,
    subject: NDArray,
    changed: NDArray,
    *,
    is_road: bool,
) -> tuple[NDArray, NDArray, NDArray]:
    """Make a pair as hard as years of real change, in which the subject alone decides the label."""
    if rng.random() < 0.25:  # only a stretch was built, which keeps the heatmap local
        changed = random_patches(rng, PAIR_PX, grain_px=40, share=rng.uniform(0.3, 0.7))
    replaced = changed
    if rng.random() < 0.15:  # built between things that stayed
        replaced = changed & grow(subject, 2)
    if is_road and rng.random() < 0.4:  # houses or trees came up beside a street that was already there
        beside = random_patches(rng, PAIR_PX, grain_px=20, share=rng.uniform(0.3, 0.9))
        replaced = replaced | (beside & ~grow(subject, 2))
    dates = [old, new]
    for date in (0, 1):
        if rng.random() < 0.25:  # resurfaced or re-roofed
            dates[date] = repave(rng, dates[date], subject)
    if rng.random() < 0.3:  # crowns and cars hide parts
        replaced = replaced | random_patches(rng, PAIR_PX, grain_px=8, share=rng.uniform(0.05, 0.25))
    side = int(rng.random() < 0.3)  # 1: the subject was removed, not built
    if is_road and rng.random() < 0.3:  # the street took the place of a dirt track
        track = ~grow(~subject, int(rng.integers(2, 4)))
        paler = cv2.convertScaleAbs(foreign, alpha=0.4, beta=foreign.mean() * 0.6 + rng.uniform(15, 80))
        foreign = _blend(foreign, paler, track & ~random_patches(rng, PAIR_PX, grain_px=10, share=0.1))
    dates[side] = _blend(dates[side], foreign, replaced)
    return relight(rng, dates[0], most_gain=1.4), relight(rng, dates[1], most_gain=1.4), changed
