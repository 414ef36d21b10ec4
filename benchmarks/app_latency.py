"""How soon the app answers in Chromium, with outside requests blocked. Run: python benchmarks/app_latency.py"""

import os
import re
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from statistics import median

import numpy as np
import shapely
import urllib3
from playwright.sync_api import Browser, Page, sync_playwright

from mapupdate.change.candidates import candidate_table
from mapupdate.change.thresholds import DEFAULT_METHOD, Thresholds
from mapupdate.geo.scene import Scene
from mapupdate.pipeline.result import Result
from mapupdate.sources.town import generate_town, write_scene

_PROBE = Path(__file__).with_name("app_latency.js")
_MANY = 5000


@contextmanager
def serving(scratch: Path, *options: str) -> Iterator[str]:
    """The address of a new server with an empty cache, as soon as it answers."""
    folders = {name: tempfile.mkdtemp(dir=scratch) for name in ("MAPUPDATE_CACHE", "MAPUPDATE_DATA")}
    command = [
        sys.executable,
        "-u",
        "-m",
        "mapupdate",
        "app",
        "--server.port=0",
        "--server.headless=true",
        *options,
    ]
    with subprocess.Popen(command, env=os.environ | folders, stdout=subprocess.PIPE, text=True) as server:
        try:
            url = next(line.split()[-1] for line in server.stdout or () if "URL:" in line)
            urllib3.request(
                "GET", f"{url}/_stcore/health", retries=urllib3.Retry(500, backoff_factor=1, backoff_max=0.05)
            )
            yield url
        finally:
            server.terminate()


def open_page(browser: Browser, url: str) -> Page:
    """A new visitor, with nothing in the browser's cache."""
    page = browser.new_page(viewport={"width": 1440, "height": 900})
    page.set_default_timeout(300_000)
    page.add_init_script(path=_PROBE)
    page.goto(url)
    return page


def write_scenes(folder: Path) -> None:
    """A town of 4 km², and a saved result on it with many made-up streets of 20 vertices."""
    write_scene(generate_town(500, 2000), folder / "town")
    scene, rng = Scene.open(folder / "town"), np.random.default_rng(0)
    starts = rng.uniform(*np.reshape(scene.grid.bounds, (2, 2)), (_MANY, 1, 2))
    steps = rng.normal(0, 3, (_MANY, 1, 2)) + rng.normal(0, 1, (_MANY, 20, 2))
    lines = shapely.linestrings(starts + steps.cumsum(axis=1))
    many = candidate_table("new_road", {"score": rng.random(_MANY)}, lines, scene.grid.crs)
    result = Result(replace(scene, truth_path=None), many, Thresholds(), DEFAULT_METHOD, ("roads",))
    result.save(folder / "many")


def report(what: str, times_ms: list[float], target_ms: int | None = None) -> None:
    """One row of the table."""
    print(
        f"| {what} | {median(times_ms):,.0f} | {max(times_ms):,.0f} | {f'{target_ms:,}' if target_ms else ''} |"
    )


def drag_filter(page: Page) -> list[float]:
    """The time from each move of a held T_filter to the frame that shows it."""
    box = page.get_by_role("slider", name="T_filter").bounding_box()
    assert box is not None
    page.mouse.move(box["x"] + 12, box["y"] + box["height"] / 2)
    page.mouse.down()
    for share in np.linspace(0.1, 0.9, 20):
        page.mouse.move(box["x"] + share * box["width"], box["y"] + box["height"] / 2)
        page.wait_for_timeout(150)
    page.mouse.up()
    page.wait_for_timeout(1000)
    return page.evaluate("probe.filter.splice(0)")


def retrace(page: Page, symbol: str) -> list[float]:
    """The time from each release, at a value not seen before, to the frame with its candidates."""
    for count, value in enumerate((0.11, 0.53, 0.27, 0.61, 0.17, 0.33, 0.47, 0.23), 1):
        page.get_by_role("slider", name=symbol).fill(str(value))
        page.wait_for_function(f"probe.retrace.length >= {count}")
        page.wait_for_timeout(700)
    return page.evaluate("probe.retrace.splice(0)")


def measure_opening(browser: Browser, scratch: Path) -> None:
    """The embedded town, opened the moment that the server answers."""
    started = time.perf_counter()
    with serving(scratch) as url:
        report("Server start", [1000 * (time.perf_counter() - started)])
        for visitor, targets_ms in (("empty cache", (3000, 6000)), ("second visitor", (None, None))):
            page = open_page(browser, url)
            page.get_by_text("Ran in").wait_for()
            page.wait_for_function("probe.imagery && probe.candidates")
            for what, target_ms in zip(("imagery", "candidates"), targets_ms, strict=True):
                report(f"First {what}, {visitor}", [page.evaluate(f"probe.{what}")], target_ms)
            page.close()


def measure_sliders(browser: Browser, scratch: Path) -> None:
    """On 4 km², and on a saved result with many candidates."""
    write_scenes(scratch / "scenes")
    with serving(scratch, "--scenes", str(scratch / "scenes")) as url:
        page, rasters = open_page(browser, f"{url}/?area=scenes/town"), list[str]()
        page.get_by_text("Ran in").wait_for()
        page.wait_for_timeout(2000)
        page.on("request", lambda request: rasters.extend(re.findall("/raster/", request.url)))
        report("T_filter, 4 km²", drag_filter(page), 50)
        for symbol in ("T_new", "T_old"):
            report(f"{symbol}, 4 km²", retrace(page, symbol), 300)
        page.close()
        page = open_page(browser, f"{url}/?area=scenes/many")
        page.wait_for_function("probe.candidates")
        page.wait_for_timeout(3000)
        report(f"T_filter, {_MANY:,} candidates", drag_filter(page))
        print(f"\nImagery requests caused by the sliders: {len(rasters)}")


def main() -> None:
    """Print a Markdown table."""
    chromium = os.environ.get("MAPUPDATE_CHROMIUM") or shutil.which("chromium")
    offline = "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"
    with tempfile.TemporaryDirectory() as scratch, sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium, args=[offline])
        print("| | Median, ms | Worst, ms | Target, ms |\n|---|--:|--:|--:|")
        measure_opening(browser, Path(scratch))
        measure_sliders(browser, Path(scratch))


if __name__ == "__main__":
    main()
