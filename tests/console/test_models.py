import numpy as np
from playwright.sync_api import expect

from tests.console.visit import follow, press, region
from tests.service.harness import PENGUINS, TWO_POINTS, Version, ok

PHONE = {"viewport": {"width": 360, "height": 740}, "color_scheme": "dark"}


def test_promote_and_roll_back(service, visit):
    for _ in range(2):
        service.train("promoted", **TWO_POINTS)
    page = visit(service, "#/models/promoted/2/versions")
    press(page, "Promote version 2")
    press(page, "Roll back version 1")
    expect(page.get_by_role("row", name="Version 1")).to_contain_text("production")
    assert Version(service, "promoted").get()["version"] == 1
    with page.expect_download() as download:
        press(page, "Download")
    assert download.value.suggested_filename == "promoted-2.joblib"


def test_deleting_asks_first_and_is_refused_while_an_alias_remains(service, visit):
    for _ in range(4):
        service.train("doomed", **TWO_POINTS)
    ok(service.put("/v1/models/doomed/aliases/staging", json={"version": 1}))
    page = visit(service, "#/models/doomed/4/versions", provokes=[409])
    versions = page.get_by_role("link", name="Version ")

    press(page, "Delete version 3")
    page.keyboard.press("Enter")  # the focus starts on "Keep it"
    expect(page.get_by_role("button", name="Delete version 3")).to_be_focused()
    for version, left in (2, "431"), (4, "31"):
        press(page, f"Delete version {version}")
        press(page, "Delete")
        expect(versions).to_have_text([f"Version {number}" for number in left])
    expect(page.get_by_role("heading", level=1)).to_have_text("doomed version 3")

    press(page, "Delete the model")
    press(page, "Delete")
    expect(page.get_by_role("dialog").get_by_role("alert")).to_contain_text("staging")
    press(page, "Keep it")
    press(page, "Remove the alias staging")
    expect(page.get_by_role("row", name="Version 1")).not_to_contain_text("staging")
    press(page, "Delete the model")
    press(page, "Delete")
    expect(page).to_have_title("Models · Maxmargin")
    assert service.get("/v1/models/doomed").status_code == 404


def test_a_wrong_label_is_the_first_thumbnail_and_the_filters_work(service, visit):
    y = np.arange(40) % 2
    x = y[:, None] + np.random.default_rng(0).normal(0, 0.01, size=(40, 256))
    y[17] = 0
    service.train("pictures", x=x.tolist(), y=y.tolist())
    page = visit(service, "#/models/pictures/1/vectors")
    vectors = region(page, "Support vectors")
    expect(vectors.get_by_role("img").first).to_have_accessible_name("Row 17")
    page.get_by_role("radio", name="Table").check()
    press(page, "Slack ↓")
    expect(vectors.locator("tbody tr").first).not_to_contain_text("Misclassified")
    page.get_by_label("Kind").select_option("misclassified")
    expect(vectors.locator("tbody td:first-child")).to_have_text(["17"])


def test_every_view_of_a_searched_model_fits_a_phone(service, visit):
    search = {"grid": {"C": [0.1, 1, 10], "gamma": [0.01, 0.1]}}
    dataset = service.upload(PENGUINS)["id"]
    model = service.train("searched", dataset=dataset, target="body_mass_g", search=search)
    page = visit(service, "#/models/searched/1/search", **PHONE)
    heat = region(page, "C × γ")
    expect(heat.locator("tbody td")).to_have_count(6)
    rmse = model.get("metrics")["validation"]["rmse"]
    expect(heat.get_by_role("cell", name="chosen")).to_contain_text(f"{rmse:.0f}")

    tabs = {"overview": "Certificate", "curves": "Error against predicted", "predict": "Try a row"}
    tabs |= {"vectors": "Support vectors", "search": "Candidates", "versions": "Versions"}
    views = {f"models/searched/1/{tab}": title for tab, title in tabs.items()}
    views |= {"playground": "Playground", "train": "Train a model", "jobs": "Jobs"}
    views |= {f"train/{dataset}": "What to learn", f"jobs/{model.job['id']}": "Convergence"}
    for path, title in views.items():
        page.goto(f"#/{path}")
        expect(page.get_by_role("heading", name=title, exact=True)).to_be_visible()
        assert page.evaluate("() => document.documentElement.scrollWidth") == 360, path


def test_a_service_with_keys_asks_for_one(own_service, visit):
    own_service.settings["api_keys"] = "open-sesame-0123456789"
    own_service.settings["predict_keys"] = "predict-only-0123456789"
    page = visit(own_service.start("--workers", "0"), "#/models", provokes=[401, 403, 404])
    dialog = page.get_by_role("dialog")
    dialog.get_by_label("API key").fill("wrong")
    press(page, "Continue")
    expect(dialog).to_contain_text("That key was not accepted")
    press(page, "Not now")
    expect(page.get_by_role("button", name="Forget key")).to_be_hidden()
    press(page, "Try again")
    dialog.get_by_label("API key").fill("predict-only-0123456789")
    press(page, "Continue")
    expect(dialog).to_contain_text("may only predict")
    dialog.get_by_label("API key").fill("open-sesame-0123456789")
    press(page, "Continue")
    expect(page.get_by_text("No models yet")).to_be_visible()
    follow(page, "Jobs")
    expect(page.get_by_text("No jobs yet")).to_be_visible()
    page.goto("#/models/absent")
    expect(page.get_by_role("alert")).to_contain_text("absent")
    press(page, "Forget key")
    expect(dialog).to_be_visible()
