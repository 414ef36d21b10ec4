import numpy as np
import pytest
import shapely
from hypothesis import given
from hypothesis import strategies as st

from mapupdate.geo.lines import as_lines
from mapupdate.scoring.matching import Tally, road_groups, tallies_by_length, tally_by_boxes, tally_one_to_one


def street(y, x0=0, x1=100):
    return shapely.LineString([(x0, y), (x1, y)])


def test_metres_count_within_6_m_and_unsure_ones_not_at_all():
    proposed, scores = as_lines([street(5.9), street(206.1), street(400)]), np.array([0.9, 0.5, 0.9])
    true, unsure = as_lines([street(0), street(200)]), as_lines(street(400))
    loose, strict = tallies_by_length(proposed, scores, true, unsure, np.array([0.5, 0.6]))
    assert (loose.precision, loose.recall) == pytest.approx((0.5, 0.5))
    assert (strict.precision, strict.recall) == pytest.approx((1.0, 0.5))


@given(st.lists(st.tuples(st.floats(0, 60), st.floats(0, 1)), max_size=8))
def test_recall_never_rises_with_the_cut(candidates):
    proposed, scores = (
        as_lines([street(y) for y, _ in candidates]),
        np.array([score for _, score in candidates]),
    )
    tallies = tallies_by_length(
        proposed, scores, as_lines([street(10), street(40)]), as_lines([]), np.linspace(0, 1, 6)
    )
    assert (np.diff([tally.recall for tally in tallies]) <= 1e-9).all()
    assert all(tally.right <= tally.proposed + 1e-9 for tally in tallies)


def test_merged_houses_pass_the_box_match_but_not_one_to_one():
    houses, merged = shapely.box([0, 12], 0, [10, 22], 10), shapely.box([0], 0, [22], 10)
    assert tally_by_boxes(merged, houses) == Tally(1, 1, 2, 2)
    assert tally_one_to_one(merged, houses) == Tally(1, 1, 1, 2)
    assert tally_one_to_one(shapely.box([7], 0, [11], 10), houses[1:]) == Tally(0, 1, 0, 1)


def test_the_box_match_counts_connected_groups():
    proposed = road_groups(as_lines([street(0, 0, 50), street(0, 50, 100), street(300), street(600)]))
    true = road_groups(as_lines(shapely.LineString([(40, -50), (60, 50)])))
    assert tally_by_boxes(proposed, true, as_lines(street(600))) == Tally(1, 2, 1, 1)
