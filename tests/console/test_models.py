import numpy as np
import pytest
from playwright.sync_api import expect

from tests.console.visit import figure, follow, press, region, tab_of
from tests.service.harness import PENGUINS, TWO_POINTS, Version, npz, ok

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


def test_a_version_without_its_training_rows_still_predicts(service, visit):
    path = service.train(estimator={"kernel": "linear"}, **TWO_POINTS).path
    exported = service.get(f"{path}/export?format=maxmargin&training_rows=false").content
    ok(service.post("/v1/models/rowless/import", content=exported), 201)
    page = visit(service, "#/models/rowless/1/predict", provokes=[422])
    press(page, "Predict")
    expect(figure(page, "Prediction")).to_contain_text("1")


def test_deleting_asks_first_and_is_refused_while_an_alias_remains(service, visit):
    for _ in range(4):
        service.train("doomed", **TWO_POINTS)
    ok(service.put("/v1/models/doomed/aliases/staging", json={"version": 1}))
    page = visit(service, "#/models/doomed/4/versions")
    versions = page.get_by_role("table").get_by_role("link")

    press(page, "Delete version 3")
    expect(page.get_by_role("button", name="Keep it")).to_be_focused()
    page.keyboard.press("Enter")
    expect(page.get_by_role("button", name="Delete version 3")).to_be_focused()
    for version, left in (2, "431"), (4, "31"):
        press(page, f"Delete version {version}")
        press(page, "Delete")
        expect(versions).to_have_text([f"Version {number}" for number in left])
    expect(page.get_by_role("heading", level=1)).to_have_text("doomed version 3")

    for deletion in "Delete the model", "Delete version 1":
        press(page, deletion)
        expect(page.get_by_role("dialog")).to_contain_text("by the alias staging")
        expect(page.get_by_role("dialog").get_by_role("button")).to_have_text(["Close"])
        press(page, "Close")
    press(page, "Remove the alias staging")
    press(page, "Remove")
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


@pytest.mark.parametrize("axes", [(0, 3, 1, 2), (0, 1, 2, 3)], ids=["by plane", "by pixel"])
def test_a_colour_image_is_drawn_as_it_was_uploaded(service, visit, axes):
    number, down, across = np.indices((4, 32, 32))
    images = np.stack([60 + 4 * down, 200 - 3 * across, 40 + 20 * number], axis=-1).astype(np.uint8)
    rows = images.transpose(axes).reshape(4, -1)
    dataset = service.upload(npz(x=rows, y=[0, 0, 1, 1]))["id"]
    model = service.train(dataset=dataset, scale={"divide": 255})

    def shown(name):
        read = "canvas => [...canvas.getContext('2d').getImageData(0, 0, 32, 32).data]"
        return np.reshape(page.get_by_role("img", name=name).evaluate(read), (32, 32, 4))[..., :3]

    page = visit(service, tab_of(model, "vectors"))
    np.testing.assert_array_equal(shown("Row 2"), images[2])
    follow(page, "Predict")
    page.get_by_role("textbox", name="Row").fill(str(rows[3].tolist()))
    press(page, "Predict")
    np.testing.assert_array_equal(shown("Your row"), images[3])
    expect(page.get_by_role("row", name="Row 2").get_by_role("img")).to_be_visible()


def test_many_classes_get_their_curves_one_at_a_time(service, visit):
    model = service.train(x=[[at // 5] for at in range(35)], y=sorted("abcdefg" * 5))
    page = visit(service, tab_of(model, "curves"))
    drawn = "box => box.chart.data.datasets.flatMap((own) => own.label ?? [])"
    assert page.locator("chart-box").first.evaluate(drawn) == ["a"]
    page.get_by_label("Class").select_option(label="All together")
    assert page.locator("chart-box").first.evaluate(drawn) == list("abcdefg")
    follow(page, "Search")
    expect(page.get_by_text("trained without a search")).to_be_visible()
    assert page.evaluate("() => Chart.instances") == {}


def test_a_one_class_model_answers_in_words(service, visit):
    model = service.train(x=[[0], [0.1], [0.2], [0.3]], estimator={"type": "one_class"})
    page = visit(service, tab_of(model, "predict"))
    page.get_by_label("x0").fill("9")
    press(page, "Predict")
    expect(figure(page, "Prediction")).to_have_text("Outlier")


def test_the_typical_row_is_answered_by_models_with_few_or_odd_support_vectors(service, visit):
    lines = service.upload("".join(f"{at // 6} 1:{at} 3:0.5\n" for at in range(9)))["id"]
    models = [
        service.train(dataset=lines, estimator=estimator)
        for estimator in ({"C": 100}, {"type": "knn", "k": 1}, {"type": "least_squares"})
    ]
    exported = service.train(dataset=lines, scale="none").path + "/export?format=libsvm"
    content = service.get(exported).content
    ok(service.post("/v1/models/brought/import?format=libsvm", content=content), 201)
    page = visit(service)
    for model in [*models, Version(service, "brought@1")]:
        page.goto(tab_of(model, "predict"))
        expect(page.get_by_role("heading", level=1)).to_contain_text(model.ref.partition("@")[0])
        press(page, "Predict")
        expect(region(page, "Answer").locator("dd").first).to_have_text("0")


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
    tabs |= {"vectors": "Support vectors", "search": "Leaderboard", "versions": "Versions"}
    tabs |= {"score": "Score a file", "live": "Live scores", "effects": "species"}
    views = {f"models/searched/1/{tab}": title for tab, title in tabs.items()}
    views |= {"playground": "Playground", "train": "Train a model", "jobs": "Jobs", "keys": "Keys"}
    views |= {f"train/{dataset}": "What to learn", f"jobs/{model.job['id']}": "Train searched"}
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
    expect(page.get_by_role("button", name="Enter key")).to_be_visible()
    press(page, "Try again")
    dialog.get_by_label("API key").fill("predict-only-0123456789")
    press(page, "Continue")
    expect(dialog).to_contain_text("may not do this")
    dialog.get_by_label("API key").fill("open-sesame-0123456789")
    press(page, "Continue")
    expect(page.get_by_text("No models yet")).to_be_visible()
    follow(page, "Jobs")
    expect(page.get_by_text("No jobs yet")).to_be_visible()
    page.goto("#/models/absent")
    expect(page.get_by_role("alert")).to_contain_text("absent")
    press(page, "Forget key")
    press(page, "Not now")
    press(page, "Enter key")
    dialog.get_by_label("API key").fill("open-sesame-0123456789")
    press(page, "Continue")
    expect(page.get_by_role("alert")).to_contain_text("absent")


def test_a_model_of_text_with_several_labels(service, visit):
    notes = ["late and cold", "very late", "quite cold", "all fine"]
    x, y = [{"note": note} for note in notes * 4], [["cold", "late"], ["late"], ["cold"], []] * 4
    model = service.train(x=x, y=y, text={"note": "tfidf"})
    page = visit(service, tab_of(model, "overview"))
    expect(page.get_by_role("row", name="Hamming loss")).to_be_visible()
    page = visit(service, tab_of(model, "predict"))
    page.get_by_label("note").fill("late and cold")
    press(page, "Predict")
    expect(region(page, "Answer")).to_contain_text('["cold","late"]')
    page.get_by_role("radio", name="By weight").check()
    expect(page.get_by_role("group", name="Contributions")).to_contain_text("“")
