import re

import osmium
from playwright.sync_api import expect

from tests.ui.browsing import download, drag, go_to, point_on_map, run_ends


def test_a_box_gives_its_size_and_runs_alone(visit):
    page = visit("area")
    expect(page.get_by_role("alert").filter(has_text="broken")).to_contain_text("has no new.tif")
    page.get_by_role("button", name="Draw a box").click()
    drag(page, point_on_map(page, 0.2, 0.4), point_on_map(page, 0.8, 0.6))
    cost = page.get_by_text(re.compile(r"km², about \d+ s"))
    size = cost.inner_text().split(",")[0]
    assert 0.02 < float(size.split()[0]) < 0.1
    page.get_by_role("button", name="Run on the box").click()
    expect(run_ends(page).locator(".heading")).to_contain_text(f"Part of a-hamlet{size}")


def test_a_sample_that_cannot_be_downloaded_says_why(visit):
    page = visit("area")
    page.get_by_role("tab", name="Samples").click()
    expect(page.get_by_text("Academic use only").first).to_be_visible()
    page.get_by_role("button", name="Download and open").first.click()
    expect(page.get_by_role("alert").filter(has_text="mirror")).to_be_visible()


def test_uploads_run_for_their_visitor_alone_and_verdicts_stand_in_for_truth(visit, small_town, server):
    page = visit("area")
    page.get_by_role("tab", name="Your files").click()
    for date in ("old", "new"):
        file = {"name": f"{server.markup} {date}.tif", "mimeType": "image/tiff"}
        with page.expect_response(re.compile("upload_file")):
            page.locator(f".st-key-upload_{date.capitalize()} input").set_input_files(
                file | {"buffer": (small_town / f"{date}.tif").read_bytes() + b"own verdicts"}
            )
    page.get_by_role("button", name="Find changes").click()
    expect(run_ends(page).locator("h1")).to_have_text(f"{server.markup} new")
    expect(visit(page.url.removeprefix(server.url)).locator("h1")).to_have_text("a-hamlet")

    page.locator(".row").first.click()
    page.keyboard.press("r")
    expect(page.get_by_role("button", name="Undo")).to_be_enabled()
    go_to(page, "Evaluation")
    expect(page.get_by_text("your verdicts stand in")).to_be_visible()
    expect(page.get_by_text("False (1)")).to_be_visible()


def test_a_place_is_fetched_reviewed_and_exported_for_josm(visit):
    page = visit("area")
    page.get_by_role("tab", name="Any US place").click()
    page.get_by_role("textbox", name="Place or box").fill("Nowhere")
    page.get_by_role("button", name="List the years").click()
    expect(page.get_by_role("alert").filter(has_text="no such place")).to_be_visible()
    page.get_by_role("textbox", name="Place or box").fill("Hamlet")
    page.get_by_role("slider", name="Side of the square").press("Home")
    page.get_by_role("button", name="List the years").click()
    page.get_by_role("button", name="Fetch and find changes").click()

    expect(run_ends(page).locator(".heading")).to_contain_text(re.compile("Hamlet.*NAIP.*OpenStreetMap"))
    expect(page.locator(".date")).to_have_text([re.compile("Old · 2016"), re.compile("New · 2022")])
    page.locator(".row").first.click()
    page.keyboard.press("a")
    expect(page.get_by_role("button", name="Undo")).to_be_enabled()
    page.get_by_role("button", name="Export").click()
    page.get_by_text("Only those I accepted").click()
    expect(page.get_by_text("1 candidate will be exported")).to_be_visible()
    ways = osmium.FileProcessor(download(page, "osmChange"), osmium.osm.WAY)
    assert [way.id < 0 for way in ways].count(True) == 1
