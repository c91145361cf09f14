"""The console and Swagger UI behind nginx, set up as the production guide says."""

import re
import signal
import socket
from types import SimpleNamespace

import pytest
from playwright.sync_api import expect

from tests.console.visit import follow, press, region, train_from_file
from tests.faults.servers import LOOPBACK, Server, free_ports, program
from tests.service.harness import PENGUINS, ROOT

GUIDE = ROOT / "docs" / "guides" / "production.md"
CONFIGURATION = """
daemon off; master_process off; pid nginx.pid;
events {{}}
http {{
    access_log off;
    client_body_temp_path body; proxy_temp_path proxy;
    fastcgi_temp_path fastcgi; uwsgi_temp_path uwsgi; scgi_temp_path scgi;
    server {{ listen {address}; {location} }}
}}
"""


@pytest.fixture(scope="module")
def proxy(service, tmp_path_factory):
    folder, [port] = tmp_path_factory.mktemp("nginx"), free_ports(1)
    [location] = re.findall(r"```nginx\n(.*?)```", GUIDE.read_text(), re.DOTALL)
    location = location.replace("127.0.0.1:8000", service.base_url.netloc.decode())
    configuration = CONFIGURATION.format(address=f"{LOOPBACK}:{port}", location=location)
    (folder / "nginx.conf").write_text(configuration)
    command = [program("nginx"), "-p", str(folder), "-c", "nginx.conf", "-e", "stderr"]
    server = Server(command, folder, lambda: socket.create_connection((LOOPBACK, port)).close())
    server.start()
    yield SimpleNamespace(base_url=f"http://{LOOPBACK}:{port}/svm")
    server.stop(signal.SIGTERM)


def test_the_console_stays_under_the_prefix(proxy, visit):
    page = visit(proxy, "#/train")
    train_from_file(page, "penguins.csv", PENGUINS, target="species", model="by-proxy")
    expect(region(page, "Certificate")).to_contain_text("met its tolerance")
    follow(page, "Predict")
    press(page, "Predict")
    expect(page.get_by_role("group", name="Contributions")).to_be_visible()
    page.get_by_text("Show the curl command").click()
    expect(page.locator(".command")).to_contain_text(f"{proxy.base_url}/v1/models/by-proxy")


def test_swagger_ui_sends_its_requests_under_the_prefix(proxy, visit):
    page = visit(proxy, "docs")
    page.get_by_text("List models", exact=True).click()
    press(page, "Try it out")
    with page.expect_response(f"{proxy.base_url}/v1/models?*") as sent:
        press(page, "Execute")
    assert sent.value.ok
