"""New buildings (section 4.1): footprints in the new image that the old image and the map lack."""

from itertools import compress

import numpy as np
import shapely
from numpy.typing import NDArray

from mapupdate.change.candidates import Found, change_score
from mapupdate.change.evidence import Evidence, Run
from mapupdate.change.thresholds import KINDS
from mapupdate.extraction.footprints import CORE_THRESHOLD, building_pixels
from mapupdate.extraction.outlines import set_apart, square_off, wall_angles
from mapupdate.geo.grid import TileIndex
from mapupdate.models.confidences import TILE_PX
from mapupdate.models.layer import TiledLayer

ABSENT_BELOW = 0.3
"""The mean confidence over a footprint under which the old image has no building there."""

_BUILDING_FADE = {0.45: 0.0, 0.62: 1.0}
_HOUSE_M2 = 200
_MAPPED_SHARE = 0.3
_POINTS_A_FOOTPRINT = 64


def _means(layer: TiledLayer, name: str, points: NDArray) -> NDArray:
    return layer.sample(name, points.reshape(-1, 2)).reshape(points.shape[:2]).mean(axis=1)


def _in_tile(evidence: Evidence, index: TileIndex, *, compare: bool) -> list[tuple[shapely.Polygon, NDArray]]:
    """Each likely new building's outline, and some points spread over it."""
    buildings = list(building_pixels(evidence.new, index))
    spread = np.linspace(0, 1, _POINTS_A_FOOTPRINT, endpoint=False)
    points = np.array([pixels[(spread * len(pixels)).astype(int)] for pixels in buildings]).reshape(
        -1, len(spread), 2
    )
    is_new = np.ones(len(points), bool)
    if compare:
        is_new = (_means(evidence.old, "building", points) < ABSENT_BELOW) & (
            _means(evidence.old, "valid", points) > 0.95
        )
    buildings = list(compress(buildings, is_new))
    angles = wall_angles(evidence.new.imagery, evidence.new.grid, buildings)
    return list(zip(map(square_off, buildings, angles), points[is_new], strict=True))


def find_new_buildings(
    evidence: Evidence, mapped: NDArray, run: Run, *, compare: bool, use_filter: bool
) -> Found:
    """BldgSeg; with `compare`, BldgSeg Cmp; with the filter too, Cmp+Filter. `mapped` are known footprints."""
    tiles = [
        index
        for index in evidence.new.grid.tiles(TILE_PX)
        if evidence.new.tile(index)["core"].max() >= 255 * CORE_THRESHOLD
    ]
    if compare:
        evidence.old.fill(tiles, run.workers, run.progress)
    buildings = []
    for done, index in enumerate(tiles, 1):
        buildings += _in_tile(evidence, index, compare=compare)
        run.progress("Outlining buildings", done, len(tiles))
    outlines = np.array([outline for outline, _ in buildings], dtype=object)
    points = np.array([points for _, points in buildings]).reshape(-1, _POINTS_A_FOOTPRINT, 2)

    # A small footprint is often a piece of a larger roof, so it needs more confidence.
    wholeness = np.minimum(1, shapely.area(outlines) / _HOUSE_M2) ** 0.25
    outlines = set_apart(outlines)
    building, known = shapely.STRtree(mapped).query(outlines, "intersects")
    overlaps_m2 = shapely.area(shapely.intersection(outlines[building], shapely.make_valid(mapped[known])))
    # An emptied outline has no area, so it goes too.
    unmapped = np.bincount(building, overlaps_m2, len(outlines)) < _MAPPED_SHARE * shapely.area(outlines)
    outlines, points = outlines[unmapped], points[unmapped]

    confidence = _means(evidence.new, "building", points)
    sureness = confidence * wholeness[unmapped]
    found = {"geometry": outlines, "new_confidence": confidence, "score": sureness}
    if compare:
        found["old_confidence"] = _means(evidence.old, "building", points)
    if use_filter:
        layer = evidence.mismatch[KINDS["buildings"]]
        run.fill_under(layer, points.reshape(-1, 2))
        found["mismatch"] = _means(layer, "mismatch", points)
        found["score"] = change_score(found["mismatch"], sureness, _BUILDING_FADE)
    return found
