"""Answers that come late, or not at all."""

from playwright.sync_api import expect

from tests.console.visit import follow, hold_back, press, region, until
from tests.service.harness import PENGUINS, TWO_POINTS


def test_a_late_answer_does_not_pull_the_user_back(service, visit):
    page = visit(service, f"#/train/{service.upload(PENGUINS)['id']}")
    held = hold_back(page, "**/models/*/train")
    page.get_by_label("Column to predict").select_option("species")
    press(page, "Start training")
    until(page, lambda: held)
    button = page.get_by_role("button", name="Start training").element_handle()
    follow(page, "Models")
    expect(page).to_have_title("Models · Maxmargin")
    held[0].continue_()
    until(page, lambda: button.get_attribute("aria-busy") is None)
    assert page.evaluate("() => location.hash") == "#/models"


def test_the_focus_outlasts_a_slow_page_of_a_table(service, penguins, visit):
    page = visit(service, f"#/models/{penguins.ref}")
    follow(page, "Support vectors")
    expect(page.get_by_role("link", name="Support vectors")).to_be_focused()
    held = hold_back(page, "**/support-vectors?*offset=20*")
    page.get_by_role("button", name="Next").press("Enter")
    expect(page.get_by_text("Loading…")).to_be_visible()
    held[0].continue_()
    expect(page.get_by_text("21\N{EN DASH}40 of")).to_be_visible()
    expect(page.get_by_role("button", name="Next")).to_be_focused()


def test_a_slow_page_has_a_heading_meanwhile(service, visit):
    page = visit(service, "#/jobs")
    held = hold_back(page, "**/v1/models?*")
    follow(page, "Models")
    expect(page.get_by_role("heading", level=1)).to_have_text("Loading")
    held[0].continue_()
    expect(page).to_have_title("Models · Maxmargin")


def test_a_tab_that_fails_leaves_the_others_and_can_be_tried_again(service, penguins, visit):
    page = visit(service, "#/%", provokes=[502])
    expect(page.get_by_role("heading", name="Not found")).to_be_visible()
    page.route("**/metrics", lambda route: route.fulfill(status=502), times=1)
    page.goto(f"#/models/{penguins.ref}")
    expect(page.get_by_role("alert")).to_contain_text("502")
    expect(page.get_by_role("link", name="Versions")).to_be_visible()
    press(page, "Try again")
    expect(region(page, "Certificate")).to_be_visible()


def test_the_list_of_jobs_finds_a_new_one_and_stops_looking_when_left(service, penguins, visit):
    page = visit(service, "#/models")
    page.clock.install()
    follow(page, "Jobs")
    scroller = page.get_by_role("group", name="Jobs")
    scroller.focus()
    service.train("newcomer", **TWO_POINTS)
    page.clock.run_for(2000)
    expect(page.get_by_role("link", name="Train newcomer")).to_be_visible()
    expect(scroller).to_be_focused()

    follow(page, "Models")
    expect(page).to_have_title("Models · Maxmargin")
    page.evaluate("() => { window.nAsked = 0; window.fetch = async () => { nAsked += 1 } }")
    page.clock.run_for(10_000)
    assert page.evaluate("() => nAsked") == 0
