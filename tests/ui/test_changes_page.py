import re

import numpy as np
import pytest
import shapely
from playwright.sync_api import expect

from mapupdate import Detector, Scene, Thresholds
from mapupdate.review.verdicts import VerdictStore
from mapupdate.scoring.results import score
from tests.ui.browsing import download, drag, go_to, point_on_map, road_tab, run_ends


@pytest.fixture(scope="module")
def detector(server):
    return Detector(Scene.open(server.scenes / "a-hamlet"))


def headline(result):
    kept = result.kept("new_road")
    return re.compile(rf"^{kept['length_m'].sum() / 1000:.2f} km{len(kept)} new road")


def view_of(page):
    return page.evaluate("Object.entries(sessionStorage).find(([key]) => key.startsWith('mapupdate/'))[1]")


def test_five_visitors_each_get_the_result_of_their_link_though_one_leaves(visit, detector, server):
    assert server.url.startswith("http://127.0.0.1:")
    leaver = visit("?area=town")
    leaver.locator(".imagery img").first.wait_for()
    leaver.close()
    settings = [
        Thresholds(new, 0.5, cut) for new, cut in ((0.1, 0), (0.3, 0.5), (0.5, 0.8), (0.7, 0.3), (1, 0.1))
    ]
    pages = [visit(f"?t_new={each.new}&t_old={each.old}&t_filter={each.filter}") for each in settings]
    for page, thresholds in zip(pages, settings, strict=True):
        result = detector.detect(thresholds)
        expect(road_tab(page)).to_have_text(headline(result))
        recall = score(result, detector.scene.truth()).recall
        expect(page.locator(".accuracy")).to_contain_text(f"Recall {recall:.0%}")


def test_sliders_redraw_without_losing_the_view_or_reloading_imagery(visit, detector):
    page = run_ends(visit())
    drag(page, point_on_map(page, 0.5, 0.7), point_on_map(page, 0.25, 0.7))
    expect(page.get_by_role("slider", name="Swipe")).to_have_attribute("aria-valuenow", "25")
    assert "polygon" in page.locator(".leaflet-old-pane").get_attribute("style")
    page.get_by_role("button", name="Zoom in").click()
    page.wait_for_function("!Object.values(sessionStorage).some((view) => view.includes('\"zoom\":null'))")
    page.wait_for_function("[...document.querySelectorAll('.imagery img')].every((tile) => tile.complete)")
    view, rasters = view_of(page), []
    page.on("request", lambda request: "/raster/" in request.url and rasters.append(request.url))

    box = page.get_by_role("slider", name="T_filter").bounding_box()
    page.mouse.move(box["x"] + 20, box["y"] + 8)
    page.mouse.down()
    page.mouse.move(box["x"] + box["width"] + 5, box["y"] + 8, steps=3)
    chosen = Thresholds(Thresholds().new, Thresholds().old, 1)
    expect(road_tab(page)).to_have_text(headline(detector.detect(chosen)))  # before the button is let go
    page.mouse.up()
    for symbol, value in (("T_filter", "0.1"), ("T_new", "0.85"), ("T_old", "0.15")):
        page.get_by_role("slider", name=symbol).fill(value)
    chosen = Thresholds(0.85, 0.15, 0.1)
    expect(page).to_have_url(re.compile("t_new=0.85&t_old=0.15&t_filter=0.1$"))
    expect(road_tab(page)).to_have_text(headline(detector.detect(chosen)))
    assert (view_of(page), rasters) == (view, [])
    assert Thresholds.load(download(page, "Thresholds")) == chosen

    page.keyboard.press("Escape")
    go_to(page, "Area")
    page.get_by_role("button", name="Draw a box").wait_for()
    go_to(page, "Changes")
    expect(page.get_by_role("slider", name="T_new")).to_have_value("0.85")
    expect(page.get_by_role("slider", name="Swipe")).to_have_attribute("aria-valuenow", "25")


