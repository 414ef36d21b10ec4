"""Road networks as arrays of shapely lines, which join where they share an exact vertex."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import shapely
from numpy.typing import NDArray
from scipy import sparse
from scipy.sparse.csgraph import connected_components

Lines = NDArray[np.object_]


def as_lines(geometries: Any) -> Lines:
    """The two-dimensional, non-empty line parts of any geometries."""
    parts = np.array(geometries, dtype=object, ndmin=1)
    while (shapely.get_type_id(parts) >= shapely.GeometryType.MULTIPOINT).any():
        parts = shapely.get_parts(parts)
    is_line = (shapely.get_type_id(parts) == shapely.GeometryType.LINESTRING) & (shapely.length(parts) > 0)
    return shapely.force_2d(parts[is_line])


def largest(geometry: shapely.Geometry) -> shapely.Geometry:
    """The part with the most area or, among lines, the longest."""
    return max(shapely.get_parts(geometry), key=lambda part: (part.area, part.length), default=geometry)


def segments_of(lines: Lines) -> tuple[NDArray, NDArray]:
    """The (n, 2, 2) straight segments of the lines, and the index of each one's line."""
    xy, owner = shapely.get_coordinates(lines, return_index=True)
    real = (owner[1:] == owner[:-1]) & (xy[1:] != xy[:-1]).any(axis=1)
    return np.stack([xy[:-1][real], xy[1:][real]], axis=1), owner[1:][real]


def merge_segments(segments: NDArray) -> Lines:
    """Chain (n, 2, 2) segments into lines that run from junction to junction."""
    if not len(segments):
        return as_lines([])
    return merge_lines(shapely.linestrings(segments))


def merge_lines(lines: Lines) -> Lines:
    """Join lines wherever exactly two of them end."""
    return shapely.get_parts(shapely.line_merge(shapely.multilinestrings(lines))) if len(lines) else lines


def split_at_junctions(lines: Lines) -> Lines:
    """The same network, with lines that meet only at their ends."""
    return merge_lines(cut_at_shared_vertices(lines)[0])


def index_points(xy: NDArray) -> tuple[NDArray, NDArray]:
    """The distinct points of a (..., 2) array, and each entry's index among them."""
    flat = np.ascontiguousarray(xy, dtype=np.float64).reshape(-1, 2)
    points, index = np.unique(flat.view(np.complex128).ravel(), return_inverse=True)
    return points.view(np.float64).reshape(-1, 2), index.reshape(xy.shape[:-1])


def end_nodes(lines: Lines) -> tuple[NDArray, NDArray, NDArray]:
    """Positions of the lines' end points, the (n, 2) node indices of each line, and each node's degree."""
    xy = shapely.get_coordinates(lines)
    counts = shapely.get_num_coordinates(lines)
    last = np.cumsum(counts) - 1
    points, ends = index_points(np.stack([xy[last - counts + 1], xy[last]], axis=1))
    return points, ends, np.bincount(ends.ravel(), minlength=len(points))


def network_labels(lines: Lines) -> NDArray:
    """For each line, the number of the group that shared vertices connect it to."""
    xy, owner = shapely.get_coordinates(lines, return_index=True)
    points, vertex = index_points(xy)
    size = len(lines) + len(points)
    links = sparse.coo_array((np.ones(len(owner)), (owner, len(lines) + vertex)), shape=(size, size))
    return connected_components(links, directed=False)[1][: len(lines)]


@dataclass(frozen=True)
class Pieces:
    """Short pieces of some lines, in order: each one's midpoint, unit heading, length and line."""

    xy: NDArray
    heading: NDArray
    length: NDArray
    owner: NDArray
    line_count: int

    def means(self, values: NDArray, weights: NDArray | float = 1.0) -> NDArray:
        """Each line's mean, by length, of one value a piece."""
        weights = self.length * weights
        totals = np.bincount(self.owner, weights, self.line_count)
        return np.bincount(self.owner, values * weights, self.line_count) / np.maximum(totals, 1e-9)


