"""What a visitor does, for the browser tests."""

from playwright.sync_api import expect

WAIT_MS = 60_000


def run_ends(page):
    expect(page.get_by_text("Ran in")).to_be_visible()
    expect(page.get_by_role("tab", name="new building").locator("strong")).not_to_have_text("–")  # noqa: RUF001
    return page


def go_to(page, title):
    page.get_by_role("link", name=title, exact=True).click()


def point_on_map(page, across, down):
    page.locator(".imagery img").first.wait_for()
    box = page.locator(".surface").bounding_box()
    return box["x"] + across * box["width"], box["y"] + down * box["height"]


def drag(page, start, end):
    page.mouse.move(*start)
    page.mouse.down()
    page.mouse.move(*end, steps=4)
    page.mouse.up()


def road_tab(page):
    return page.locator(".tabs [value=new_road]")


def download(page, label):
    button = page.get_by_role("button", name=label)
    if not button.is_visible():
        page.get_by_role("button", name="Export").click()
    with page.expect_download() as waiting:
        button.click()
    return waiting.value.path().rename(waiting.value.path().with_name(waiting.value.suggested_filename))


def metric(page, label):
    return page.get_by_test_id("stMetric").filter(has_text=label).get_by_test_id("stMetricValue")
