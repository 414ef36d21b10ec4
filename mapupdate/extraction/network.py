"""From an image's road confidences to clean, connected centre lines."""

import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor

import cv2
import numpy as np
import shapely
from numpy.typing import NDArray

from mapupdate.extraction.gaps import close_gaps
from mapupdate.extraction.skeleton import prune_spurs, skeleton_segments
from mapupdate.geo.grid import Grid, TileIndex
from mapupdate.geo.lines import (
    Lines,
    end_nodes,
    merge_lines,
    merge_segments,
    network_labels,
    pieces_of,
    smooth,
)
from mapupdate.models.confidences import TILE_PX, Confidences
from mapupdate.progress import Progress, silent

ROAD_THRESHOLD = 0.28
CREST_PX, CREST_SHARE = 7, 0.6
DEAD_END_CONFIDENCE, LINK_CONFIDENCE = 0.48, 0.3
_JUNCTION_M = 15.0
_THINNING_TILE_PX, _THINNING_MARGIN_PX = 2 * TILE_PX, 32
_SHORTEST_SPUR_M = 12.0
_SMALLEST_NETWORK_M = 80.0

MaskReader = Callable[[int, int, int, int], NDArray]
"""Gives the boolean road mask of a window: column, row, width, height."""


def thin_by_tiles(read_mask: MaskReader, grid: Grid, progress: Progress = silent) -> Lines:
    """The skeleton of a mask of any size. Thinning is local, so with a margin the tiles' parts meet exactly."""

    def thin(index: TileIndex) -> Lines:
        corner = np.multiply(index, _THINNING_TILE_PX)
        start = np.maximum(corner - _THINNING_MARGIN_PX, 0)
        size = np.minimum(corner + _THINNING_TILE_PX + _THINNING_MARGIN_PX, (grid.width, grid.height)) - start
        segments = skeleton_segments(read_mask(*start.tolist(), *size.tolist())) + start
        own = ((segments[:, 0] >= corner) & (segments[:, 0] < corner + _THINNING_TILE_PX)).all(axis=1)
        # Without the vertices inside straight runs, a large area's lines take a third of the memory.
        return shapely.simplify(merge_segments(segments[own]), 0, preserve_topology=False)

    tiles, parts = list(grid.tiles(_THINNING_TILE_PX)), []
    with ThreadPoolExecutor(min(8, os.cpu_count() or 1)) as threads:
        for lines in threads.map(thin, tiles):
            parts.append(lines)
            progress("Thinning", len(parts), len(tiles))
    return merge_lines(np.concatenate(parts))


def _crests(confidences: Confidences, least: float, window: tuple[int, int, int, int]) -> NDArray:
    """Confident pixels near the crest of their road, which keeps close carriageways apart."""
    road = confidences.read("road", *window)
    crest = cv2.dilate(road, cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (CREST_PX, CREST_PX)))
    return (road >= 255 * least) & (road >= cv2.convertScaleAbs(crest, alpha=CREST_SHARE))


def _prune_doubtful(lines: Lines, confidences: Confidences) -> Lines:
    """Drop lines that the direction head doubts. One that links two roads needs less than one that leads nowhere."""
    for _ in range(2):
        pieces = pieces_of(lines, 6)
        confidence = pieces.means(confidences.along(pieces.xy, pieces.heading))
        _, ends, degree = end_nodes(lines)
        needed = np.where(shapely.length(lines) < _JUNCTION_M, 0, LINK_CONFIDENCE)
        lines = merge_lines(
            lines[confidence >= np.where((degree[ends] == 1).any(axis=1), DEAD_END_CONFIDENCE, needed)]
        )
    return lines


def road_network(
    confidences: Confidences, threshold: float = ROAD_THRESHOLD, progress: Progress = silent
) -> Lines:
    """Lines from junction to junction, in pixel coordinates."""
    grid = confidences.grid
    lines = thin_by_tiles(lambda *window: _crests(confidences, threshold, window), grid, progress)
    # A road that runs off the image is no spur or fragment, however little of it shows.
    rim = grid.outline().exterior.buffer(2)
    shapely.prepare(rim)
    lines = prune_spurs(lines, _SHORTEST_SPUR_M, spare=rim)
    lines = smooth(lines, spacing=3, rounds=3, tolerance=0.5)
    lines = close_gaps(lines, confidences)
    lines = prune_spurs(_prune_doubtful(lines, confidences), _SHORTEST_SPUR_M, spare=rim)
    network = network_labels(lines)
    leaves = np.bincount(network, shapely.intersects(rim, lines)) > 0
    large = np.bincount(network, shapely.length(lines)) >= _SMALLEST_NETWORK_M * np.where(leaves, 0.4, 1)
    return lines[large[network]]
