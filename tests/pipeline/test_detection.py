import json
import shutil
from dataclasses import replace

import cv2
import geopandas as gpd
import numpy as np
import pandas as pd
import pytest
import shapely
from affine import Affine

from mapupdate import Detector, InputError, Result, RoadNetwork, Scene, Thresholds, detect
from mapupdate.change.access import vouched_scores
from mapupdate.change.thresholds import METHODS
from mapupdate.geo.road_map import RoadMap
from mapupdate.scoring.results import apls_of_update, score
from tests.rasters import read, write

EVERYTHING = "roads,removed,buildings"


def traps_of(town):
    return gpd.read_file(town.new.path.with_name("traps.geojson")).to_crs(town.grid.crs)


def metres_on(result, areas):
    return result.kept("new_road").intersection(areas.union_all()).length.sum()


def with_features(scene, **tags_and_geometry):
    added = gpd.GeoDataFrame(tags_and_geometry, crs=scene.grid.crs).to_crs(4326)
    return replace(scene, road_map=RoadMap.open(pd.concat([scene.road_map.features, added])))


@pytest.mark.parametrize("kind", ["new_road", "removed_road", "new_building"])
def test_the_towns_changes_are_found(town, town_result, kind):
    tally = score(town_result, town.truth(), kind)
    assert tally.precision > 0.93
    assert tally.recall > 0.85


def test_traps_fool_one_image_but_not_two(town, town_detector, town_result):
    assert metres_on(town_detector.detect(method="maid"), traps_of(town)) > 200
    assert metres_on(town_result, traps_of(town)) < 10


@pytest.mark.parametrize("method", METHODS)
def test_every_method_finds_the_new_streets(small_town, method):
    result = detect(small_town, Thresholds(), method=method)
    assert score(result, result.scene.truth()).recall > 0.6
    assert result.candidates["score"].between(0, 1).all()


def test_new_streets_can_be_driven_into_only_after_the_update(town, town_result):
    street = town_result.kept("new_road").sort_values("length_m").iloc[-1]
    start, end = (
        town_result.roads_before().geometry.iloc[0].coords[0],
        street.geometry.interpolate(0.5, normalized=True),
    )
    before, after = (
        RoadNetwork.from_roads(roads).route(start, end.coords[0])
        for roads in (town_result.roads_before(), town_result.roads_after())
    )
    assert street.connected
    assert after.geometry.distance(end) < 0.01 < 20 < before.geometry.distance(end)
    apls_before, apls_after = apls_of_update(town_result, town.truth())
    assert apls_after > apls_before


def test_without_a_map_streets_are_found_and_flagged_as_not_connected(town):
    result = detect(town.without_map())
    assert score(result, town.truth()).recall > 0.85
    assert not result.candidates["connected"].any()


def test_a_new_street_is_carried_over_a_paved_stub_to_the_map(shared_data):
    result = detect(shared_data / "levir/test_49")
    assert apls_of_update(result, result.scene.truth())[1] > 0.9


def test_a_street_over_an_old_dirt_track_takes_the_score_of_the_streets_behind_it():
    way_in, behind, apart = [(0, 0), (100, 0)], [(100, 0), (100, 300)], [(0, 500), (100, 500)]
    streets, touches_map = shapely.linestrings([way_in, behind, apart]), np.array([True, False, True])
    assert list(vouched_scores(streets, np.array([0.05, 0.9, 0.05]), touches_map)) == [0.9, 0, 0]


def test_the_same_image_twice_gives_nothing(town):
    assert detect(replace(town, old=town.new), find=EVERYTHING).kept().empty


@pytest.mark.parametrize("date", ["old", "new"])
def test_no_data_is_never_a_change(small_town, tmp_path, date):
    folder = shutil.copytree(small_town, tmp_path / "scene")
    bands, place = read(folder / f"{date}.tif")
    bands[:, :, :512] = 0
    write(folder / f"{date}.tif", bands, **place)
    result = detect(folder, find=EVERYTHING)
    west, south, _, north = result.scene.grid.bounds
    assert not result.kept().intersects(shapely.box(west, south, west + 245, north)).any()


def test_detection_does_not_need_the_truth(small_town, tmp_path):
    folder = shutil.copytree(small_town, tmp_path / "scene")
    (folder / "truth.geojson").write_text("unreadable")
    assert list(detect(folder).candidates["id"]) == list(detect(small_town).candidates["id"])


def test_thresholds_act_in_their_direction(town_detector):
    def traced_m(**values):
        return town_detector.detect(replace(Thresholds(), **values)).candidates["length_m"].sum()

    assert traced_m(new=0.95) < traced_m() < traced_m(old=1.0)


def test_mapped_footways_and_footprints_are_not_proposed(town, town_result):
    street, house = (
        town_result.kept("new_road").sort_values("length_m").iloc[-1],
        town_result.kept("new_building").iloc[0],
    )
    scene = with_features(
        town, highway=["footway", None], building=[None, "house"], geometry=[street.geometry, house.geometry]
    )
    found = set(detect(scene, find=EVERYTHING).candidates["id"])
    assert not {street.id, house.id} & found
    assert len(found) > 0.9 * len(town_result.candidates)


