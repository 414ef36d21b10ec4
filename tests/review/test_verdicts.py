import sqlite3
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import replace

import pytest

from mapupdate.errors import InputError
from mapupdate.review.verdicts import VerdictStore, suggest_filter


def said(result, store=None):
    verdicts = (store or VerdictStore()).verdicts_for(result)
    return {name: verdict for name, verdict in zip(result.candidates["id"], verdicts, strict=True) if verdict}


def test_verdicts_last_and_are_undone_in_order(result, tmp_path):
    first = VerdictStore().set(result, "side", "unsure")
    VerdictStore().set(result, "main", "accept")
    VerdictStore().set(result, "main", "reject")
    assert said(result) == {"main": "reject", "side": "unsure"}
    assert said(result, VerdictStore(tmp_path / "visitor.sqlite")) == {}
    assert said(replace(result, scene=result.scene.reversed())) == {}
    assert VerdictStore().undo(result) == "main"
    assert VerdictStore().undo(result, first) == "side"
    assert said(result) == {"main": "accept"}
    VerdictStore().set(result, "main", "")
    assert said(result) == {}
    assert [VerdictStore().undo(result) for _ in range(3)] == ["main", "main", None]


def test_a_retrace_inherits_only_what_was_seen(result, redraw):
    for name, verdict in {"main": "accept", "side": "reject", "second": "accept", "house": "reject"}.items():
        VerdictStore().set(result, name, verdict)
    retraced = redraw(
        {
            "jittered": ("new_road", "LINESTRING (101 50, 98 150, 101 262)", 0.9),
            "piece": ("new_road", "LINESTRING (100 150, 115 151)", 0.9),
            "much-longer": ("new_road", "LINESTRING (150 50, 150 100, 150 135, 300 135)", 0.9),
            "mixed": ("new_road", "LINESTRING (100 90, 100 150, 160 150)", 0.9),
            "other-kind": ("removed_road", "LINESTRING (100 50, 100 250)", 0.9),
            "same-house": ("new_building", "POLYGON ((116 101, 131 101, 131 112, 116 112, 116 101))", 0.9),
            "terrace": ("new_building", "POLYGON ((115 100, 150 100, 150 112, 115 112, 115 100))", 0.9),
        }
    )
    assert said(retraced) == {"jittered": "accept", "piece": "reject", "same-house": "reject"}
    VerdictStore().set(retraced, "jittered", "unsure")
    assert said(redraw({"again": ("new_road", "LINESTRING (100 50, 100 240)", 0.9)})) == {"again": "unsure"}
    assert said(result) == {"main": "unsure", "side": "reject", "second": "accept", "house": "reject"}


def test_threads_and_processes_lose_nothing(result, tmp_path):
    result.save(tmp_path / "saved")
    script = (
        "import sys; from mapupdate.review.verdicts import *\n"
        "result = Result.load(sys.argv[1]); print(flush=True)\n"
        "for _ in range(30): VerdictStore().set(result, 'side', 'reject')"
    )
    with subprocess.Popen(
        [sys.executable, "-c", script, tmp_path / "saved"], stdout=subprocess.PIPE
    ) as other:
        other.stdout.readline()
        with ThreadPoolExecutor(4) as pool:
            list(pool.map(lambda _: VerdictStore().set(result, "main", "accept"), range(30)))
    assert VerdictStore().set(result, "loop", "unsure") == 61
    assert said(result) == {"main": "accept", "side": "reject", "loop": "unsure"}


def test_a_damaged_or_newer_file_is_left_alone(result, tmp_path):
    store = VerdictStore(tmp_path / "verdicts.sqlite")
    with closing(sqlite3.connect(store.path)) as database:
        database.execute("PRAGMA user_version = 99")
    with pytest.raises(InputError, match="newer format"):
        store.verdicts_for(result)
    store.path.write_text("not a database" * 99)
    with pytest.raises(InputError, match="move it away"):
        store.set(result, "main", "accept")
    assert store.path.read_text() == "not a database" * 99


@pytest.mark.parametrize(("precision", "expected"), [(1, 0.8), (0.75, 0.5), (0.6, 0.5), (0.5, 0.2)])
def test_suggested_filter(precision, expected):
    scores = [0.9, 0.85, 0.8, 0.5, 0.5, 0.4, 0.3, 0.2, 0.1]
    verdicts = ["accept", "unsure", "accept", "accept", "reject", "reject", "reject", "accept", ""]
    assert suggest_filter(scores, verdicts, precision) == expected


def test_no_suggestion_without_evidence():
    assert suggest_filter([], [], 0.9) is None
    assert suggest_filter([0.9, 0.5], ["reject", "accept"], 0.9) is None
