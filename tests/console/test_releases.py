"""From a first model to the one that replaces it, without a surprise for its callers."""

import csv
import re

import pytest
from playwright.sync_api import expect

from tests.console.leavers import API_WORDS, customers, trained
from tests.console.visit import choose_file, figure, follow, press, region, tab_of, until
from tests.service.harness import Version, ok


def aliases(service, name):
    return ok(service.get(f"/v1/models/{name}/aliases"))["items"]


def test_from_a_spreadsheet_through_a_canary_to_a_scored_one_with_reasons(service, visit):
    page = visit(service, "#/train")
    choose_file(page, "canary.csv", customers(5))
    page.get_by_label("Column to predict").select_option("left")
    press(page, "Start training")
    follow(page, "Open the model")
    expect(region(page, "By group")).to_contain_text("calls")
    with page.expect_download() as card:
        press(page, "Download the model card")
    assert "Model card: canary@1" in card.value.path().read_text()
    follow(page, "Effects")
    expect(page.get_by_role("img", name="The effect of months")).to_be_visible()
    follow(page, "Curves")
    page.get_by_label("Try a threshold").fill("30")
    threshold, found = (figure(page, name).inner_text() for name in ("Threshold", "Found"))
    press(page, "Make a version with this threshold")
    press(page, "Keep serving version 1")
    follow(page, "Open the model")
    expect(region(page, "Verdict")).to_contain_text(f"you chose, {threshold}, it finds {found}")
    follow(page, "Predict")
    press(page, "Predict")
    expect(region(page, "Answer")).to_contain_text(f"from a probability of {float(threshold):.1%}")

    follow(page, "Versions")
    page.get_by_label("Canary").select_option("2")
    page.get_by_label("Its share").fill("50")
    page.get_by_label("Log the predictions").check()
    press(page, "Apply")
    expect(page.get_by_role("row", name="Version 2").first).to_contain_text("Canary of production")
    given = list(csv.DictReader(customers(6).splitlines()))
    rows = [{name: float(row[name]) for name in ("calls", "months")} for row in given]
    answer = ok(Version(service, "canary").ask(rows, ids=[row["customer"] for row in given]))
    until(page, lambda: len(ok(service.get("/v1/models/canary/live"))["items"]) == 2)
    follow(page, "Live")
    expect(region(page, "Report outcomes")).to_be_visible()
    choose_file(page, "outcomes.csv", customers(6))
    page.get_by_label("Column of the ids").select_option("customer")
    press(page, "Record the outcomes")
    cells = page.get_by_role("row", name="Version 2").get_by_role("cell")
    expect(cells.nth(4)).to_have_text(str(answer["versions"].count(2)))

    follow(page, "Versions")
    press(page, "Promote version 2")
    expect(page.get_by_role("row", name="Version 2").first).to_contain_text("Served")
    assert [(one["version"], one["canary"]) for one in aliases(service, "canary")] == [(2, None)]
    follow(page, "Score a file")
    expect(region(page, "Score a file")).to_be_visible()
    choose_file(page, "next.csv", customers(7))
    page.get_by_label("Add 3 reasons").check()
    press(page, "Get predictions")
    with page.expect_download() as download:
        press(page, "Download as CSV")
    scored = list(csv.DictReader(download.value.path().read_text().splitlines()))
    assert {row["reason_1"] for row in scored} == {"calls", "months"}
    assert float(scored[0]["threshold"]) == pytest.approx(float(threshold), rel=0.01)


def test_a_held_version_says_why_and_is_served_only_against_advice(service, visit):
    trained(service, "guarded", customers(8))
    held = trained(service, "guarded", customers(8).replace("yes", "gone"), like="guarded")
    page = visit(service, tab_of(held, "overview"), provokes=[409])
    expect(page.locator("main")).to_contain_text(
        re.compile("This version is held.*Its classes are")
    )
    expect(page.locator("main")).not_to_contain_text(API_WORDS)
    follow(page, "promote it")
    expect(page.get_by_role("row", name="Version 1")).to_contain_text("Served")
    press(page, "Promote version 2")
    press(page, "Cancel")
    assert aliases(service, "guarded") == []
    press(page, "Promote version 2")
    press(page, "Serve it all the same")
    expect(page.get_by_role("row", name="Version 2").first).to_contain_text("Served")


def test_a_key_is_shown_once_and_revoked(service, visit):
    page = visit(service, "#/keys")
    page.get_by_label("Name", exact=True).fill("by-console")
    page.get_by_label("Models").fill("one, two")
    press(page, "Make the key")
    key = {"Authorization": f"Bearer {page.get_by_role('status').locator('pre').inner_text()}"}
    assert ok(service.get("/v1/key", headers=key))["models"] == ["one", "two"]
    press(page, "Revoke by-console")
    press(page, "Revoke")
    until(page, lambda: service.get("/v1/key", headers=key).status_code == 401)


def test_similar_rows_have_their_lines_and_ids_and_the_first_row_is_typical(service, visit):
    more = {"plan": lambda left: ["", "basic", *["plus"] * (len(left) - 2)]}
    more["since"] = lambda left: [f"2024-0{1 + at % 8}-1{at % 2}" for at in range(len(left))]
    page = visit(service, tab_of(trained(service, "alike", customers(9, **more)), "predict"))
    expect(page.get_by_label("plan")).to_have_value("plus")
    expect(page.get_by_label("since")).to_have_value(re.compile(r"^2024-\d\d-\d\d$"))
    press(page, "Predict")
    page.get_by_role("radio", name="By similar rows").check()
    name = page.get_by_text(re.compile(r"Line \d+ · C-9")).first.inner_text()
    line, number = map(int, re.match(r"Line (\d+) · C-9-(\d+)", name).groups())
    assert line == number + 2
