"""From a road mask to centre lines."""

import cv2
import numpy as np
import shapely
from numpy.typing import NDArray
from skimage.morphology import skeletonize

from mapupdate.geo.lines import Lines, end_nodes, merge_lines, merge_segments, smooth

_BORDER_PX = 8


def _clean(mask: NDArray, min_area_px: int) -> NDArray:
    """A copy of a boolean mask without its small blobs and holes."""
    cleaned = mask.astype(np.uint8)
    outlines, hierarchy = cv2.findContours(cleaned, cv2.RETR_CCOMP, cv2.CHAIN_APPROX_SIMPLE)
    for outline, (*_, parent) in zip(outlines, hierarchy[0].tolist() if outlines else [], strict=True):
        is_hole = parent >= 0
        # Outlines run through the mask's edge pixels: half of those count toward a blob, and against a hole.
        if cv2.contourArea(outline) + cv2.arcLength(outline, True) * (-0.5 if is_hole else 0.5) < min_area_px:
            cv2.drawContours(cleaned, [outline], 0, int(is_hole), cv2.FILLED)
    return cleaned.view(bool)


def skeleton_segments(mask: NDArray, *, min_area_px: int = 30) -> NDArray:
    """Clean and thin a boolean mask into (n, 2, 2) segments between neighbouring pixel centres."""
    # Repeating the border keeps thinning from pulling roads back from the image's edge.
    padded = np.pad(mask, _BORDER_PX, mode="edge")
    cleaned = _clean(padded, min_area_px)
    thin = np.pad(skeletonize(cleaned)[_BORDER_PX:-_BORDER_PX, _BORDER_PX:-_BORDER_PX], 1)
    rows, columns = np.nonzero(thin)
    right, left, down = thin[rows, columns + 1], thin[rows, columns - 1], thin[rows + 1, columns]
    # A diagonal link is left out where two straight ones go round the same corner.
    links = {
        (1, 0): right,
        (0, 1): down,
        (1, 1): thin[rows + 1, columns + 1] & ~right & ~down,
        (-1, 1): thin[rows + 1, columns - 1] & ~left & ~down,
    }
    centres = np.column_stack([columns, rows]) - 0.5
    return np.concatenate([np.stack([centres[has], centres[has] + step], 1) for step, has in links.items()])


def prune_spurs(lines: Lines, min_length: float, *, spare: shapely.Geometry | None = None) -> Lines:
    """Remove short dead ends and tiny loops, except dead ends that reach into `spare`."""
    for _ in range(4):
        if not len(lines):
            break
        points, ends, degree = end_nodes(lines)
        loose = degree == 1
        if spare is not None:
            loose &= ~shapely.intersects_xy(spare, *points.T)
        length = shapely.length(lines)
        spur = loose[ends].any(axis=1) & (length < min_length)
        # Of the short prongs of a forked road end, the longest is the road itself.
        root = np.where(loose[ends[:, 0]], ends[:, 1], ends[:, 0])
        prongs = np.bincount(root[spur], minlength=len(points))
        longest = np.zeros(len(points))
        np.maximum.at(longest, root[spur], length[spur] + np.flatnonzero(spur) * 1e-9)
        is_longest = length + np.arange(len(lines)) * 1e-9 == longest[root]
        spur &= ~(is_longest & (prongs[root] > 1) & (degree[root] == prongs[root] + 1))
        spur |= (ends[:, 0] == ends[:, 1]) & (length < 2 * min_length)
        if not spur.any():
            break
        lines = merge_lines(lines[~spur])
    return lines


def thin_mask(mask: NDArray, *, min_spur_px: float = 6) -> Lines:
    """The centre lines of a clean boolean mask, such as a label, in pixel coordinates."""
    lines = prune_spurs(merge_segments(skeleton_segments(mask)), min_spur_px)
    return smooth(lines, spacing=2, rounds=2, tolerance=0.4)
