import re

from playwright.sync_api import expect

from tests.console.visit import figure, press, region


def test_xor_fails_with_a_linear_hard_margin_and_works_with_a_kernel(service, visit):
    page = visit(service)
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
    page = visit(service)
    page.get_by_label("Kernel").select_option("linear")
    page.get_by_label("Hard margin").check()
    page.get_by_role("button", name="Clear").press("Enter")
    for key in ["Tab", "Tab", "Enter", "2", "Shift+ArrowRight", "Shift+ArrowRight", "Enter"]:
        page.keyboard.press(key)
    expect(figure(page, "Margin width")).to_have_text("1")  # the distance between the two
    page.keyboard.press("Delete")
    expect(page.get_by_text("Place points of at least two classes")).to_be_visible()


def test_a_click_places_a_point_and_a_drag_moves_it(service, visit):
    page = visit(service)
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


def test_every_method_draws(service, visit):
    page = visit(service)

    def choose(label, value):
        with page.expect_response(re.compile("v1/playground")) as answer:
            page.get_by_label(label, exact=True).select_option(value)
        assert answer.value.json()["drawing"], value
        expect(region(page, "First method")).not_to_have_attribute("aria-busy", "true")

    expect(figure(page, "Accuracy")).to_be_visible()
    for preset in "curve", "three":
        choose("Preset", preset)
        for option in page.get_by_label("Method", exact=True).locator("option").all()[::-1]:
            choose("Method", option.get_attribute("value"))
    choose("Several classes", "ovr")
    choose("Several classes", "weston_watkins")
