import re

from playwright.sync_api import expect

from tests.console.visit import figure, follow, hold_back, press, region, until

PLAYGROUND = "#/playground"


def test_xor_fails_with_a_linear_hard_margin_and_works_with_a_kernel(service, visit):
    page = visit(service, PLAYGROUND)
    page.get_by_label("Preset").select_option("xor")
    page.get_by_label("Kernel").select_option("linear")
    page.get_by_label("Hard margin").check()
    expect(page.get_by_role("alert")).to_contain_text("cannot separate")
    page.get_by_label("Kernel").select_option("rbf")
    expect(figure(page, "Accuracy")).to_have_text("100.0%")
    expect(page.get_by_role("alert")).to_have_count(0)

    page.get_by_label("Compare two methods").check()
    expect(region(page, "Second method")).to_contain_text("stopped before it converged")


def test_points_are_placed_and_removed_by_keyboard_alone(service, visit):
    page = visit(service, PLAYGROUND)
    page.get_by_label("Kernel").select_option("linear")
    page.get_by_label("Hard margin").check()
    page.get_by_role("button", name="Clear").press("Enter")
    for key in ["Tab", "Tab", "Enter", "2", "Shift+ArrowRight", "Shift+ArrowRight", "Enter"]:
        page.keyboard.press(key)
    expect(figure(page, "Margin width")).to_have_text("1")  # the distance between the two
    page.keyboard.press("Delete")
    expect(page.get_by_text("Place points of at least two classes")).to_be_visible()


def test_a_click_places_a_point_and_a_drag_moves_it(service, visit):
    page = visit(service, PLAYGROUND)
    page.get_by_role("application").click()
    expect(page.get_by_label("Preset")).to_have_value("")  # so Moons can be chosen again
    press(page, "Clear")
    box = page.get_by_role("application").bounding_box()
    x, y = box["x"] + box["width"] / 2, box["y"] + box["height"] / 2
    page.mouse.click(x, y)
    page.get_by_role("radio", name="B", exact=True).check()
    page.mouse.click(x + 40, y)
    expect(figure(page, "Support vectors")).to_have_text("2")
    narrow = figure(page, "Margin width").inner_text()
    page.mouse.move(x + 40, y)
    page.mouse.down()
    page.mouse.move(x + 160, y)
    page.mouse.up()
    expect(figure(page, "Margin width")).not_to_have_text(narrow)
    expect(figure(page, "Support vectors")).to_have_text("2")


SWEEP = """async () => {
  const panel = () => document.querySelector(".panel");
  const control = (key) => panel().querySelector(`[data-key=${key}]`);
  const values = (select) => [...(select?.options ?? [{ value: null }])].map((one) => one.value);
  const set = (select, value) => {
    select.value = value;
    for (const kind of ["input", "change"]) select.dispatchEvent(new Event(kind));
  };
  const texts = (selector) => [...panel().querySelectorAll(selector)].map((it) => it.textContent);
  const [presets, found] = [document.querySelector("[aria-label=Preset]"), []];
  for (const preset of values(presets).filter(Boolean)) {
    set(presets, preset);
    for (const method of values(control("type"))) {
      set(control("type"), method);
      for (const kernel of values(control("kernel"))) {
        if (kernel) set(control("kernel"), kernel);
        for (let turn = 0; panel().ariaBusy; turn++) {
          if (turn > 10000) throw new Error(`No answer for ${[preset, method, kernel]}`);
          await new Promise((done) => setTimeout(done, 2));
        }
        const points = JSON.parse(sessionStorage.getItem("maxmargin.sketch")).points.length;
        const shown = texts("dt + dd");
        const figures = Object.fromEntries(texts("dt").map((name, at) => [name, shown[at]]));
        const [notices, legend] = [texts(".notice:is(.warn, .bad)"), texts(".legend li")];
        found.push({ preset, method, kernel, points, figures, notices, legend });
      }
    }
  }
  return found;
}"""

# No sum of one function of each coordinate parts XOR, and no line a ring. A notice says so.
LINES = (None, "linear", "cosine")
TOO_PLAIN = {"xor": (*LINES, "intersection"), "rings": LINES}


