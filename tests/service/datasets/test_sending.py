"""A file that was sent in the wrong way gets the remedy, and never passes in silence."""

import pytest

from tests.service.harness import PENGUINS, TWO_POINTS, codes, ok, problem

AS_CURL = {"content-type": "application/x-www-form-urlencoded"}  # with -d and --data-binary alike


def with_curl(service, content, path="/v1/datasets"):
    return service.post(path, content=content, headers=AS_CURL)


def test_a_table_that_curl_joined_into_one_row_gets_a_warning(service):
    joined = ok(with_curl(service, "".join(PENGUINS.splitlines()[:3])), 201)
    assert "no_line_breaks" in codes(joined)
    for whole in (PENGUINS, "1 1:2\n", '[{"a": 1}]'):
        assert codes(ok(with_curl(service, whole), 201)) == []


def test_a_refusal_of_joined_lines_gives_the_remedy(service):
    version = service.train(**TWO_POINTS)
    model = service.get(f"{version.path}/export", params={"format": "libsvm"}).text
    for content, path in (
        ("1 1:2 2:1-1 1:3 2:2", "/v1/datasets"),
        ("penguins.csv", "/v1/datasets"),  # the @ was forgotten
        (model.replace("\n", ""), "/v1/models/joined/import"),
    ):
        assert "--data-binary @FILE" in problem(with_curl(service, content, path))
    assert "--data-binary" not in problem(with_curl(service, "a,b\n1,2\n3\n4,5\n"))


@pytest.mark.parametrize("path", ["/v1/datasets", "/v1/models/packed/import"])
def test_another_packing_is_named(service, path):
    for packing, content in (
        ("7-Zip", bytes.fromhex("377abcaf271c0004")),
        ("Zstandard", bytes.fromhex("28b52ffd0058090000") + b"a"),
    ):
        assert packing in problem(service.post(path, content=content), code="unknown_format")
