"""APLS: how alike the shortest routes of two road networks are. docs/methods.md gives the steps."""

from dataclasses import dataclass

import geopandas as gpd
import numpy as np
import shapely
from numpy.typing import NDArray
from scipy import sparse
from scipy.sparse.csgraph import connected_components, dijkstra

from mapupdate.errors import InputError
from mapupdate.geo.grid import utm_crs
from mapupdate.geo.lines import index_points, segments_of
from mapupdate.geo.speed_table import MPS_PER_MPH, speeds_mph

WEIGHTS = ("length", "time")
_SNAP_M = 4.0
_MIDPOINT_SPACING_M = 50.0
_SMALLEST_COMPONENT_M = 5.0
_LARGEST_EXAMINED_COMPONENT = 100
_LEAST_COST = 0.001
_COSTS_IN_MEMORY = 500_000


@dataclass(frozen=True)
class Apls:
    """The score, which is the harmonic mean of its two directions. All run from 0 to 1."""

    score: float
    truth_onto_proposal: float
    proposal_onto_truth: float


def _cheapest_links(ends: NDArray, costs: NDArray, size: int) -> sparse.csr_array:
    """A symmetric cost matrix that keeps the cheapest of parallel links."""
    pairs, costs = np.concatenate([ends, ends[:, ::-1]]), np.tile(costs, 2)
    order = np.lexsort((costs, pairs[:, 1], pairs[:, 0]))
    first = order[np.unique(pairs[order] @ [size, 1], return_index=True)[1]]
    return sparse.csr_array((costs[first], tuple(pairs[first].T.astype(np.int32))), shape=(size, size))


def _chains(ends: NDArray, is_node: NDArray) -> list[list[tuple[int, int, int]]]:
    """Runs of (segment, from vertex, to vertex) from node to node."""
    incident: list[list[tuple[int, int]]] = [[] for _ in is_node]
    for segment, (a, b) in enumerate(ends.tolist()):
        incident[a].append((segment, b))
        incident[b].append((segment, a))
    chains, used, stops = [], set(), is_node.tolist()
    for start in np.flatnonzero(is_node).tolist():
        for segment, vertex in incident[start]:
            if segment in used:
                continue
            chain = [(segment, start, vertex)]
            while not stops[vertex]:
                previous = vertex
                segment, vertex = next(link for link in incident[vertex] if link[0] != segment)
                chain.append((segment, previous, vertex))
            used.add(segment)
            chains.append(chain)
    return chains


class _Network:
    """Segments laid end to end, edge by edge. A position is a segment's index plus a fraction of it."""

    def __init__(self, lines: NDArray, speeds_mps: NDArray) -> None:
        segments, owner = segments_of(lines)
        points, listed = index_points(segments)
        once = np.sort(np.unique(np.sort(listed, axis=1), axis=0, return_index=True)[1])
        ends, speeds_mps = listed[once], speeds_mps[owner[once]]
        size = len(points)
        is_node = (np.bincount(listed.ravel(), minlength=size) != 2) | (
            np.bincount(ends.ravel(), minlength=size) != 2
        )

        lengths_m = np.hypot(*(points[ends[:, 0]] - points[ends[:, 1]]).T)
        links = _cheapest_links(ends, lengths_m, size)
        count, component = connected_components(links)
        is_node |= (np.bincount(component[is_node], minlength=count) == 0)[component]  # rings stay whole
        low, high = np.full((count, 2), np.inf), np.full((count, 2), -np.inf)
        np.minimum.at(low, component[is_node], points[is_node])
        np.maximum.at(high, component[is_node], points[is_node])
        for small in np.flatnonzero((high - low).max(axis=1, initial=0) < _SMALLEST_COMPONENT_M):
            members = np.flatnonzero(component == small)
            nodes = np.flatnonzero(is_node[members])
            if len(nodes) <= _LARGEST_EXAMINED_COMPONENT:
                longest_m = dijkstra(links[members][:, members], indices=nodes)[:, nodes].max()
                is_node[members] &= longest_m >= _SMALLEST_COMPONENT_M

        chains = _chains(ends, is_node)
        steps = np.array([step for chain in chains for step in chain], int).reshape(-1, 3)
        self.segments = points[steps[:, 1:]]
        self.edge_starts = np.cumsum([0, *map(len, chains)])
        self.edge_nodes = np.column_stack(
            [steps[self.edge_starts[:-1], 1], steps[self.edge_starts[1:] - 1, 2]]
        )
        self.edge_of_segment = np.repeat(np.arange(len(chains)), np.diff(self.edge_starts))
        lengths_m = lengths_m[steps[:, 0]]
        costs = {"length": lengths_m, "time": lengths_m / speeds_mps[steps[:, 0]]}
        self.cumulative = {weight: np.concatenate([[0], np.cumsum(cost)]) for weight, cost in costs.items()}

    def control_points(self) -> tuple[NDArray, NDArray]:
        """Segment and fraction of every node, and of the points that cut long edges evenly."""
        _, first = np.unique(self.edge_nodes, return_index=True)
        edge, is_last = np.divmod(first, 2)
        along_m = self.cumulative["length"]
        start_m, length_m = along_m[self.edge_starts[:-1]], np.diff(along_m[self.edge_starts])
        parts = np.maximum(2, np.ceil(length_m / _MIDPOINT_SPACING_M)).astype(int)
        cuts = np.where(length_m < 0.75 * _MIDPOINT_SPACING_M, 0, parts - 1)
        cut_edge = np.repeat(np.arange(len(cuts)), cuts)
        number = np.arange(len(cut_edge)) - np.repeat(np.cumsum(cuts) - cuts, cuts) + 1
        cut_m = start_m[cut_edge] + number * (length_m / parts)[cut_edge]
        segment = np.searchsorted(along_m, cut_m, side="right") - 1
        fraction = (cut_m - along_m[segment]) / np.diff(along_m)[segment]
        return np.concatenate([self.edge_starts[edge + is_last] - is_last, segment]), np.concatenate(
            [is_last, fraction]
        )

    def coordinates(self, segment: NDArray, fraction: NDArray) -> NDArray:
        """Where positions lie."""
        return (
            self.segments[segment, 0] * (1 - fraction[:, None])
            + self.segments[segment, 1] * fraction[:, None]
        )

    def snap(self, xy: NDArray) -> tuple[NDArray, NDArray, NDArray]:
        """The indices of the points that lie near the network, and the closest position to each."""
        tree = shapely.STRtree(shapely.linestrings(self.segments))
        matched, segment = tree.query_nearest(
            shapely.points(xy), max_distance=_SNAP_M + 1e-9, all_matches=False
        )
        start, step = self.segments[segment, 0], self.segments[segment, 1] - self.segments[segment, 0]
        return matched, segment, np.clip(((xy[matched] - start) * step).sum(1) / (step**2).sum(1), 0, 1)

    def costs_from(self, segment: NDArray, fraction: NDArray, weight: str) -> "_Routes":
        """Prepare to find the cheapest routes between positions."""
        cumulative = self.cumulative[weight]
        edge, edge_costs = self.edge_of_segment[segment], np.diff(cumulative[self.edge_starts])
        offset = (
            cumulative[segment] + fraction * np.diff(cumulative)[segment] - cumulative[self.edge_starts[edge]]
        )
        nodes, ends = np.unique(self.edge_nodes, return_inverse=True)
        to_ends = np.column_stack([offset, np.maximum(edge_costs[edge] - offset, 0)])
        return _Routes(_cheapest_links(ends, edge_costs, len(nodes)), edge, ends[edge], to_ends)


