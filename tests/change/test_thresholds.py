from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from mapupdate import InputError, Thresholds
from mapupdate.change.stretches import steady_stretches


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_format_1_file_opens(tmp_path, encoding):
    (tmp_path / "t.json").write_text('{"format_version": 1, "new": 0.3, "old": 0.6, "filter": 0.7}', encoding)
    assert Thresholds.load(tmp_path / "t.json") == Thresholds(0.3, 0.6, 0.7)


def test_saved_thresholds_come_back(tmp_path):
    Thresholds(0.11, 0.22, 0.33).save(tmp_path / "t.json")
    assert Thresholds.load(tmp_path / "t.json") == Thresholds(0.11, 0.22, 0.33)


@pytest.mark.parametrize(
    "text", ["", "3", '{"new": 2}', '{"new": "a"}', '{"new": NaN}', '{"nwe": 0.2}', '{"format_version": 9}']
)
def test_a_bad_file_is_named(tmp_path, text):
    (tmp_path / "t.json").write_text(text)
    with pytest.raises(InputError, match=r"t\.json"):
        Thresholds.load(tmp_path / "t.json")


@given(st.lists(st.booleans(), min_size=1, max_size=60))
def test_stretches_cover_the_line_and_none_is_short(flags):
    stretches = steady_stretches(np.array(flags), np.full(len(flags), 4.0), 20)
    assert (stretches[0][0], stretches[-1][1]) == (0, len(flags))
    assert all(first[1] == second[0] and first[2] != second[2] for first, second in pairwise(stretches))
    assert len(stretches) == 1 or all(stop - start >= 5 for start, stop, _ in stretches)