def test_every_preset_method_and_kernel_draws_and_its_legend_agrees(service, visit):
    page = visit(service, PLAYGROUND)
    expect(figure(page, "Accuracy")).to_be_visible()
    cases = page.evaluate(SWEEP)
    assert len(cases) > 250
    faults = []
    for case in cases:
        counts = {
            name: int(count)
            for entry in case["legend"]
            for name, count in re.findall(r"(\D+)(\d+)$", entry)
        }
        figures, n_wrong = case["figures"], counts.get("Misclassified", counts.get("Outlier", 0))
        share = n_wrong / case["points"]
        shown = {"Accuracy": f"{1 - share:.1%}", "Outliers": f"{share:.1%}"}
        agrees = all(
            abs(float(figures[name][:-1]) - float(shown[name][:-1])) < 0.11
            for name in shown.keys() & figures.keys()
        )
        may_fail = case["kernel"] in TOO_PLAIN.get(case["preset"], ())
        if not (agrees and figures) or (
            case["notices"] and not may_fail and case["method"] != "perceptron"
        ):
            faults.append(case)
    assert not faults, "\n".join(map(str, faults))


def test_several_classes_draw_by_every_scheme_and_are_named_by_letters(service, visit):
    page = visit(service, PLAYGROUND)
    page.get_by_label("Preset").select_option("three")
    for scheme in "ovr", "weston_watkins":
        with page.expect_response(lambda answer: scheme in (answer.request.post_data or "")) as it:  # noqa: B023
            page.get_by_label("Several classes").select_option(scheme)
        assert len(it.value.json()["drawing"]["regions"]) == 3
    page.get_by_label("Preset").select_option("xor")
    page.get_by_label("Method", exact=True).select_option("nu_svc")
    page.get_by_label("Kernel").select_option("linear")
    expect(page.locator(".notice")).to_contain_text(["class 'B' from 'A'"])


def test_choices_outlast_a_reload_and_controls_stay_put(service, visit):
    page = visit(service, PLAYGROUND, viewport={"width": 390, "height": 1400})
    page.get_by_label("Kernel").select_option("poly")
    offset, places = page.get_by_label("Offset").element_handle(), set()
    for stop in "0", "8", "2":
        offset.fill(stop)
        page.get_by_role("slider", name="C", exact=True).fill(str(3 * int(stop)))
        expect(region(page, "First method")).not_to_have_attribute("aria-busy", "true")
        places.add(offset.bounding_box()["y"])
    assert len(places) == 1
    page.get_by_label("Compare two methods").check()
    page.reload()
    expect(region(page, "Second method")).to_be_visible()
    expect(region(page, "First method").get_by_label("Offset")).to_have_value("2")


def test_a_slow_fit_shows_a_draft_and_its_late_answer_does_not_undo_a_change(service, visit):
    page = visit(service, PLAYGROUND)
    expect(figure(page, "Accuracy")).to_be_visible()

    def cut_short(route):
        route.continue_(post_data=route.request.post_data_json | {"time_limit_s": 1e-9})

    page.route("**/playground", cut_short, times=1)
    held = hold_back(page, "**/playground", lambda sent: "time_limit_s" not in sent.post_data)
    page.get_by_label("Solver").select_option("qp")
    expect(page.get_by_text("Still solving")).to_be_visible()
    until(page, lambda: held)
    page.get_by_label("Method", exact=True).select_option("least_squares")
    expect(region(page, "First method")).not_to_have_attribute("aria-busy", "true")
    with page.expect_request_finished():
        held[0].continue_()
    page.get_by_text("Show the curl command").click()
    expect(page.locator("pre")).to_contain_text("least_squares")
    expect(figure(page, "Support vectors")).to_have_count(0)


def test_a_finger_drags_a_point_and_not_the_page(service, visit):
    page = visit(service, PLAYGROUND, viewport={"width": 390, "height": 700}, has_touch=True)
    press(page, "Clear")
    box = page.get_by_role("application").bounding_box()
    x, y = box["x"] + box["width"] / 2, box["y"] + box["height"] / 2
    page.touchscreen.tap(x, y)
    touch = page.context.new_cdp_session(page)
    for kind, rise in ("touchStart", 0), ("touchMove", 30), ("touchMove", 60), ("touchMove", 100):
        points = [{"x": x, "y": y - rise}]
        touch.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": points})
    touch.send("Input.dispatchTouchEvent", {"type": "touchEnd", "touchPoints": []})
    assert page.evaluate("() => scrollY") == 0
    page.get_by_text("Show the curl command").click()
    expect(page.locator("pre")).to_contain_text(re.compile(r'"points":\[\[[-.\d]+,[12]\.\d+\]\]'))