def pieces_of(lines: Lines, longest: float) -> Pieces:
    """Cut lines into pieces no longer than given."""
    segments, owner = segments_of(shapely.segmentize(lines, longest))
    vectors = segments[:, 1] - segments[:, 0]
    length = np.hypot(*vectors.T)
    return Pieces(segments.mean(axis=1), vectors / length[:, None], length, owner, len(lines))


def cut_at_shared_vertices(lines: Lines) -> tuple[Lines, NDArray]:
    """Stretches that meet only at their ends, and the index of each one's line."""
    xy, owner = shapely.get_coordinates(shapely.remove_repeated_points(lines), return_index=True)
    vertex = index_points(xy)[1]
    inner = np.zeros(len(xy), bool)
    inner[1:-1] = (owner[1:-1] == owner[:-2]) & (owner[1:-1] == owner[2:])
    # Each shared inner vertex is listed twice, to end one stretch and start the next.
    listed = np.repeat(np.arange(len(xy)), 1 + (inner & (np.bincount(vertex)[vertex] > 1)))
    starts = (np.diff(listed, prepend=-1) == 0) | (np.diff(owner[listed], prepend=-1) != 0)
    stretches = shapely.linestrings(xy[listed], indices=np.cumsum(starts) - 1) if len(xy) else lines[:0]
    return stretches, owner[listed][starts]


def simplify_network(lines: Lines, tolerance: float) -> Lines:
    """Drop needless vertices, but none that lines share."""
    if not len(lines):
        return lines
    stretches, owner = cut_at_shared_vertices(lines)
    xy, stretch = shapely.get_coordinates(shapely.simplify(stretches, tolerance), return_index=True)
    return shapely.remove_repeated_points(shapely.linestrings(xy, indices=owner[stretch]))


def resample(line: shapely.LineString, spacing: float) -> NDArray:
    """Evenly spaced points along a line, with its exact ends."""
    xy = shapely.get_coordinates(line)
    along = np.concatenate([[0], np.cumsum(np.hypot(*np.diff(xy, axis=0).T))])
    wanted = np.linspace(0, along[-1], max(2, round(along[-1] / spacing) + 1))
    return np.column_stack([np.interp(wanted, along, xy[:, 0]), np.interp(wanted, along, xy[:, 1])])


def smooth(lines: Lines, *, spacing: float, rounds: int, tolerance: float) -> Lines:
    """Take the jitter out of lines and drop needless vertices. Their ends stay put."""
    smoothed = np.empty(len(lines), dtype=object)
    for index, line in enumerate(lines):
        xy = resample(line, spacing)
        for _ in range(rounds):
            xy[1:-1] = (xy[:-2] + 2 * xy[1:-1] + xy[2:]) / 4
        smoothed[index] = shapely.linestrings(xy)
    return as_lines(shapely.simplify(smoothed, tolerance))


def join_onto(existing: Lines, added: Lines, *, tolerance: float = 0.3) -> tuple[Lines, Lines]:
    """Make added lines share a vertex with each existing line that one of their ends touches.

    Returns both in their order: the existing lines with vertices inserted, the added ones with ends snapped.
    """
    existing, added = existing.copy(), added.copy()
    tree = shapely.STRtree(existing.copy())
    for end in (0, -1):
        tips = shapely.get_point(added, end)
        for index, target in tree.query_nearest(tips, max_distance=tolerance, all_matches=False).T:
            xy, tip = shapely.get_coordinates(existing[target]), shapely.get_coordinates(tips[index])[0]
            gaps = np.hypot(*(xy - tip).T)
            if gaps.min() <= tolerance:
                tip = xy[gaps.argmin()]
            else:
                pieces = shapely.linestrings(np.stack([xy[:-1], xy[1:]], axis=1))
                after = shapely.distance(pieces, tips[index]).argmin() + 1
                existing[target] = shapely.linestrings(np.insert(xy, after, tip, axis=0))
            moved = shapely.get_coordinates(added[index])
            moved[end] = tip
            added[index] = shapely.linestrings(moved)
    return existing, added
