"""Browser tests. They run only when asked for by path, as in `pytest tests/console`."""

import os
import shutil
from pathlib import Path

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.console.visit import Visit
from tests.service.harness import PATIENCE_S

HERE = Path(__file__).parent


def pytest_ignore_collect(config):
    asked = (config.invocation_params.dir / path.partition("::")[0] for path in config.args)
    return None if any(path.resolve().is_relative_to(HERE.resolve()) for path in asked) else True


@pytest.fixture(scope="session")
def browser():
    """$CHROMIUM, or else the one on PATH, or else Playwright's own."""
    path = os.environ.get("CHROMIUM") or shutil.which("chromium")
    expect.set_options(timeout=PATIENCE_S * 250)
    with sync_playwright() as playwright:
        launched = playwright.chromium.launch(
            executable_path=path, args=["--disable-gpu", "--disable-quic"]
        )
        yield launched
        launched.close()


@pytest.fixture
def visit(browser):
    """Opens pages, and fails the test on a console error, a dialog or a request to another host."""
    visits = []

    def open_page(service, path="", **options):
        visits.append(own := Visit(browser, service, **options))
        own.page.goto(path)
        return own.page

    yield open_page
    for own in visits:
        own.page.context.close()
    assert [fault for own in visits for fault in own.faults] == []
