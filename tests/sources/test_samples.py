import hashlib
import json
import shutil

import numpy as np
import pytest

from mapupdate.errors import InputError, ServiceError
from mapupdate.geo.scene import Scene
from mapupdate.sources.samples import MIRROR_VARIABLE, SAMPLES
from tests.local_services import local_services


@pytest.fixture(autouse=True)
def empty_cache_and_mirror(tmp_path, monkeypatch):
    monkeypatch.setenv("MAPUPDATE_CACHE", str(tmp_path / "cache"))
    monkeypatch.setenv(MIRROR_VARIABLE, str(tmp_path / "mirror"))


@pytest.fixture
def mirror(shared_data, monkeypatch):
    monkeypatch.setenv(MIRROR_VARIABLE, str(shared_data / "originals"))


def test_the_town_comes_first_and_needs_no_download():
    town = next(iter(SAMPLES.values()))
    assert (town.name, town.is_generated, town.is_downloaded, town.is_real_place) == (
        "town",
        True,
        True,
        False,
    )
    assert len(town.open().ways) > 10


@pytest.mark.parametrize("number", [49, 10, 38, 6])
def test_levir_samples_lie_under_their_labels(number, mirror, shared_data):
    sample = SAMPLES[f"levir-{number}"]
    assert not sample.is_downloaded
    scene, reference = sample.open(), Scene.open(shared_data / "levir" / f"test_{number}")
    assert sample.is_downloaded
    assert scene.grid == reference.grid
    for date in ("old", "new"):
        ours, theirs = (getattr(each, date).read(scene.grid)[0].astype(int) for each in (scene, reference))
        assert np.abs(ours - theirs).mean() < 3
    assert scene.ways.length.sum() == pytest.approx(reference.ways.length.sum())
    assert list(scene.truth()["kind"]) == [
        kind for kind in reference.truth()["kind"] if kind != "new_building"
    ]


def test_a_damaged_download_is_fetched_again(mirror):
    sample = SAMPLES["claremont"]
    key = sample.open().key
    (sample.folder / "old.tif").write_bytes(b"damaged")
    assert sample.open().key == key


def test_without_a_mirror_the_publisher_is_asked(small_town, tmp_path, monkeypatch):
    sample, reports = SAMPLES["claremont"], []
    monkeypatch.delenv(MIRROR_VARIABLE)
    monkeypatch.setattr("mapupdate.sources.samples.bundled", lambda _: tmp_path)
    with local_services(small_town) as services:
        services.reads_per_token = None
        path, blob = next(iter(services.blobs.items()))
        entry = {"url": services.url + path, "sha256": hashlib.sha256(blob).hexdigest()}
        (tmp_path / "registry.json").write_text(json.dumps(dict.fromkeys(sample.originals, entry)))
        services.faults["/blob"] = [(404, {}, b"")]
        with pytest.raises(ServiceError, match="HTTP 404"):
            sample.open()
        sample.open(lambda _stage, done, total, remark: reports.append((done, total)))
    assert (sample.folder / "new.tif").read_bytes() == blob
    assert reports[-1] == (len(blob) // 1024,) * 2


def test_a_wrong_or_missing_file_is_not_kept(shared_data, tmp_path):
    sample = SAMPLES["claremont"]
    with pytest.raises(InputError, match=MIRROR_VARIABLE):
        sample.open()
    (tmp_path / "mirror" / "naip").mkdir(parents=True)
    shutil.copy(shared_data / "originals" / sample.originals[1], tmp_path / "mirror" / sample.originals[0])
    with pytest.raises(ServiceError, match="checksum"):
        sample.open()
    assert not list(sample.folder.iterdir())
