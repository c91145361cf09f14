import json
import re
import subprocess

from playwright.sync_api import expect

from tests.console.visit import figure, follow, press, region, train_from_file, unfold
from tests.service.harness import PATIENCE_S, PENGUINS, Version, ok

MARKUP = "<img src=x onerror=alert(1)>"


def test_penguins_from_upload_to_prediction(service, visit):
    page = visit(service, "#/train")
    train_from_file(page, "penguins.csv", PENGUINS, target="species", model="by-browser")
    expect(region(page, "Certificate")).to_contain_text("met its tolerance")
    accuracy = Version(service, "by-browser").get("metrics")["validation"]["accuracy"]
    expect(figure(page, "Accuracy")).to_have_text(f"{accuracy:.1%}")

    follow(page, "Curves")
    expect(page.locator("chart-box canvas")).to_have_count(3)
    follow(page, "Predict")
    expect(page.get_by_label("flipper_length_mm")).to_have_value("201")
    expect(page.get_by_label("bill_depth_mm")).to_have_value(re.compile(r"^17\.(15|2)$"))
    page.get_by_label("island").select_option("Dream")
    for name, value in ("bill_length_mm", 50), ("bill_depth_mm", 19), ("body_mass_g", 3700):
        page.get_by_label(name).fill(str(value))
    press(page, "Predict")
    expect(figure(page, "species")).to_have_text("Chinstrap")
    expect(page.get_by_role("group", name="Contributions")).to_contain_text("All the rest")


def test_a_running_job_shows_its_curve_and_can_be_cancelled(service, visit):
    job = service.submit_endless()
    try:
        page = visit(service, f"#/jobs/{job['id']}")
        expect(page.get_by_role("img", name="The KKT violation over time")).to_be_visible()
        press(page, "Cancel the job")
        expect(page.locator(".badge")).to_have_text("Cancelled")
        assert service.job(job["id"])["status"] == "cancelled"
    finally:
        service.post(f"/v1/jobs/{job['id']}/cancel")


def test_markup_in_a_file_a_column_or_a_label_shows_as_text(service, visit):
    rows = [f"{at % 7 + at % 2 * 9},{MARKUP}{at % 3},{MARKUP}{at % 2}" for at in range(40)]
    content = "\n".join([f"{MARKUP},kind,label{MARKUP}", *rows])
    page = visit(service, "#/train")
    train_from_file(page, MARKUP, content, target=f"label{MARKUP}", model="markup")
    expect(region(page, "Confusion matrix")).to_contain_text(f"{MARKUP}1")
    follow(page, "Support vectors")
    expect(page.get_by_role("columnheader", name=MARKUP, exact=True)).to_be_visible()
    follow(page, "Predict")
    page.get_by_label(MARKUP, exact=True).fill("14")
    press(page, "Predict")
    expect(region(page, "Answer").locator("dd")).to_have_text(f"{MARKUP}1")
    expect(page.locator("main img")).to_have_count(0)


def test_the_curl_command_does_what_the_form_says(service, visit):
    dataset = service.upload(PENGUINS.replace("island", "it's"), name="birds.csv")
    page = visit(service, f"#/train/{dataset['id']}")
    page.get_by_text("Show the curl command").click()
    page.get_by_label("Column to predict").select_option("sex")
    page.get_by_label("Use it's").uncheck()
    page.get_by_label("Type of year").select_option("categorical")
    unfold(page, "Method and solver settings")
    page.get_by_label("C", exact=True).fill("7")
    expect(page.locator("pre")).to_contain_text('"C":7')
    command = page.locator("pre").inner_text().replace("curl", "curl -s --noproxy '*'")
    job = json.loads(subprocess.check_output(["sh", "-c", command], timeout=PATIENCE_S))
    assert service.job(job["id"], wait=PATIENCE_S)["status"] == "succeeded"
    columns = Version(service, "birds").get("preprocessing")["columns"]
    types = {column["name"]: column["type"] for column in columns}
    assert "it's" not in types
    assert types["year"] == "categorical"


def test_classes_are_balanced_and_groups_held_out_together(service, visit):
    page = visit(service, f"#/train/{service.upload(PENGUINS, name='grouped.csv')['id']}")
    page.get_by_label("Column to predict").select_option("species")
    page.get_by_label("What matters").select_option("every_class")
    page.get_by_text("Validation, scaling and time limit").click()
    page.get_by_label("Group column").select_option("year")
    press(page, "Start training")
    follow(page, "Open the model")
    expect(region(page, "Scores")).to_contain_text("3 folds, grouped by year")
    assert Version(service, "grouped").get()["estimator"]["class_weight"] == "balanced"


def test_a_refused_upload_says_why(service, visit):
    page = visit(service, "#/train", provokes=[422])
    for content, reason in (b"", "given.csv is empty"), (b"width,height\n", "was not accepted"):
        file = {"name": "given.csv", "mimeType": "text/csv", "buffer": content}
        page.get_by_label("Drop a file here").set_input_files(file)
        expect(page.get_by_role("alert")).to_contain_text(reason)
    expect(page.get_by_label("Drop a file here")).to_be_focused()


def test_deleting_the_only_upload_on_a_page_shows_the_page_before(own_service, visit):
    service = own_service.start()
    for number in range(21):
        service.upload(f"size,kind\n{number},a\n1,b", name=f"measurements-{number}.csv")
    page = visit(service, "#/train")
    press(page, "Next")
    button = page.get_by_role("button", name="Delete measurements")
    expect(button).to_have_count(1)
    button.click()
    press(page, "Delete")
    expect(button).to_have_count(20)
    assert ok(service.get("/v1/datasets"))["total"] == 20


def test_swagger_uis_try_it_out_trains_a_model(service, visit):
    page = visit(service, "docs")
    page.get_by_text("Train a model", exact=True).last.click()
    press(page, "Try it out")
    page.locator("[data-param-name=name] input").fill("by-swagger")
    page.locator("[data-param-name=wait] input").fill("60")
    press(page, "Execute")
    expect(page.locator(".live-responses-table")).to_contain_text('"succeeded"')
    assert ok(service.get("/v1/models/by-swagger"))["classes"] == ["large", "small"]
