import re

from playwright.sync_api import expect

from tests.ui.browsing import go_to, metric, point_on_map


def test_evaluation_compares_the_methods_and_leads_to_a_mistake(visit):
    page = visit("evaluation?t_filter=1")
    expect(page.locator(".legendtext")).to_have_count(5)
    expect(page.get_by_text("Before the update")).to_be_visible()
    expect(page.get_by_text(re.compile(r"Missed \([1-9]"))).to_be_visible()
    page.get_by_test_id("stDataFrame").click(position={"x": 100, "y": 50})
    page.wait_for_function("!Object.values(sessionStorage).some((view) => view.includes('\"zoom\":null'))")


def test_two_clicks_give_routes_and_the_town_is_drawn_in_3d(visit):
    page = visit("travel_times")
    expect(metric(page, "After the update")).to_have_text(re.compile(r"\d+ s$"))
    page.mouse.click(*point_on_map(page, 0.3, 0.3))
    expect(page.get_by_text("Now click where the trip ends")).to_be_visible()
    page.mouse.click(*point_on_map(page, 0.6, 0.7))
    expect(metric(page, "Before the update")).to_be_visible()
    page.get_by_text("3D", exact=True).click()
    expect(page.get_by_test_id("stDeckGlJsonChart")).to_be_visible()


def test_look_angles_score_the_chosen_collect(visit):
    page = visit("look_angles")
    expect(page.locator(".legendtext")).to_have_count(5)
    page.get_by_text("The present area", exact=True).click()
    page.get_by_role("slider", name="Angle off nadir").press("End")
    expect(metric(page, "very off nadir")).to_have_text("1.67 m")
    assert 0 < float(metric(page, "APLS by length").inner_text()) < 1


def test_every_lesson_responds(visit):
    page = visit("?area=town")
    go_to(page, "How it works")
    page.get_by_text("runway", exact=True).click()
    expect(page.get_by_text(re.compile("One image draws .* on this runway"))).to_be_visible()

    page.get_by_text("2 · Directions").click()
    expect(page.get_by_text("A road now and none before")).to_be_visible()
    page.get_by_role("button", name="Show the whole area").click()
    page.mouse.click(*point_on_map(page, 0.7, 0.36))  # in the wood
    expect(page.get_by_text("No road here now")).to_be_visible()

    page.get_by_text("3 · Tracing").click()
    expect(page.locator(".player output")).to_have_text(re.compile("^1 of"))
    page.get_by_role("button", name="Step").click()
    expect(page.locator(".player output")).to_have_text(re.compile("^2 of"))
    page.get_by_role("button", name="Play").click()
    expect(page.locator(".player output")).to_have_text(re.compile(r"^\d\d+ of"))

    page.get_by_text("4 · The filter").click()
    expect(page.get_by_text(re.compile(r"Mismatch \d\.\d\d: (right|wrong)"))).to_have_count(8)

    page.get_by_text("5 · Scoring").click()
    expect(metric(page, "APLS")).to_have_text("1.000")
    page.mouse.click(*point_on_map(page, 0.4, 0.4))
    expect(metric(page, "APLS")).to_have_text(re.compile(r"^0\.\d+"))
