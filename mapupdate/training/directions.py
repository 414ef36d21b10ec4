"""Direction targets from a road graph, for crops at any rotation and scale."""

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from scipy.spatial import KDTree

from mapupdate.geo.lines import Lines, index_points, resample, split_at_junctions
from mapupdate.models.layout import DIRECTIONS

_SPACING_M = 2.0
_WALK_STEPS = 6
_NEAR_ROAD_M = 7.0
_SHORTEST_POINTER_M = 4.0

_steps_apart = np.abs((np.arange(DIRECTIONS)[:, None] - np.arange(DIRECTIONS) + 32) % DIRECTIONS - 32)
_FALLOFF = (0.75**_steps_apart).astype(np.float32)


class RoadWalks:
    """For each point of a road network, where a 12 m walk along every branch ends.

    Coordinates are pixels of the labelled image.
    """

    def __init__(self, lines: Lines, gsd_m: float) -> None:
        self._gsd_m = gsd_m
        chains = [resample(line, _SPACING_M / gsd_m) for line in split_at_junctions(lines)]
        segments = [np.stack([xy[:-1], xy[1:]], axis=1) for xy in chains]
        self._points, edges = index_points(np.concatenate([np.zeros((0, 2, 2)), *segments]))
        self._tree = KDTree(self._points)
        self._tail, self._head = np.concatenate([edges, edges[:, ::-1]]).T

        steps, nodes = np.arange(len(self._tail)), len(self._points)
        ones = np.ones(len(steps), np.float32)
        leaves = sparse.csr_array((ones, (self._tail, steps)), shape=(nodes, len(steps)))
        arrives = sparse.csr_array((ones, (steps, self._head)), shape=(len(steps), nodes))
        turns_back = sparse.csr_array((ones, (steps, np.roll(steps, len(edges)))), shape=(len(steps),) * 2)
        at_dead_end = np.bincount(self._tail, minlength=nodes)[self._head] == 1
        onward = arrives @ leaves - turns_back + sparse.diags_array(at_dead_end.astype(np.float32))
        self._last_steps = leaves
        for _ in range(_WALK_STEPS - 1):
            self._last_steps = self._last_steps @ onward

    def targets(self, positions: NDArray, to_crop: NDArray) -> NDArray:
        """The (n, 64) targets at image positions, as seen in a crop with the 2x2 linear map `to_crop`."""
        targets = np.zeros((len(positions), DIRECTIONS), np.float32)
        distance, nearest = self._tree.query(positions, distance_upper_bound=_NEAR_ROAD_M / self._gsd_m)
        near = np.flatnonzero(np.isfinite(distance))
        if not len(near):
            return targets
        walk, step = self._last_steps[nearest[near]].nonzero()
        cell, reached = near[walk], self._points[self._head[step]]
        heading = reached - self._points[self._tail[step]]
        pointer = reached - positions[cell]
        goes_on = np.hypot(*(reached - self._points[nearest[cell]]).T) > _SHORTEST_POINTER_M / self._gsd_m
        # Half toward the reached point and half along the road there, so cells beside a road lead back to it.
        x, y = to_crop @ (_unit(pointer) + _unit(heading))[goes_on].T
        bucket = np.round(np.arctan2(y, x) * DIRECTIONS / (2 * np.pi)).astype(int) % DIRECTIONS
        np.maximum.at(targets, cell[goes_on], _FALLOFF[bucket])
        return targets


def _unit(vectors: NDArray) -> NDArray:
    return vectors / np.maximum(np.hypot(*vectors.T), 1e-9)[:, None]
