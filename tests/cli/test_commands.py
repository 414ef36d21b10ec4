import json
import shutil
import subprocess
import sys
from itertools import product

import geopandas as gpd
import pandas as pd
import pytest
import rasterio

from mapupdate import Thresholds
from mapupdate.cli import main
from mapupdate.models.weights import SHIPPED_DIR
from mapupdate.sources.looks import LOOKS
from mapupdate.training.mixtures import LOOK_SETS, Sources, is_held_out_tile, mvoi


@pytest.fixture
def run(monkeypatch, capsys):
    def run(*words):
        monkeypatch.setattr(sys, "argv", ["mapupdate", *map(str, words)])
        with pytest.raises(SystemExit) as stop:
            main()
        return stop.value.code, *capsys.readouterr()

    return run


def test_help_loads_no_heavy_library():
    code = "import sys, mapupdate.cli; print({'torch', 'numpy', 'geopandas', 'streamlit'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"


def test_detect_runs_the_embedded_town_and_keeps_the_file_contract(run, tmp_path):
    Thresholds(filter=0.61).save(tmp_path / "t.json")
    assert run("detect", "--out", tmp_path, "--thresholds", tmp_path / "t.json", "--t-old", 0.45)[0] == 0
    candidates = gpd.read_file(tmp_path / "town/candidates.geojson")
    assert candidates.crs == "EPSG:4326"
    assert candidates["id"].is_unique
    assert set(candidates["kind"]) == {"new_road"}
    assert list(candidates["kept"]) == list(candidates["score"] >= 0.61)
    settings = json.loads((tmp_path / "town/settings.json").read_text())
    assert (settings["thresholds"]["old"], settings["thresholds"]["filter"]) == (0.45, 0.61)
    assert len(settings["weights"]["roads"]["sha256"]) == 64


def test_one_bad_scene_stops_no_other_and_leaves_nothing(run, small_town, tmp_path):
    bad = shutil.copytree(small_town, tmp_path / "bad")
    (bad / "new.tif").write_text("not an image")
    code, _, errors = run("detect", bad, small_town, "--out", tmp_path / "out")
    assert code == 1
    assert errors.count("\n") == 1
    assert "new.tif: is damaged" in errors
    assert [path.name for path in (tmp_path / "out").iterdir()] == ["hamlet"]


def test_inputs_that_would_share_an_output_are_refused(run, small_town, tmp_path):
    twin = shutil.copytree(small_town, tmp_path / "hamlet")
    assert "share one output" in run("detect", twin, small_town, "--out", tmp_path / "out")[2]
    assert (
        "share one output"
        in run("extract", twin / "new.tif", small_town / "new.tif", "--out", tmp_path / "out")[2]
    )


@pytest.mark.skipif(sys.platform == "win32", reason="file size limits are POSIX only")
def test_a_failed_write_keeps_the_earlier_result(run, small_town, tmp_path):
    import resource

    assert run("detect", small_town, "--out", tmp_path)[0] == 0
    before = {path: path.read_bytes() for path in (tmp_path / "hamlet").iterdir()}
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (500, limits[1]))
    try:
        code, _, errors = run("detect", small_town, "--out", tmp_path, "--t-filter", 0.9)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert code == 1
    assert "cannot be written" in errors
    assert {path: path.read_bytes() for path in (tmp_path / "hamlet").iterdir()} == before


def test_extract_then_apls(run, small_town, tmp_path):
    assert run("extract", small_town / "old.tif", "--out", tmp_path)[0] == 0
    scores = json.loads(run("apls", small_town / "roads.geojson", tmp_path / "old.geojson", "--json")[1])
    assert scores["length"]["score"] > 0.5
    assert 0 < scores["time"]["score"] <= 1


def test_evaluate_writes_numbers_and_figures(run, small_town, tmp_path):
    code, printed, _ = run("evaluate", small_town, "--method", "all", "--out", tmp_path)
    assert code == 0
    assert "deeproadmapper" in printed
    assert {path.name for path in tmp_path.iterdir()} == {"evaluation.json", "new_road.html", "apls.html"}


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["--find", "rivers"], "Choose from roads"),
        (["--method", "guess"], "no method"),
        (["--t-new", "7"], "from 0 to 1"),
        (["--old", "a.tif"], "both --old and --new"),
        (["--bands", "r,g,b"], "like 3,2,1"),
        (["--bands", "1,2,9"], "has 3 band"),
        (["--weights", "."], "holds neither"),
    ],
)
def test_bad_options_get_one_message(run, tmp_path, words, cause):
    code, _, errors = run("detect", "--out", tmp_path / "out", *words)
    assert code == 1
    assert cause in errors
    assert not (tmp_path / "out").exists()


def test_an_mvoi_folder_trains_on_some_tiles_and_is_scored_on_the_others(run, small_town, tmp_path):
    tiles = {is_held_out_tile(tile): tile for tile in (f"733601_{3725139 + 450 * n}" for n in range(20))}
    with rasterio.open(small_town / "old.tif") as image:
        rgb, place = image.read(), {"crs": image.crs, "transform": image.transform}
    blue_first = rgb[[2, 1, 0, 1]].astype("uint16") * 6 + 200
    for look, tile in product((LOOKS[0], LOOKS[-1]), tiles.values()):
        collect = f"Atlanta_nadir{look.folder_angle_deg}_catid_{look.catalog_id}"
        path = tmp_path / f"Pan-Sharpen_{collect}_{tile}.tif"
        with rasterio.open(path, "w", "GTiff", *rgb.shape[:0:-1], 4, dtype="uint16", **place) as chip:
            chip.write(blue_first)
        shutil.copy(small_town / "roads.geojson", tmp_path / f"spacenet-roads_{tile}_speed.geojson")
    assert len(mvoi(Sources(mvoi=tmp_path, looks=LOOK_SETS["VOFF"]))) == 1

    weights, short = tmp_path / "weights", ["--steps", 1, "--batch-size", 2, "--learning-rate", 1e-5]
    run(
        "train",
        "roads",
        "--mvoi",
        tmp_path,
        "--mix",
        "mvoi=1",
        "--start",
        SHIPPED_DIR,
        "--out",
        weights,
        *short,
    )
    run("look-angles", "--mvoi", tmp_path, "--model", f"mine={weights}", "--out", tmp_path)
    table = pd.read_csv(tmp_path / "look_angles.csv")
    assert table[["bin", "subjects", "simulated"]].to_numpy().tolist() == [
        ["NADIR", 1, False],
        ["VOFF", 1, False],
    ]
    assert table["apls_length"].min() > 0.6
