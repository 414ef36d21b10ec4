"""Road networks as arrays of shapely lines, which join where they share an exact vertex."""

from typing import Any

import numpy as np
import shapely
from numpy.typing import NDArray
from scipy import sparse
from scipy.sparse.csgraph import connected_components

Lines = NDArray[np.object_]


def as_lines(geometries: Any) -> Lines:
    """The two-dimensional, non-empty line parts of any geometries."""
    parts = shapely.get_parts(shapely.get_parts(np.array(geometries, dtype=object, ndmin=1)))
    is_line = (shapely.get_type_id(parts) == shapely.GeometryType.LINESTRING) & (shapely.length(parts) > 0)
    return shapely.force_2d(parts[is_line])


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
    return as_lines(shapely.line_merge(shapely.multilinestrings(lines))) if len(lines) else lines


def split_at_junctions(lines: Lines) -> Lines:
    """The same network, with lines that meet only at their ends."""
    return merge_segments(segments_of(lines)[0])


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


def points_along(lines: Lines, spacing: float) -> tuple[NDArray, NDArray, NDArray]:
    """Midpoints of short pieces of the lines, with the length and the line index of each piece."""
    segments, owner = segments_of(shapely.segmentize(lines, spacing))
    return segments.mean(axis=1), np.linalg.norm(segments[:, 1] - segments[:, 0], axis=1), owner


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
