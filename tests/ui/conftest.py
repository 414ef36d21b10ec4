"""One server, started as a user would from another folder, under a base path, and one browser."""

import os
import re
import shutil
import subprocess
import sys
from dataclasses import dataclass, replace
from pathlib import Path

import geopandas as gpd
import numpy as np
import pytest
import shapely
from playwright.sync_api import expect, sync_playwright

from mapupdate import detect
from mapupdate.change.candidates import candidate_table
from mapupdate.files import bundled
from tests.local_services import local_services
from tests.ui.browsing import WAIT_MS

BASE_PATH = "demo/maps"
MARKUP = "<img src=x onerror=alert(1)> **bold**"


@dataclass
class Server:
    url: str
    scenes: Path
    markup: str = MARKUP


def write_scenes(folder, small_town):
    """A labelled scene whose streets have markup for names, a broken one, and a result of 5,000 candidates."""
    hamlet = shutil.copytree(small_town, folder / "a-hamlet")
    gpd.read_file(hamlet / "roads.geojson").assign(name=MARKUP).to_file(hamlet / "roads.geojson")
    (folder / "broken").mkdir()
    (folder / "broken" / "old.tif").write_text("not an image")
    result, rng = detect(hamlet), np.random.default_rng(0)
    starts = rng.uniform(*np.reshape(result.scene.grid.bounds, (2, 2)), (5000, 1, 2))
    lines = shapely.linestrings(starts + rng.normal(0, 3, (5000, 4, 2)).cumsum(axis=1))
    many = candidate_table("new_road", {"score": np.arange(5000) / 5000}, lines, result.scene.grid.crs)
    replace(result, candidates=many).with_filter(0.5).save(folder / "saved")


@pytest.fixture(scope="session")
def server(tmp_path_factory, small_town, chromium_path):
    scenes, elsewhere = tmp_path_factory.mktemp("served"), tmp_path_factory.mktemp("elsewhere")
    write_scenes(scenes, small_town)
    options = ["--server.port", "0", "--server.headless", "true", "--server.baseUrlPath", BASE_PATH]
    command = [sys.executable, "-m", "mapupdate", "app", "--scenes", scenes, *options]
    with local_services(small_town) as services:
        environment = (
            os.environ | services | {"PYTHONUNBUFFERED": "1", "PYTHONPATH": str(bundled("app.py").parent)}
        )
        environment["MAPUPDATE_SAMPLES_MIRROR"] = str(elsewhere)
        with subprocess.Popen(
            command, cwd=elsewhere, env=environment, stdout=subprocess.PIPE, text=True
        ) as process:
            try:
                found = next(filter(None, (re.search(r"http://\S+", line) for line in process.stdout)))
                yield Server(found[0].rstrip("/") + "/", scenes)
            finally:
                process.terminate()


@pytest.fixture(scope="session")
def browser(chromium_path):
    expect.set_options(timeout=WAIT_MS)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium_path)


@pytest.fixture
def visit(server, browser):
    """Opens an address as a new visitor. A script error, an alert or a request to another host fails the test."""
    contexts, faults = [], []

    def refuse(route):
        faults.append(route.request.url)
        route.abort()

    def open_page(path=""):
        contexts.append(browser.new_context(viewport={"width": 1280, "height": 800}))
        page = contexts[-1].new_page()
        page.set_default_timeout(WAIT_MS)
        page.route(re.compile(r"^https?://(?!127\.0\.0\.1:)"), refuse)
        page.on("pageerror", lambda error: faults.append(error.stack))
        page.on("dialog", lambda dialog: (faults.append(dialog.message), dialog.dismiss()))
        page.goto(server.url + path)
        return page

    yield open_page
    for context in contexts:
        context.close()
    assert not faults
