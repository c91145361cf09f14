"""An answer is the same wherever it was made: on the event loop, on a thread or in a child."""

import gzip
import json

import numpy as np
import pytest

from tests.service.harness import TWO_POINTS, codes, ok, problem

PADDING = b" " * 9_000_000  # which sends any body to a child
ROW = ["Dream", 50, 19.5, 196, 3900, None, 2008]


def here_and_in_a_child(service, path, body, **options):
    content = body if isinstance(body, bytes) else json.dumps(body).encode()
    near, far = (service.post(path, content=content + end, **options) for end in (b"", PADDING))
    assert (near.status_code, near.headers["content-type"]) == (
        far.status_code,
        far.headers["content-type"],
    )
    return near, far


@pytest.mark.parametrize(
    ("action", "body", "status"),
    [
        ("predict", {"instances": [ROW], "scores": True, "decision_values": True}, 200),
        ("predict", {"instances": [["Atlantis", *ROW[1:]]]}, 200),
        ("explain", {"instances": [ROW], "include": "features"}, 200),
        ("predict", {"instances": [ROW[1:]]}, 422),
        ("predict", {"instance": [ROW]}, 422),
        ("explain", {"instances": [ROW], "top": "3"}, 422),
        ("evaluate", {"x": [ROW], "y": ["Emperor"]}, 422),
        ("score", {"dataset": "absent"}, 422),
        ("update", [], 422),
        ("update", b"[" * 40, 422),
        ("evaluate", b'{"x": [[NaN]]}', 422),
    ],
)
def test_a_large_body_gets_the_answer_of_a_small_one(service, penguins, action, body, status):
    near, far = here_and_in_a_child(service, f"{penguins.path}/{action}", body)
    assert near.status_code == status
    assert near.content == far.content


def test_a_large_submission_is_the_same_request_as_a_small_one(service):
    options = {"headers": {"Idempotency-Key": "padded"}, "params": {"wait": 60}}
    near, far = here_and_in_a_child(service, "/v1/models/padded/train", TWO_POINTS, **options)
    assert ok(near)["status"] == "succeeded"
    assert near.json() == far.json()


def test_a_child_answers_for_the_model_that_was_asked(service):
    versions = [service.train(x=TWO_POINTS["x"], y=list(names)) for names in ("ab", "cd")]
    rows = [[1, 1], [2, 2]] * 50_000
    for version, names in 2 * list(zip(versions, ("ab", "cd"), strict=True)):
        assert version.predict(rows) == list(names) * 50_000
    tensor = {"name": "x", "shape": [len(rows), 2], "datatype": "FP64", "data": rows}
    packed = gzip.compress(json.dumps({"inputs": [tensor]}).encode())
    path = f"/v2/models/{versions[0].ref}/infer"
    answer = ok(service.post(path, content=packed, headers={"Content-Encoding": "gzip"}))
    assert answer["outputs"][0]["data"] == ["a", "b"] * 50_000
    counted = (
        f'maxmargin_predictions_total{{model="{versions[0].job["model"]}",version="1"}} 300000.0'
    )
    assert counted in service.get("/metrics").text


def test_an_answer_that_is_written_in_pieces_is_whole(service):
    version = service.train(x=[[0], [1], [2]], y=[0, 1, 2], estimator={"type": "svc"})
    rows = [[0.2], [1.1], [1.9]]
    few = ok(version.ask(rows, decision_values=True))
    many = ok(version.ask(rows * 7000, decision_values=True))
    assert many["predictions"] == few["predictions"] * 7000
    np.testing.assert_allclose(many["decision_values"], few["decision_values"] * 7000, atol=1e-6)
    assert codes(many) == []


def test_a_route_that_takes_no_rows_refuses_a_large_body(service, penguins):
    path = f"/v1/models/{penguins.job['model']}/aliases/padded"
    problem(service.put(path, content=b'{"version": 1}' + PADDING), 413, "too_large")


def test_a_wide_table_is_described_and_listed_as_its_upload_was(service):
    names = [f"{'long name ' * 25}{number}" for number in range(1000)]
    rows = [[str(row * number) for number in range(1000)] for row in range(10)]
    uploaded = service.upload("\n".join(map(",".join, [names, *rows])))
    path = f"/v1/datasets/{uploaded['id']}"
    assert ok(service.get(path)) == uploaded
    [listed] = ok(service.get("/v1/datasets?limit=1"))["items"]
    assert listed.items() <= uploaded.items()
    ok(service.delete(path), 204)
