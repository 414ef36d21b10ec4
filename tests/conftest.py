import os
import shutil
from pathlib import Path

import pytest
from hypothesis import settings

from mapupdate import Detector, Scene
from mapupdate.sources.town import generate_town, write_scene

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")

ROOT = Path(__file__).parent.parent


def require(present, reason):
    if not present:
        if os.environ.get("CI") == "true":
            pytest.fail(reason)
        pytest.skip(reason)


@pytest.fixture(scope="session", autouse=True)
def private_folders(tmp_path_factory):
    """Keep the tests out of the user's cache and verdicts."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("MAPUPDATE_CACHE", str(tmp_path_factory.mktemp("cache")))
        patch.setenv("MAPUPDATE_DATA", str(tmp_path_factory.mktemp("data")))
        yield


@pytest.fixture(scope="session")
def shared_data():
    folder = ROOT.parent / "shared" / "data"
    require(folder.is_dir(), "the real data in ../shared/data is absent")
    return folder


@pytest.fixture(scope="session")
def chromium_path():
    path = (
        os.environ.get("MAPUPDATE_CHROMIUM") or shutil.which("chromium") or shutil.which("chromium-browser")
    )
    require(path, "Chromium is not on PATH, and MAPUPDATE_CHROMIUM is not set")
    return path


@pytest.fixture(scope="session")
def town():
    return Scene.open(ROOT / "sample_data" / "town")


@pytest.fixture(scope="session")
def town_detector(town):
    return Detector(town)


@pytest.fixture(scope="session")
def town_result(town_detector):
    return town_detector.detect(find="roads,removed,buildings")


@pytest.fixture(scope="session")
def small_town(tmp_path_factory):
    """The folder of a generated scene of one tile, from a seed that training never uses."""
    folder = tmp_path_factory.mktemp("scenes") / "hamlet"
    write_scene(generate_town(3, 512), folder)
    return folder
