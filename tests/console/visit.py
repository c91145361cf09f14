from playwright.sync_api import expect

from tests.service.harness import eventually


class Visit:
    """A page in a browser context of its own, and what has gone wrong on it.

    Chromium logs each refused request as an error, so a test names the statuses it `provokes`.
    """

    def __init__(self, browser, service, provokes=(), **options):
        self.origin = str(service.base_url).rstrip("/") + "/"
        self.provokes, self.faults = provokes, []
        context = browser.new_context(base_url=self.origin, **options)
        context.route(lambda url: not url.startswith(self.origin), self._left_the_host)
        self.page = context.new_page()
        self.page.on("console", self._logged)
        self.page.on("pageerror", lambda error: self.faults.append(error.stack))
        self.page.on("dialog", self._alerted)

    def _left_the_host(self, route):
        self.faults.append(f"A request to {route.request.url}")
        route.abort()

    def _logged(self, message):
        is_provoked = any(f"a status of {status} " in message.text for status in self.provokes)
        if message.type == "error" and not is_provoked:
            self.faults.append(message.text)

    def _alerted(self, dialog):
        self.faults.append(f"A dialog: {dialog.message}")
        dialog.dismiss()


def hold_back(page, address, when=lambda request: True):
    """The list in which the matching requests wait, until the test lets them go on."""
    held = []
    page.route(
        address, lambda route: held.append(route) if when(route.request) else route.fallback()
    )
    return held


def until(page, condition):
    """Playwright delivers events only while it is being called, so this cannot just sleep."""
    return eventually(lambda: page.evaluate("() => true") and condition())


def press(page, name):
    page.get_by_role("button", name=name, exact=True).click()


def follow(page, name):
    page.get_by_role("link", name=name, exact=True).click()


def region(page, name):
    return page.get_by_role("region", name=name, exact=True)


def figure(within, name):
    return within.locator(f"dt:text-is('{name}') + dd")


def choose_file(page, name, content):
    file = {"name": name, "mimeType": "text/csv", "buffer": content.encode()}
    page.get_by_label("Drop a file here").set_input_files(file)


def unfold(page, title):
    page.get_by_text(title, exact=True).click()


def tab_of(model, tab):
    return f"#/models/{model.ref.replace('@', '/')}/{tab}"


def train_from_file(page, name, content, *, target, model):
    """From the Train view to the new model's overview."""
    choose_file(page, name, content)
    expect(page.get_by_role("heading", level=1)).to_have_text(name)
    page.get_by_label("Column to predict").select_option(target)
    page.get_by_label("Model name").fill(model)
    unfold(page, "Method and solver settings")
    page.get_by_label("Method").select_option("svc")
    page.get_by_label("Fit probabilities").check()
    press(page, "Start training")
    follow(page, "Open the model")