@dataclass(frozen=True)
class _Routes:
    """Searches run between nodes only. A position on an edge leaves it by one of the edge's two ends."""

    links: sparse.csr_array
    edge: NDArray
    ends: NDArray
    to_ends: NDArray

    def between(self, sources: NDArray) -> NDArray:
        """The (positions, sources) costs."""
        nodes, row = np.unique(self.ends[sources], return_inverse=True)
        from_nodes = dijkstra(self.links, indices=nodes)
        to_nodes = np.minimum(
            *(from_nodes[row[:, end]] + self.to_ends[sources, end, None] for end in (0, 1))
        ).T.copy()
        costs = to_nodes[self.ends[:, 0]] + self.to_ends[:, :1]
        np.minimum(costs, to_nodes[self.ends[:, 1]] + self.to_ends[:, 1:], out=costs)
        target, source = np.nonzero(self.edge[:, None] == self.edge[sources])
        direct = np.abs(self.to_ends[target, 0] - self.to_ends[sources[source], 0])
        costs[target, source] = np.minimum(costs[target, source], direct)
        return costs


def _onto(source: _Network, target: _Network, weight: str) -> float:
    if not len(source.segments) or not len(target.segments):
        return 0.0
    controls = source.control_points()
    # Neighbours share their searches, so batches are taken in the order of the edges.
    order = np.argsort(controls[0], kind="stable")
    controls = controls[0][order], controls[1][order]
    matched, *snapped = target.snap(source.coordinates(*controls))
    own, other = source.costs_from(*controls, weight), target.costs_from(snapped[0], snapped[1], weight)
    pairs, credit = 0, 0.0
    batch_size = max(1, _COSTS_IN_MEMORY // max(len(order), other.links.shape[0]))
    for start in range(0, len(order), batch_size):
        stop = min(len(order), start + batch_size)
        costs = own.between(np.arange(start, stop))
        costs[costs < _LEAST_COST] = np.inf
        pairs += int(np.isfinite(costs).sum())
        batch = np.arange(*np.searchsorted(matched, [start, stop]))
        if len(batch):
            costs = costs[matched][:, matched[batch] - start]
            with np.errstate(invalid="ignore"):
                credit += float(np.fmax(1 - np.abs(costs - other.between(batch)) / costs, 0).sum())
    return credit / pairs if pairs else 0.0


def _network(roads: gpd.GeoDataFrame) -> _Network:
    parts = roads.explode()
    parts = parts[parts.geom_type == "LineString"]
    return _Network(parts.geometry.to_numpy(), speeds_mph(parts) * MPS_PER_MPH)


def _in_metres(frames: list[gpd.GeoDataFrame]) -> list[gpd.GeoDataFrame]:
    placed = next((frame for frame in frames if frame.crs and len(frame.get_coordinates())), None)
    if placed is None:
        return frames
    crs = placed.crs
    if crs.is_geographic or crs.axis_info[0].unit_name != "metre" or crs.to_epsg() == 3857:
        crs = utm_crs(*placed.to_crs(4326).get_coordinates().drop_duplicates().mean())
    return [frame.to_crs(crs) if frame.crs else frame for frame in frames]


def apls(truth: gpd.GeoDataFrame, proposal: gpd.GeoDataFrame, weight: str = "length") -> Apls:
    """Score a proposed network against the true one, by route `"length"` or travel `"time"`.

    Lines join where they share a vertex. Roads with no speed count as 25 mph. Frames with no CRS are in metres.
    """
    if weight not in WEIGHTS:
        raise InputError(f"APLS has no weight {weight!r}. Choose from {', '.join(WEIGHTS)}.")
    true, proposed = map(_network, _in_metres([truth, proposal]))
    forward, backward = _onto(true, proposed, weight), _onto(proposed, true, weight)
    return Apls(
        2 * forward * backward / (forward + backward) if forward and backward else 0.0, forward, backward
    )