def test_quick_verdicts_are_all_stored_and_can_be_undone(visit, detector):
    page, rows = run_ends(visit()), "[role=option].row"
    page.locator(rows).first.click()
    expect(page.locator(".card .why")).to_contain_text("reaches the filter")
    page.wait_for_function(
        "[...document.querySelectorAll('.card img')].filter((i) => i.naturalWidth).length == 4"
    )
    page.get_by_role("button", name="Accept").click()
    expect(page.get_by_role("button", name="Set filter to")).to_be_visible()
    page.keyboard.press("r")
    expect(page.locator(f"{rows} .reject")).to_have_count(1)
    page.keyboard.press("z")
    expect(page.locator(f"{rows} .reject")).to_have_count(0)
    page.keyboard.press("u")
    page.wait_for_function(
        "document.querySelector('.swipe-map').parentElement.view.then((v) => !v.outbox.length)"
    )

    page.reload()
    expect(page.locator(f"{rows} :is(.accept, .reject, .unsure)")).to_have_text(["✓ Accepted", "? Unsure"])
    result = detector.detect()
    verdicts = VerdictStore().verdicts_for(result)
    assert result.candidates["score"][verdicts == "accept"].tolist() == [result.candidates["score"].max()]


def test_the_map_selects_rows_and_shows_names_as_text(visit, detector, server):
    page = run_ends(visit())
    for layer in ("Mismatch", "Road confidence, old"):
        page.get_by_role("checkbox", name=layer).check()
    page.wait_for_function("[...document.querySelectorAll('.overlay img')].some((tile) => tile.naturalWidth)")
    page.get_by_role("checkbox", name="New buildings").uncheck()
    page.get_by_text("Layers").click()
    page.get_by_role("slider", name="Swipe").evaluate(
        "(handle) => (handle.parentElement.style.display = 'none')"
    )
    west, south, east, north = detector.scene.grid.bounds
    box = page.locator(".surface").bounding_box()

    def middle_of(lines):
        """The place on the longest line that is farthest from the others."""
        longest, *others = sorted(lines, key=lambda line: -line.length)
        points = longest.interpolate(np.linspace(0.2, 0.8, 13), normalized=True)
        point = points[shapely.distance(points, shapely.union_all(others)).argmax()]
        scale = min(box["width"] / (east - west), box["height"] / (north - south))
        x, y = point_on_map(page, 0.5, 0.5)
        return x + scale * (point.x - (west + east) / 2), y - scale * (point.y - (south + north) / 2)

    page.mouse.move(*middle_of(detector.scene.ways.geometry))
    expect(page.locator(".leaflet-tooltip")).to_contain_text(server.markup)
    kept = detector.detect().kept()
    page.mouse.click(*middle_of(kept.geometry))
    expect(page.locator(".row[aria-selected=true]")).to_contain_text(f"{kept['length_m'].max():.0f} m")


def test_a_saved_result_of_5000_candidates_opens_filters_and_sorts(visit):
    page = visit("?area=scenes/saved")
    expect(road_tab(page)).to_contain_text("2,500 new roads")
    expect(page.get_by_role("slider", name="T_new")).to_be_disabled()
    page.get_by_role("slider", name="T_filter").fill("0.9")
    expect(road_tab(page)).to_contain_text("km500 new roads")
    page.get_by_role("button", name="Score").click()
    expect(page.locator(".row").first).to_have_text(re.compile("^pruned.*0.00$"))
    assert page.locator(".row").count() < 50


def test_links_and_routes_open_nothing_that_was_not_offered(visit, server):
    page = visit(f"?area={server.scenes / 'a-hamlet'}&t_new=seven")
    expect(page.get_by_role("heading", name="Generated town")).to_be_visible()
    tile = page.locator(".imagery img").first.get_attribute("src")
    assert page.request.get(tile).headers["content-type"] == "image/jpeg"
    for wrong in (re.sub(r"raster/\w+", "raster/old.tif", tile), tile + "000", tile + "x"):
        assert page.request.get(wrong).status == 404
