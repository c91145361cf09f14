import re
from urllib.parse import urljoin

import pytest

from tests.service.harness import problem

LINK = r'(?:(?:src|href)="|from "|url\(")(\.[^"]+|console/[^"]+)"'


@pytest.mark.parametrize("path", ["/", "/docs"])
def test_a_page_runs_only_the_services_own_scripts(service, path):
    policy = service.get(path).raise_for_status().headers["content-security-policy"]
    assert "default-src 'none'" in policy
    assert "script-src 'self'" in policy
    assert "unsafe" not in policy


def test_all_that_the_page_links_to_is_served(service):
    waiting, types = ["/"], {}
    while waiting:
        if (path := waiting.pop()) not in types:
            response = service.get(path).raise_for_status()
            types[path] = response.headers["content-type"].partition(";")[0]
            waiting += [urljoin(path, link) for link in re.findall(LINK, response.text)]
    assert types["/console/views/model/overview.js"] == "text/javascript"
    assert {"text/html", "text/css", "font/woff2", "image/svg+xml"} < set(types.values())


def test_an_unchanged_file_is_not_sent_again(service):
    tag = service.get("/console/main.js").headers["etag"]
    assert service.get("/console/main.js", headers={"If-None-Match": tag}).status_code == 304
    assert service.get("/console/main.js", headers={"If-None-Match": '"old"'}).status_code == 200


@pytest.mark.parametrize("name", ["absent.js", "lib", "%2e%2e/routes.py"])
def test_nothing_else_is_served(service, name):
    problem(service.get(f"/console/{name}"), 404, "not_found")
