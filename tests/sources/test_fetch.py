import socket

import numpy as np
import pytest
import shapely

from mapupdate.errors import InputError, ServiceError
from mapupdate.files import bundled, cache_dir
from mapupdate.geo.scene import Scene
from mapupdate.sources import overpass
from mapupdate.sources.fetch import (
    EXAMPLES,
    Area,
    Catalogue,
    default_years,
    fetch_scene,
    locate,
    years_on_offer,
)
from tests.local_services import local_services

TOWN = bundled("sample_data") / "town"
BUSY = (429, {"Retry-After": "1"}, b"")


@pytest.fixture(scope="module")
def running():
    with local_services(TOWN) as services:
        yield services


@pytest.fixture
def services(running, tmp_path, monkeypatch):
    for name, value in {**running, "MAPUPDATE_CACHE": str(tmp_path / "cache")}.items():
        monkeypatch.setenv(name, value)
    running.faults.clear()
    running.requests.clear()
    running.reads_per_token = 10**6
    return running


@pytest.fixture
def area(services):
    """Over the seam between the two photos of a year."""
    west, south, east, north = services.bounds
    return Area.around("Middle", (west + east) / 2, (south + north) / 2, 0.4)


def asked(services, prefix):
    return [given for path, given, _ in services.requests if path.startswith(prefix)]


def assert_shows_the_town(scene):
    town = Scene.open(TOWN)
    for date in ("old", "new"):
        (ours, valid), (true, _) = (getattr(each, date).read(scene.grid) for each in (scene, town))
        assert valid.all()
        assert np.abs(ours.astype(int) - true).mean() < 2.5  # a shift of one metre gives 5


def test_a_named_place_becomes_a_scene(services):
    stages = set()
    folder = fetch_scene(locate("Elmtown", 0.7), map_date="old", progress=lambda stage, *_: stages.add(stage))
    scene = Scene.open(folder)
    assert scene.name == "elmtown-united-states-2016-2022"
    assert scene.grid.area_km2 == pytest.approx(0.49, rel=0.02)
    assert (scene.old.date, scene.new.date) == ("2016-09-30", "2022-09-30")
    assert_shows_the_town(scene)
    inside = shapely.box(*scene.grid.bounds)
    assert scene.ways.clip(inside).length.sum() == pytest.approx(
        Scene.open(TOWN).ways.clip(inside).length.sum(), abs=1
    )
    assert set(scene.road_map.features["osm_version"]) == {1}
    assert '[date:"2016-09-30T00:00:00Z"]' in asked(services, "/overpass")[0]["data"]
    assert all(name in (folder / "ATTRIBUTION.txt").read_text() for name in ("USDA", "OpenStreetMap"))
    assert stages == {"Downloading naip 2016", "Downloading naip 2022", "Downloading OpenStreetMap"}
    assert all(headers["User-Agent"].startswith("mapupdate") for *_, headers in services.requests)


def test_years_are_listed_through_every_page(services, area):
    assert years_on_offer(area) == [2016, 2022]
    assert len(asked(services, "/stac/search")) == 2
    assert years_on_offer(EXAMPLES["celina"]) == []
    assert default_years([2012, 2016, 2018, 2020, 2022]) == (2018, 2022)
    assert default_years([2020, 2022]) == (2020, 2022)


def test_the_cache_answers_until_it_is_damaged(services, area, tmp_path):
    key = Scene.open(fetch_scene(area, 2016, 2022)).key
    services.requests.clear()
    assert Scene.open(fetch_scene(area, 2016, 2022, out=tmp_path / "scene")).key == key
    assert not services.requests
    for path in (cache_dir() / "downloads").rglob("*.tif"):
        path.write_bytes(path.read_bytes()[:5000])
    again = Scene.open(fetch_scene(area, 2016, 2022, out=tmp_path / "scene", map_date="none"))
    assert (again.key, again.road_map) == (key, None)


def test_busy_services_and_expired_tokens_are_outlasted(services, area, monkeypatch):
    monkeypatch.setattr(overpass, "BUSY_PAUSE_S", 0.01)
    services.faults.update(
        {"/stac/search": [BUSY], "/token": [BUSY], "/overpass": [(429, {}, b""), (504, {}, b"")]}
    )
    services.reads_per_token = 7
    assert_shows_the_town(Scene.open(fetch_scene(area, 2016, 2022)))
    assert not any(services.faults.values())
    assert len(asked(services, "/token")) > 3


@pytest.mark.parametrize(
    ("prefix", "answers", "message"),
    [
        ("/stac", [(429, {"Retry-After": "3600"}, b"")], "catalogue at 127.0.0.1 is busy"),
        ("/stac", [(200, {}, b"<html>Sign in to this network</html>")], "cannot be used"),
        ("/token", [(403, {}, b"")], "HTTP 403"),
        ("/blob", [(403, {}, b"")] * 99, r"2016_\w+\.tif: cannot be read"),
        ("/overpass", [(200, {}, b"<osm><remark>runtime error: Query timed out</remark></osm>")], "gave up"),
        ("/overpass", [(200, {}, b"<osm><node")], "cannot be used"),
    ],
)
def test_a_failing_service_is_named_and_leaves_nothing(prefix, answers, message, services, area, tmp_path):
    services.faults[prefix] = list(answers)
    with pytest.raises(ServiceError, match=message):
        fetch_scene(area, 2016, 2022, out=tmp_path / "scene", gsd_m=2)
    assert not (tmp_path / "scene").exists()
    services.faults.clear()
    assert len(Scene.open(fetch_scene(area, 2016, 2022, gsd_m=2)).ways)


def test_offline_is_reported_without_retries(services, area, monkeypatch):
    monkeypatch.setattr("time.sleep", lambda seconds: seconds == 0 or pytest.fail("waited"))
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        monkeypatch.setenv("MAPUPDATE_STAC_URL", f"http://127.0.0.1:{closed.getsockname()[1]}")
        with pytest.raises(ServiceError, match="cannot be reached"):
            fetch_scene(area)


def test_tiles_and_wms_show_the_same_ground(services, area):
    tiles, wms = (
        services.url + "/tiles/old/{z}/{x}/{y}?key=secret",
        services.url + "/wms?layers=new&version=1.1.1",
    )
    folder = fetch_scene(area, tiles, wms, map_date="2015-01-01")
    assert_shows_the_town(Scene.open(folder))
    assert not any(b"secret" in path.read_bytes() for path in folder.iterdir())
    with pytest.raises(ServiceError, match="answered with no image"):
        fetch_scene(area, tiles, services.url + "/wms?LAYERS=other")


def test_another_catalogue_needs_no_token(services, area):
    services.reads_per_token = None
    assert_shows_the_town(Scene.open(fetch_scene(area, catalogue=Catalogue.named(services.url + "/stac"))))
    assert not asked(services, "/token")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"old": 2016, "new": 2019}, "Years on offer: 2016, 2022"),
        ({"old": 2022, "new": 2016}, "not before"),
        ({"old": "last year"}, "is no year"),
        ({"map_date": "spring"}, "no date"),
        ({"place": "Nowhere"}, "no such place"),
        ({"place": "celina"}, "no imagery"),
        ({"place": "30.1,-97.9,30.2,-97.8"}, "longitude first"),
        ({"place": (-98, 30, -97, 31)}, "over the limit"),
        ({"out": TOWN}, "not fetched"),
    ],
)
def test_bad_requests_are_refused_before_any_download(options, message, services, area):
    with pytest.raises(InputError, match=message):
        fetch_scene(**{"place": area, **options})
    assert not asked(services, "/blob")