@pytest.mark.parametrize("tag", ["tunnel", "covered"])
def test_a_road_that_cannot_be_seen_is_never_removed(town, tag):
    hidden = replace(town, road_map=RoadMap.open(town.road_map.features.assign(**{tag: "yes"})))
    assert detect(hidden, find="removed").candidates.empty


def test_a_road_under_new_tree_cover_is_not_removed(town, tmp_path):
    bands, place = read(town.old.path)
    green = np.moveaxis(bands[:, ::8, ::8].astype(float), 0, -1) @ [-1.2, 1.6, -0.6]
    row, column = (
        np.array(np.unravel_index(cv2.blur(green, (30, 30))[15:-15, 15:-15].argmax(), green[30:, 30:].shape))
        * 8
    )
    woods = (
        read(town.new.path)[0][:, row : row + 240, column : column + 240]
        * np.array([0.8, 1, 0.7])[:, None, None]
    )
    road = town.ways[town.ways["speed_mph"] == 35].geometry.iloc[3]
    x, y = (int(value) for value in ~place["transform"] @ road.interpolate(0.5, normalized=True).coords[0])
    bands[:, y - 120 : y + 120, x - 120 : x + 120] = woods
    scene = Scene.from_files(town.old.path, write(tmp_path / "new.tif", bands, **place), town.road_map.path)
    detector = Detector(scene.crop(road.centroid.buffer(250).bounds))
    assert (
        detector.evidence.new.read(
            "road", *map(int, ~detector.map_grid.transform @ road.centroid.coords[0]), 1, 1
        )
        < 60
    )
    assert detector.detect(find="removed").kept().empty


def test_buildings_are_valid_and_square(town_result):
    for outline in town_result.kept("new_building").geometry:
        walls = np.diff(outline.exterior.coords, axis=0)
        assert outline.is_valid
        assert (walls[1:] * walls[:-1]).sum(axis=1) == pytest.approx(0, abs=1e-3)


def test_a_result_opens_as_it_was_saved(town_result, tmp_path):
    loaded = Result.load(town_result.save(tmp_path / "town"))
    columns = town_result.candidates.columns.drop("geometry")
    pd.testing.assert_frame_equal(loaded.candidates[columns], town_result.candidates[columns])
    assert loaded.candidates.geom_equals_exact(town_result.candidates, 1e-3).all()
    assert (loaded.thresholds, loaded.scene.grid) == (town_result.thresholds, town_result.scene.grid)


def test_a_result_that_moved_with_its_scene_still_opens(small_town, tmp_path):
    result = detect(shutil.copytree(small_town, tmp_path / "project/scene"))
    result.save(tmp_path / "project/results/scene")
    moved = (tmp_path / "project").rename(tmp_path / "archive")
    assert list(Result.load(moved / "results/scene").candidates["id"]) == list(result.candidates["id"])


def test_a_result_in_a_newer_format_is_refused(town_result, tmp_path):
    settings = town_result.save(tmp_path) / "settings.json"
    settings.write_text(json.dumps(json.loads(settings.read_text()) | {"format_version": 2}))
    with pytest.raises(InputError, match="newer format"):
        Result.load(tmp_path)


def test_a_misaligned_pair_gives_no_ghost_streets(shared_data):
    detector = Detector(Scene.open(shared_data / "levir-misaligned"))
    assert np.hypot(*detector.alignment.old_shift_m) == pytest.approx(35, abs=3)
    kept = detector.detect().kept()
    assert (kept["old_confidence"] < 0.3).all()


def test_a_shifted_map_is_measured_and_results_follow_it(town, town_result):
    moved = town.road_map.features.to_crs(town.grid.crs)
    result = detect(replace(town, road_map=RoadMap.open(moved.set_geometry(moved.translate(14, -9)))))
    assert result.alignment.map_shift_m == pytest.approx((14, -9), abs=1)
    truth = town.truth()
    assert score(result, truth.set_geometry(truth.translate(14, -9))).recall > 0.85
    assert result.kept()["connected"].mean() > 0.8


def test_an_old_image_that_lies_far_off_is_brought_back(town, tmp_path):
    bands, place = read(town.old.path)
    place["transform"] = Affine.translation(170, -60) @ place["transform"]
    scene = Scene.from_files(write(tmp_path / "old.tif", bands, **place), town.new.path)
    assert Detector(scene).alignment.old_shift_m == pytest.approx((170, -60), abs=2)


@pytest.mark.parametrize("turn_deg", [1, 10])
def test_dates_turned_against_each_other_are_refused(town, tmp_path, turn_deg):
    bands, place = read(town.old.path)
    place["transform"] @= (
        Affine.translation(1536, 1536) @ Affine.rotation(turn_deg) @ Affine.translation(-1536, -1536)
    )
    with pytest.raises(InputError, match="no shift can correct"):
        detect(Scene.from_files(write(tmp_path / "old.tif", bands, **place), town.new.path))
