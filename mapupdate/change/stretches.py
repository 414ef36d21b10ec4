"""Cutting a line into stretches over which the evidence is alike."""

from itertools import groupby, pairwise

import numpy as np
from numpy.typing import NDArray

Stretch = tuple[int, int, bool]
"""The first piece, the piece after the last, and the value that holds between."""


def steady_stretches(flags: NDArray, lengths_m: NDArray, shortest_m: float) -> list[Stretch]:
    """Runs of equal flags along one line. A run that is too short gives way to its neighbours, shortest first."""
    flags = flags.copy()
    while True:
        runs, start = [], 0
        for flag, members in groupby(flags.tolist()):
            runs.append((start, start := start + len(list(members)), flag))
        run_lengths_m = np.add.reduceat(lengths_m, [first for first, _, _ in runs])
        if len(runs) == 1 or run_lengths_m.min() >= shortest_m:
            return runs
        first, stop, flag = runs[run_lengths_m.argmin()]
        flags[first:stop] = not flag


def line_slices(owner: NDArray, count: int) -> list[slice]:
    """Where each line's pieces lie in an array of pieces that is ordered by line."""
    bounds = np.searchsorted(owner, np.arange(count + 1)).tolist()
    return [slice(*pair) for pair in pairwise(bounds)]
