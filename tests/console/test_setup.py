"""The form of a training sends what it shows, once."""

import re

import pytest
from playwright.sync_api import expect

from tests.console.leavers import API_WORDS, customers, trained
from tests.console.visit import choose_file, follow, hold_back, press, region, tab_of, unfold, until
from tests.service.harness import PENGUINS, ok


@pytest.fixture
def set_up(service, visit):
    def open_form(content, name, target, **options):
        page = visit(service, f"#/train/{service.upload(content, name=name)['id']}", **options)
        page.get_by_label("Column to predict").select_option(target)
        return page

    return open_form


def sent(page):
    with page.expect_request(lambda request: request.method == "POST") as started:
        press(page, "Start training")
    return started.value.post_data_json


def test_a_second_click_makes_no_second_job(service, set_up):
    page = set_up(customers(n_rows=40), "twice.csv", "left", provokes=[502])
    held = hold_back(page, "**/train")
    press(page, "Start training")
    until(page, lambda: held)
    held[0].fetch()
    held[0].fulfill(status=502)  # the answer is lost, though the job is made
    expect(page.get_by_role("alert")).to_contain_text("502")
    page.unroute("**/train")
    page.get_by_role("button", name="Start training").dblclick()
    expect(region(page, "Settings")).to_be_visible()
    assert ok(service.get("/v1/jobs", params={"model": "twice"}))["total"] == 1


def test_an_unfinished_job_takes_its_name(service, set_up):
    job = service.submit_endless("busy")
    try:
        expect(set_up(PENGUINS, "busy.csv", "sex").get_by_text("has not ended")).to_be_visible()
    finally:
        service.cancel(job["id"])


def test_nothing_carries_over_unasked(service, visit):
    model = trained(service, "former", customers(10), estimator={"C": 7, "tol": 0.01})
    page = visit(service, tab_of(model, "overview"))
    press(page, "Train again from this")
    expect(page.get_by_label("C", exact=True)).to_be_visible()
    expect(page.get_by_label("Keep these settings too: tol: 0.01")).to_be_checked()
    press(page, "Take these settings to another file")
    expect(page.get_by_text("the settings of former")).to_be_visible()
    follow(page, "Jobs")
    expect(page).to_have_title("Jobs · Maxmargin")
    follow(page, "Train")
    choose_file(page, "unrelated.csv", PENGUINS)
    expect(page.get_by_label("Model name")).to_have_value("unrelated")
    follow(page, "Use another file")
    choose_file(page, "unrelated.csv", PENGUINS)
    page.get_by_label("Column to predict").select_option("sex")
    assert sent(page).keys() == {"dataset", "target"}


def test_a_goal_is_shown_again_after_back_and_can_be_turned_off(set_up):
    page = set_up(PENGUINS, "every.csv", "species")
    page.get_by_label("What matters").select_option("every_class")
    assert sent(page)["estimator"] == {"class_weight": "balanced"}
    expect(region(page, "Settings")).to_be_visible()
    page.go_back()
    expect(page.get_by_label("What matters")).to_have_value("every_class")
    page.get_by_label("What matters").select_option("usual")
    assert "estimator" not in sent(page)


def test_the_ticks_are_the_features_and_errors_come_into_view(set_up):
    page = set_up(
        customers(), "ticks.csv", "left", provokes=[422], viewport={"width": 900, "height": 400}
    )
    press(page, "Untick these")
    page.get_by_label("Model name").press("Enter")
    expect(page.get_by_role("alert")).to_contain_text("Tick at least one")
    expect(page.get_by_role("alert")).to_be_in_viewport()
    page.get_by_label("Use calls").check()
    unfold(page, "Method and solver settings")
    page.get_by_label("Landmarks").fill("many")
    unfold(page, "Method and solver settings")
    page.get_by_label("Model name").press("Enter")
    expect(page.get_by_label("Landmarks")).to_be_focused()
    page.get_by_label("Landmarks").fill("")
    unfold(page, "Validation, scaling and time limit")
    page.get_by_label("Group column").select_option("months")
    expect(page.get_by_role("row", name="months")).to_contain_text("to group by")
    page.get_by_label("Time limit").fill("-1")
    assert sent(page)["ignore"] == ["customer"]
    expect(page.get_by_role("alert")).to_contain_text("The time limit")
    expect(page.locator("main")).not_to_contain_text(API_WORDS)


def test_the_classes_are_all_those_of_the_current_target(set_up):
    content = customers(rare=lambda left: ["usual"] * (len(left) - 9) + ["odd"] * 9)
    page = set_up(content, "classes.csv", "left")
    page.get_by_label("What matters").select_option("f1")
    page.get_by_label("The class to find").select_option("yes")
    page.get_by_label("Column to predict").select_option("rare")
    classes = page.get_by_label("The class to find")
    expect(classes.locator("option")).to_have_text(["The rarer one", "usual", "odd"])
    assert "estimator" not in sent(page)


def test_a_remedy_shows_its_change_and_can_be_undone(set_up):
    content = customers(
        zip=lambda left: [
            f"{1 + at % 9}" if at % 5 else "x" + "abc"[at % 3] for at in range(len(left))
        ]
    )
    page = set_up(content, "remedy.csv", "left")
    remedy = page.get_by_role("button", name=re.compile("Read it as"))
    remedy.click()
    expect(page.get_by_text("Changed. Types: zip")).to_be_visible()
    expect(remedy).to_have_count(0)
    press(page, "Undo")
    expect(remedy).to_be_visible()
    assert "types" not in sent(page)


def test_a_method_for_one_kind_of_target_does_not_block_the_next(set_up):
    page = set_up(PENGUINS, "kinds.csv", "body_mass_g")
    unfold(page, "Method and solver settings")
    page.get_by_label("Method").select_option("svr")
    page.get_by_label("Column to predict").select_option("species")
    expect(page.get_by_label("Method")).to_have_value("")
    assert "estimator" not in sent(page)


def test_a_new_user_is_asked_for_a_file_and_uploads_are_told_apart(own_service, visit):
    service = own_service.start("--workers", "0")
    for options in {}, {"header": False}:
        service.upload("size;kind\n1;a\n2;b", name="same.csv", **options)
    page = visit(service)
    expect(page.get_by_label("Drop a file here")).to_be_attached()
    expect(page.locator("tbody tr")).to_contain_text(
        [re.compile(r"\d:\d\d:\d\d.*no header"), "semicolons"]
    )


def test_a_verdict_leads_with_the_goals_measure(service, visit):
    model = trained(service, "aimed", customers(11), goal={"min_recall": 0.99})
    verdict = region(visit(service, tab_of(model, "overview")), "Verdict").locator(".verdict")
    precision = model.get()["validation_score"]["value"]
    expect(verdict).to_contain_text(
        f"On rows that it had not seen, its precision was {precision:.3f}."
    )
