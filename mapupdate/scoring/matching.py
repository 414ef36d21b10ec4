"""Precision and recall of proposed changes against labelled ones. Geometries are in metres."""

from dataclasses import astuple, dataclass

import numpy as np
import shapely
from numpy.typing import NDArray
from scipy import sparse
from scipy.sparse.csgraph import maximum_bipartite_matching

from mapupdate.geo.lines import Lines, as_lines, network_labels, pieces_of

MATCH_WITHIN_M = 6.0
MATCH_IOU = 0.2


@dataclass(frozen=True)
class Tally:
    """Metres or counts. Tallies add up over scenes."""

    right: float = 0.0
    proposed: float = 0.0
    found: float = 0.0
    true: float = 0.0

    def __add__(self, other: "Tally") -> "Tally":
        return Tally(*np.add(astuple(self), astuple(other)).tolist())

    @property
    def precision(self) -> float:
        """The share of what was proposed that is right. NaN if nothing was."""
        return self.right / self.proposed if self.proposed else float("nan")

    @property
    def recall(self) -> float:
        """The share of the truth that was found. NaN if there is none."""
        return self.found / self.true if self.true else float("nan")


def _near(xy: NDArray, lines: Lines) -> NDArray:
    hits = shapely.STRtree(lines).query(shapely.points(xy), "dwithin", MATCH_WITHIN_M)[0]
    return np.bincount(hits, minlength=len(xy)) > 0


def judge_lines(proposed: Lines, true: Lines, unsure: Lines) -> tuple[NDArray, NDArray]:
    """The right and the wrong metres of each proposed line. Metres on an unsure road are neither."""
    pieces = pieces_of(proposed, 1.0)
    right = _near(pieces.xy, true)
    wrong = ~right & ~_near(pieces.xy, unsure)
    right_m, wrong_m = (
        np.bincount(pieces.owner, pieces.length * part, len(proposed)) for part in (right, wrong)
    )
    return right_m, wrong_m


def tallies_by_length(
    proposed: Lines, scores: NDArray, true: Lines, unsure: Lines, cuts: NDArray
) -> list[Tally]:
    """For each cut of the scores: a metre counts when it lies within 6 m of the other side."""
    right_m, wrong_m = judge_lines(proposed, true, unsure)
    pieces = pieces_of(true, 1.0)
    piece, line = shapely.STRtree(proposed).query(shapely.points(pieces.xy), "dwithin", MATCH_WITHIN_M)
    best = np.full(len(pieces.xy), -np.inf)
    np.maximum.at(best, piece, scores[line])
    return [
        Tally(
            right_m @ (scores >= cut),
            (right_m + wrong_m) @ (scores >= cut),
            pieces.length @ (best >= cut),
            pieces.length.sum(),
        )
        for cut in cuts
    ]


def road_groups(lines: Lines) -> NDArray:
    """Connected lines gathered into one geometry a group, which is what the paper counts."""
    labels = network_labels(lines)
    order = np.argsort(labels, kind="stable")
    return shapely.multilinestrings(lines[order], indices=np.unique(labels, return_inverse=True)[1][order])


def tally_by_boxes(proposed: NDArray, true: NDArray, unsure: Lines | None = None) -> Tally:
    """The paper's match: bounding boxes that intersect. An unmatched proposal mostly on unsure roads is left out."""
    proposal, truth = shapely.STRtree(true).query(proposed)
    unmatched = np.delete(proposed, proposal)
    wrong = len(unmatched)
    if unsure is not None:
        wrong = sum(
            judge_lines(as_lines(group), as_lines([]), unsure)[1].sum() > group.length / 2
            for group in unmatched
        )
    right = len(proposed) - len(unmatched)
    return Tally(right, right + int(wrong), len(np.unique(truth)), len(true))


def match_one_to_one(proposed: NDArray, true: NDArray) -> NDArray:
    """For each proposal, its truth or -1, in the largest pairing of boxes with an IoU of 0.2 or more."""
    boxes, true_boxes = shapely.envelope(proposed), shapely.envelope(true)
    proposal, truth = shapely.STRtree(true_boxes).query(boxes)
    shared = shapely.area(shapely.intersection(boxes[proposal], true_boxes[truth]))
    fits = shared >= MATCH_IOU * (shapely.area(boxes[proposal]) + shapely.area(true_boxes[truth]) - shared)
    pairs = sparse.csr_matrix(
        (np.ones(fits.sum()), (proposal[fits], truth[fits])), (len(proposed), len(true))
    )
    return maximum_bipartite_matching(pairs, perm_type="column")


def tally_one_to_one(proposed: NDArray, true: NDArray) -> Tally:
    """Each true building vouches for one proposal at most, so merged or split houses cost."""
    matched = int((match_one_to_one(proposed, true) >= 0).sum())
    return Tally(matched, len(proposed), matched, len(true))
