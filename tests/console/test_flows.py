"""From a spreadsheet to a scored spreadsheet, as an analyst goes."""

import csv
import re

import numpy as np
import pytest
from playwright.sync_api import expect

from tests.console.leavers import API_WORDS, customers, trained
from tests.console.visit import (
    choose_file,
    figure,
    follow,
    hold_back,
    press,
    region,
    tab_of,
    unfold,
    until,
)
from tests.service.harness import TWO_POINTS, Version, ok


def test_from_a_spreadsheet_to_a_scored_one(service, visit):
    page = visit(service, "#/train")
    choose_file(page, "leavers.csv", customers())
    page.get_by_label("Column to predict").select_option("left")
    expect(page.get_by_label("Kernel")).to_be_hidden()
    page.get_by_label("What matters").select_option("min_recall")
    page.get_by_label("Share to find").fill("90")
    press(page, "Start training")
    expect(region(page, "Settings")).to_contain_text(re.compile("leavers.csv.*at least 90"))
    follow(page, "Open the model")
    expect(region(page, "Verdict")).to_contain_text(
        re.compile(r"beats.*it finds 9\d\.\d% of “yes”")
    )
    expect(figure(page, "Linear model")).to_be_visible()
    expect(region(page, "Top columns").locator("label").first).to_contain_text("calls")

    follow(page, "Curves")
    page.get_by_label("Try a threshold").fill("0")
    expect(figure(page, "Found")).to_have_text("100.0%")
    follow(page, "Score a file at this threshold")
    choose_file(page, "next month.csv", customers(1, shift=4))
    page.get_by_label("Threshold").fill("")
    press(page, "Get predictions")
    expect(page.get_by_role("row", name="calls")).to_contain_text("Moved")
    with page.expect_download() as download:
        press(page, "Download as CSV")
    assert download.value.suggested_filename == "next month-scored.csv"
    rows = list(csv.DictReader(download.value.path().read_text().splitlines()))
    given = list(csv.DictReader(customers(1, shift=4).splitlines()))
    assert [row["customer"] for row in rows] == [row["customer"] for row in given]
    instances = [{name: float(row[name]) for name in ("calls", "months")} for row in given]
    assert [row["prediction"] for row in rows] == Version(service, "leavers").predict(instances)

    follow(page, "Open the model")
    follow(page, "Score a file")
    page.get_by_label("Or an earlier upload").select_option(index=1)
    press(page, "Evaluate against its answers")
    accuracy = np.mean(
        [row["prediction"] == one["left"] for row, one in zip(rows, given, strict=True)]
    )
    expect(page.get_by_role("row", name="Accuracy").first).to_contain_text(f"{accuracy:.1%}")
    expect(region(page, "Confusion matrix")).to_be_visible()


def test_a_leak_is_left_out_by_its_button(service, visit):
    model = trained(service, "leaky", customers(refund=lambda left: 50.5 * left))
    page = visit(service, tab_of(model, "overview"))
    expect(page.get_by_text("too good to be true")).to_be_visible()
    expect(page.locator("main")).not_to_contain_text(API_WORDS)
    press(page, "Leave it out and retrain")
    press(page, "Serve the new one")
    follow(page, "Open the model")
    expect(page.get_by_role("heading", level=1)).to_have_text("leaky version 2")
    assert Version(service, "leaky").get()["features"] == ["calls", "months"]
    press(page, "Train again from this")
    expect(page.get_by_label("Use refund")).not_to_be_checked()
    expect(page.get_by_text("The name leaky is taken")).to_be_visible()


def test_ambiguous_dates_are_settled_by_a_button_and_the_settings_stay(service, visit):
    def days(left):
        return [f"{1 + at % 12:02}/{1 + at % 7:02}/2024" for at in range(len(left))]

    page = visit(service, "#/train", provokes=[422])
    choose_file(page, "dated.csv", customers(joined=days))
    page.get_by_label("Column to predict").select_option("left")
    press(page, "Start training")
    expect(page.get_by_role("alert")).to_contain_text("in which order")
    expect(page.locator("main")).not_to_contain_text(API_WORDS)
    page.get_by_role("alert").get_by_role("button", name="Day first").click()
    expect(page.get_by_role("row", name="joined")).to_contain_text("2024-02-02")
    press(page, "Start training")
    follow(page, "Open the model")
    assert Version(service, "dated").get("preprocessing")["columns"][-1]["date_order"] == "dmy"


