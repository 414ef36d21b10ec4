"""However the work is divided, stopped or moved, the result is the same."""

import subprocess
import sys

import psutil
import pytest
from distributed import LocalCluster

from mapupdate import Detector, detect
from mapupdate.models import cache


class StoppedError(Exception):
    pass


@pytest.fixture
def empty_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("MAPUPDATE_CACHE", str(tmp_path / "cache"))


def ids(result):
    return list(result.candidates.loc[result.candidates["kind"] == "new_road", "id"])


def test_a_stopped_run_resumes_without_redoing_tiles(town, town_result, empty_cache):
    def stop_after_four(stage, done, total, remark=""):
        if done == 4:
            raise StoppedError

    with pytest.raises(StoppedError):
        Detector(town, progress=stop_after_four)
    resumed = Detector(town)
    assert resumed.evidence.new.computed_tiles == 9 - 4
    assert ids(resumed.detect()) == ids(town_result)


def test_streets_are_neither_split_nor_doubled_at_tile_borders(town, town_result):
    west, south, east, north = town.grid.bounds
    part = town.crop((west + 192, south, east, north - 192))
    whole, moved = (result.kept("new_road").clip(part.grid.bounds) for result in (town_result, detect(part)))
    assert moved.length.sum() == pytest.approx(whole.length.sum(), rel=0.05)
    assert moved.buffer(5, cap_style="flat").union_all().area > 0.95 * 10 * moved.length.sum()
    assert moved["connected"].mean() > 0.9


def test_a_cluster_that_loses_a_worker_gives_the_same_result(town, town_result, empty_cache):
    options = {"n_workers": 2, "threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": None}
    with LocalCluster(**options) as cluster:
        victim, killed = cluster.workers[0].process.process, []

        def kill_one(stage, done, total, remark=""):
            if done == 2 and not killed:
                killed.append(victim.pid)
                psutil.Process(victim.pid).kill()

        result = detect(town, scheduler=cluster.scheduler_address, progress=kill_one)
    assert killed
    assert ids(result) == ids(town_result)


def test_two_processes_share_an_empty_cache(small_town, tmp_path, empty_cache):
    command = [sys.executable, "-m", "mapupdate", "detect", small_town, "--out"]
    runs = [subprocess.Popen([*command, tmp_path / name]) for name in "ab"]
    assert [run.wait() for run in runs] == [0, 0]
    first, second = ((tmp_path / name / "hamlet/candidates.geojson").read_text() for name in "ab")
    assert first == second
    assert all(cache.load(path) for path in cache.tiles_dir().glob("*/*"))


def test_damaged_cache_entries_are_computed_again(small_town, empty_cache):
    before = detect(small_town)
    for number, path in enumerate(cache.tiles_dir().glob("*/*.tile")):
        blob = path.read_bytes()
        path.write_bytes([b"", blob[: len(blob) // 2], blob[:-40] + bytes(40)][number % 3])
    assert ids(detect(small_town)) == ids(before)


def test_the_cache_is_trimmed_to_its_cap(small_town, empty_cache, monkeypatch):
    monkeypatch.setenv("MAPUPDATE_CACHE_GB", "0.0002")
    assert not detect(small_town).kept().empty
    assert 0 < sum(path.stat().st_size for path in cache.tiles_dir().glob("*/*.tile")) <= 200_000
