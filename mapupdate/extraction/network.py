"""From an image's road confidences to clean, connected centre lines."""

from collections.abc import Callable

import numpy as np
import shapely
from numpy.typing import NDArray

from mapupdate.extraction.gaps import close_gaps
from mapupdate.extraction.skeleton import prune_spurs, skeleton_segments
from mapupdate.geo.grid import Grid
from mapupdate.geo.lines import Lines, as_lines, merge_lines, merge_segments, network_labels, smooth
from mapupdate.models.confidences import TILE_PX, Confidences
from mapupdate.progress import Progress, silent

ROAD_THRESHOLD = 0.3
_THINNING_MARGIN_PX = 32
_SHORTEST_SPUR_M = 12.0
_SMALLEST_NETWORK_M = 80.0

MaskReader = Callable[[int, int, int, int], NDArray]
"""Gives the boolean road mask of a window: column, row, width, height."""


def thin_by_tiles(read_mask: MaskReader, grid: Grid, progress: Progress = silent) -> Lines:
    """The skeleton of a mask of any size. Thinning is local, so with a margin the tiles' parts meet exactly."""
    tiles, parts = list(grid.tiles(2 * TILE_PX)), []
    for done, index in enumerate(tiles, 1):
        corner = np.multiply(index, 2 * TILE_PX)
        start = np.maximum(corner - _THINNING_MARGIN_PX, 0)
        size = np.minimum(corner + 2 * TILE_PX + _THINNING_MARGIN_PX, (grid.width, grid.height)) - start
        segments = skeleton_segments(read_mask(*start.tolist(), *size.tolist())) + start
        own = ((segments[:, 0] >= corner) & (segments[:, 0] < corner + 2 * TILE_PX)).all(axis=1)
        parts.append(merge_segments(segments[own]))
        progress("Thinning", done, len(tiles))
    return merge_lines(as_lines(np.concatenate(parts)))


def road_network(
    confidences: Confidences, threshold: float = ROAD_THRESHOLD, progress: Progress = silent
) -> Lines:
    """Lines from junction to junction, in pixel coordinates."""
    grid = confidences.grid
    lines = thin_by_tiles(
        lambda *window: confidences.read("road", *window) >= 255 * threshold, grid, progress
    )
    # A road that runs off the image is no spur or fragment, however little of it shows.
    rim = grid.outline().exterior.buffer(2)
    shapely.prepare(rim)
    lines = prune_spurs(lines, _SHORTEST_SPUR_M, spare=rim)
    lines = smooth(lines, spacing=3, rounds=3, tolerance=0.5)
    lines = close_gaps(lines, confidences)
    network = network_labels(lines)
    leaves = np.bincount(network, shapely.intersects(rim, lines)) > 0
    large = np.bincount(network, shapely.length(lines)) >= _SMALLEST_NETWORK_M * np.where(leaves, 0.4, 1)
    return lines[large[network]]