def test_an_upload_shows_its_progress_and_can_be_read_another_way(service, visit):
    page = visit(service, "#/train")
    held = hold_back(page, "**/v1/datasets?name=*")
    choose_file(page, "marks.csv", "size;kind\n12;a\n56;b\n")
    until(page, lambda: held)
    expect(page.get_by_role("progressbar", name="Upload")).to_be_visible()
    held[0].continue_()
    press(page, "Read it another way")
    page.unroute("**/v1/datasets?name=*")
    page.get_by_label("Delimiter").select_option("Bar")
    page.get_by_label("First row").select_option("Is data")
    press(page, "Read the file again")
    expect(page.get_by_text("3 rows · 1 column")).to_be_visible()


def test_settings_outlast_back_and_any_column_can_be_found(service, visit):
    noise = {f"n{at}": lambda left: np.arange(len(left)) % 7 for at in range(120)}

    def notes(left):
        return [f"said {'go' if one else 'ok'} on day {at}" for at, one in enumerate(left)]

    page = visit(service, "#/train")
    choose_file(page, "売上.csv", customers(n_rows=60, **noise, note=notes))
    expect(page.get_by_label("Model name")).to_have_value(re.compile(r"model-\w{6}"))
    page.get_by_label("Model name").fill("kept-settings")
    page.get_by_label("Column to predict").select_option("left")
    page.get_by_label("Find columns").fill("N1")
    press(page, "Untick these")
    page.get_by_label("Find columns").fill("not")
    page.get_by_label("Use note").check()
    unfold(page, "Method and solver settings")
    page.get_by_label("C", exact=True).fill("7")
    press(page, "Start training")
    expect(page.get_by_role("link", name="Open the model")).to_be_visible()
    model = Version(service, "kept-settings").get()
    assert {"n119", "n1", "note", "n2"} & set(model["features"]) == {"note", "n2"}

    def check_settings():
        expect(page.get_by_label("Model name")).to_have_value("kept-settings")
        expect(page.get_by_label("C", exact=True)).to_have_value("7")
        expect(page.get_by_text("92 of 125 used")).to_be_visible()

    page.go_back()
    check_settings()
    page = visit(service, f"#/jobs/{model['job']}")
    press(page, "Set up another run")
    check_settings()


def test_the_form_names_only_the_fields_that_were_chosen(service, visit):
    page = visit(service, f"#/train/{service.upload(customers(n_rows=80), name='own.csv')['id']}")
    page.get_by_label("Column to predict").select_option("left")
    unfold(page, "Method and solver settings")
    chosen = {"Kernel": "matern", "Learned features": "curves", "Loss": "squared_hinge"}

    def sent(values):
        for label, value in values.items():
            page.get_by_label(label, exact=True).select_option(value)
        with page.expect_request(lambda request: request.method == "POST") as started:
            press(page, "Start training")
        expect(page.get_by_role("link", name="Open the model")).to_be_visible()
        return started.value.post_data_json.get("estimator")

    assert sent(chosen) == dict(
        zip(("kernel", "feature_learning", "loss"), chosen.values(), strict=True)
    )
    press(page, "Set up another run")
    assert sent(dict.fromkeys(chosen, "")) is None


def test_the_default_model_shows_its_threshold_and_its_winner(service, visit):
    random = np.random.default_rng(1)
    x = random.normal(size=(200, 2)).round(3)
    y = 0.8 * x[:, 0] + random.normal(size=200) > 1.7
    page = visit(
        service, tab_of(service.train(x=x.tolist(), y=y.tolist(), default=True), "overview")
    )
    expect(region(page, "Verdict")).to_contain_text("the threshold that finds the rare class")
    expect(page.locator("main")).not_to_contain_text(API_WORDS)
    follow(page, "Search")
    expect(region(page, "Leaderboard").locator("tbody tr").first).to_contain_text("Winner")
    expect(region(page, "Leaderboard")).not_to_contain_text("{")


