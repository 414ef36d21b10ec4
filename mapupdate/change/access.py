"""New streets need a way in. The street that gives it is missing from the map, however old its ground looks."""

import numpy as np
import shapely
from numpy.typing import NDArray
from scipy import sparse
from scipy.sparse.csgraph import dijkstra

from mapupdate.geo.lines import Lines, index_points

_VOUCHING_LENGTH_M = 150.0
"""New street must add up to this much before it vouches fully for its way in."""


def vouched_scores(streets: Lines, scores: NDArray, touches_map: NDArray) -> NDArray:
    """For each street, the score of the new streets whose best way to the map leads through it.

    A street paved over a dirt track matches the old image, but the subdivision behind it does not.
    """
    count = len(streets)
    if not touches_map.any():
        return np.zeros(count)
    xy, owner = shapely.get_coordinates(streets, return_index=True)
    has_vertex = sparse.csr_array((np.ones(len(owner)), (owner, index_points(xy)[1])))
    tail, head = (has_vertex @ has_vertex.T).nonzero()
    length_m = shapely.length(streets)
    toll = length_m * (1 - scores) ** 2 + 1e-3

    # The last node stands for the map.
    entrances = np.flatnonzero(touches_map)
    tail, head = np.append(tail, [count] * len(entrances)), np.append(head, entrances)
    links = sparse.csr_array(
        (toll[head], (tail.astype(np.int32), head.astype(np.int32))), shape=(count + 1,) * 2
    )
    cost, toward_map = dijkstra(links, indices=count, return_predecessors=True)

    behind_m, best = np.zeros(count + 1), np.zeros(count + 1)
    for street in np.argsort(-cost[:count]):
        if np.isfinite(cost[street]):
            way_in = toward_map[street]
            behind_m[way_in] += behind_m[street] + length_m[street] * scores[street]
            best[way_in] = max(best[way_in], best[street], scores[street])
    return best[:count] * np.minimum(1, behind_m[:count] / np.maximum(length_m, _VOUCHING_LENGTH_M))