def test_points_outlast_a_visit_and_a_reload_and_can_be_undone(service, visit):
    page = visit(service, PLAYGROUND)
    count = "box => box.chart.data.datasets.flatMap((own) => own.data).length"
    press(page, "Clear")
    page.get_by_role("application").click()
    follow(page, "Jobs")
    expect(page).to_have_title("Jobs · Maxmargin")
    page.go_back()
    page.get_by_label("Preset").select_option("curve")
    expect(figure(page, "RMSE")).to_be_visible()
    press(page, "Undo")
    expect(page.get_by_text("Place points of at least two classes")).to_be_visible()
    assert page.locator("chart-box").evaluate(count) == 1
    page.keyboard.press("Control+z")
    page.keyboard.press("Control+z")
    expect(page.get_by_label("Preset")).to_have_value("moons")
    page.get_by_role("application").click(position={"x": 60, "y": 30})
    page.reload()
    assert page.locator("chart-box").evaluate(count) == 81


def test_a_new_preset_clears_the_old_fit_while_the_service_is_slow(service, visit):
    page = visit(service, PLAYGROUND)
    expect(figure(page, "Accuracy")).to_be_visible()
    held = hold_back(page, "**/playground")
    page.get_by_label("Preset").select_option("xor")
    until(page, lambda: held)
    expect(figure(page, "Accuracy")).to_have_count(0)
    expect(page.locator(".board")).to_have_css("opacity", "0.4")


def test_two_far_points_get_a_band(service, visit):
    page = visit(service, PLAYGROUND)
    press(page, "Clear")
    page.get_by_role("application").focus()
    for key in [*["Shift+ArrowLeft"] * 3, "Enter", "2", *["Shift+ArrowRight"] * 6, "Enter"]:
        page.keyboard.press(key)
    expect(page.locator(".legend")).to_contain_text("Margin")
    expect(page.get_by_text("in the kernel's space")).to_be_visible()
    page.get_by_label("Kernel").select_option("laplacian")
    expect(page.get_by_text("No band shows")).to_be_in_viewport()
    page.get_by_label("Method", exact=True).select_option("knn")
    expect(figure(page, "Accuracy")).to_have_text("100.0%")


def test_defaults_work_and_no_choice_can_only_fail(service, visit):
    page = visit(service, PLAYGROUND)

    def drawing_after(label, value):
        with page.expect_response(re.compile("v1/playground")) as answer:
            page.get_by_label(label, exact=True).select_option(value)
        expect(region(page, "First method")).not_to_have_attribute("aria-busy", "true")
        assert answer.value.json().get("drawing"), (value, answer.value.text())
        return answer.value.json()["drawing"]

    def choices(label):
        options = page.get_by_label(label, exact=True).locator("option").all()
        return [option.get_attribute("value") for option in options]

    expect(figure(page, "Accuracy")).to_be_visible()
    expect(page.get_by_label("Landmarks")).to_have_count(0)
    drawing_after("Preset", "xor")
    scores = {kernel: drawing_after("Kernel", kernel)["score"] for kernel in choices("Kernel")}
    assert min(scores[kernel] for kernel in ("poly", "chi2", "laplacian", "exponential")) > 0.9
    assert scores["matern"] > 0.9
    drawing_after("Kernel", "sigmoid")
    assert "qp" not in choices("Solver")
    drawing_after("Kernel", "rbf")
    page.get_by_label("Hard margin").check()
    expect(page.get_by_role("slider", name="C", exact=True)).to_have_count(0)
    drawing_after("Solver", "sgd")
    expect(page.get_by_label("Hard margin")).to_have_count(0)
    drawing_after("Preset", "overlapping")
    assert drawing_after("Method", "nu_svc")["warnings"] == []

    outliers = drawing_after("Method", "one_class")
    marked = [vector["kind"] for vector in outliers["support_vectors"]]
    assert outliers["score"] == marked.count("misclassified") / 70
    drawing_after("Method", "svc")
    drawing_after("Solver", "smo")
    page.get_by_label("Hard margin").uncheck()
    drawing_after("Preset", "three")
    three = drawing_after("Several classes", "ovr")
    marked = [vector["kind"] for vector in three["support_vectors"]]
    assert round(66 * (1 - three["score"])) == marked.count("misclassified")
    drawing_after("Several classes", "weston_watkins")
    assert "smo" not in choices("Solver")