def test_a_plain_training_is_not_shown_as_a_search(service, penguins, visit):
    page = visit(service, f"#/jobs/{penguins.job['id']}")
    expect(region(page, "Settings")).to_contain_text("The method as it is")
    press(page, "Set up another run")
    expect(page.get_by_label("Search for the best values")).not_to_be_checked()


def test_best_has_a_leaderboard(service, visit):
    page = visit(service, f"#/train/{service.upload(customers(n_rows=80), name='hunt.csv')['id']}")
    page.get_by_label("Column to predict").select_option("left")
    page.get_by_role("radio", name="Best").check()
    unfold(page, "Validation, scaling and time limit")
    page.get_by_label("Time limit").fill("2")
    press(page, "Start training")
    follow(page, "Open the model")
    follow(page, "Search")
    expect(region(page, "Leaderboard").locator("tbody tr").first).to_contain_text("Winner")


@pytest.fixture(scope="module")
def prices(service):
    rows = [f"P{at},{at % 10},{100.5 + at % 10 / 50 + at % 3 / 200:.3f}" for at in range(90)]
    content, grid = (
        "\n".join(["Prices", "", "id,size,price", *rows]),
        {"C": [1, 10], "gamma": [0.1, 1]},
    )
    search = {"grid": grid | {"epsilon": [0.01, 0.5]}}
    return trained(service, "prices", content, target="price", search=search)


def test_a_regressor_answers_in_fitting_digits_with_an_interval_and_reasons(service, prices, visit):
    page = visit(service, tab_of(prices, "predict"))
    page.get_by_label("size").fill("3")
    press(page, "Predict")
    expect(figure(page, "price")).to_have_text(re.compile(r"100\.5[67]\d*"))
    expect(region(page, "Answer")).to_contain_text(re.compile(r"100\.5\d+ to 100\.5\d+, nine"))
    expect(page.get_by_role("group", name="Contributions")).to_contain_text("size = 3")
    page.get_by_label("size").fill("4")
    expect(page.get_by_text("The row has changed")).to_be_visible()
    follow(page, "Curves")
    ticks = "box => box.chart.scales.x.ticks.map((tick) => tick.label)"
    labels = page.locator("chart-box").first.evaluate(ticks)
    assert len(set(labels)) == len(labels) > 2
    follow(page, "Search")
    expect(region(page, "C × γ")).to_contain_text("the best of the values of ε")
    expect(region(page, "C × γ")).not_to_contain_text("not tried")


def test_a_support_vector_has_its_line_its_id_and_its_values(service, prices, visit):
    page = visit(service, tab_of(prices, "vectors"))
    line, name = (page.locator("tbody td").nth(at) for at in range(2))
    assert name.inner_text() == f"P{int(line.inner_text()) - 4}"
    noise = {f"n{at}": lambda left, at=at: np.arange(len(left)) % (2 + at) for at in range(40)}
    page.goto(tab_of(trained(service, "wide", customers(n_rows=60, **noise)), "vectors"))
    page.get_by_role("button", name="Values of Line").first.click()
    expect(page.get_by_role("dialog")).to_contain_text(re.compile(r"customerC-0-\d+calls.*n39"))


def test_a_version_is_compressed_and_compared(service, visit):
    model = trained(service, "shrunk", customers(2))
    page = visit(service, tab_of(model, "versions"))
    page.get_by_label("Vectors to keep").fill("15")
    press(page, "Compress")
    press(page, "Keep serving version 1")
    expect(figure(page, "Vectors")).to_have_text("15")
    follow(page, "Open the model")
    expect(figure(page, "Same answer")).to_have_text(re.compile(r"(9\d|100)\.\d%"))
    assert Version(service, "shrunk").get()["version"] == 1
    follow(page, "Versions")
    choose_file(page, "fresh.csv", customers(3))
    press(page, "Compare")
    expect(region(page, "Comparison")).to_contain_text("From version 1 to 2, ROC AUC changes by")


def test_traffic_moves_only_after_a_confirmation_that_names_the_version(service, visit):
    for _ in range(3):
        service.train("steered", **TWO_POINTS)
    ok(service.put("/v1/models/steered/aliases/production", json={"version": 1}))
    page = visit(service, "#/models/steered/1/versions", provokes=[404])
    dialog = page.get_by_role("dialog")
    expect(page.get_by_role("row", name="Version 1")).to_contain_text("Served")
    press(page, "Remove the alias production")
    expect(dialog).to_contain_text("will get version 3 at once, in place of version 1")
    assert Version(service, "steered").get()["version"] == 1
    press(page, "Remove")
    expect(page.get_by_role("row", name="Version 3")).to_contain_text("Served")
    for version, effect in (
        (3, "get version 2 at once"),
        (2, "version 1 at once"),
        (1, "No other version"),
    ):
        press(page, f"Delete version {version}")
        expect(dialog).to_contain_text(effect)
        press(page, "Delete")
        expect(page.get_by_role("link", name=f"Version {version}", exact=True)).to_have_count(0)
    page.goto("#/models/steered/2")
    expect(page.get_by_role("alert")).to_contain_text("was deleted")


def test_the_front_page_lists_the_models_and_a_deleted_file_says_so(service, visit):
    model = trained(service, "front_page", customers(4))
    page = visit(service, provokes=[404])
    page.get_by_label("Find a model").fill("T_PAGE")
    expect(page.locator("tbody tr")).to_have_text(
        [re.compile(r"front_pageClassification0\.9\d\d ROC AUC")]
    )
    service.request("DELETE", f"/v1/datasets/{model.job['dataset']}")
    page.goto(f"#/jobs/{model.job['id']}")
    expect(region(page, "Settings")).to_contain_text("It was deleted")
    page.goto(f"#/train/{model.job['dataset']}")
    expect(page.get_by_role("alert")).to_contain_text("it was deleted.")


def test_an_ended_job_is_deleted_after_a_question(service, penguins, visit):
    job = penguins.run("score", dataset=penguins.job["dataset"])["id"]
    page = visit(service, f"#/jobs/{job}")
    press(page, "Delete the job")
    press(page, "Keep it")
    assert service.job(job)["status"] == "succeeded"
    press(page, "Delete the job")
    press(page, "Delete")
    expect(page.get_by_role("heading", level=1)).to_have_text("Jobs")
    assert service.get(f"/v1/jobs/{job}").status_code == 404


def test_a_converged_curve_ends_under_the_tolerance_with_folds_apart(service, penguins, visit):
    readings = [("fit", 10, 2), ("fit", 50, 0.1), ("validation", 9, 2), ("validation", 40, 0.01)]
    readings += [("validation", 8, 1), ("validation", 30, 0.02), ("done", 60, 0.0009)]
    items = [
        {"seconds": at, "stage": stage, "iterations": count, "kkt_violation": gap}
        for at, (stage, count, gap) in enumerate(readings)
    ]
    page = visit(service, "#/jobs")
    page.route("**/history?*", lambda route: route.fulfill(json={"items": items}))
    page.goto(f"#/jobs/{penguins.job['id']}")
    lines = "box => box.chart.data.datasets.map((line) => line.data.map((point) => point.y))"
    assert page.locator("chart-box").evaluate(lines) == [[2, 0.1, 0.0009], [2, 0.01], [1, 0.02]]


def test_a_cancel_that_failed_in_an_outage_is_forgotten_after_it(service, visit):
    job = service.submit_endless()["id"]
    try:
        page = visit(service, f"#/jobs/{job}", provokes=[503])
        expect(page.get_by_text(re.compile("about .* left"))).to_be_visible()
        page.route("**/v1/jobs/**", lambda route: route.fulfill(status=503))
        press(page, "Cancel the job")
        expect(page.get_by_role("alert")).to_have_count(2)
        page.unroute("**/v1/jobs/**")
        expect(page.get_by_role("alert")).to_have_count(0)
    finally:
        service.post(f"/v1/jobs/{job}/cancel")
