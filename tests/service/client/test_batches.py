"""Rows in memory, on their way to `predict` and `explain`."""

import uuid

import httpx
import numpy as np
import orjson
import polars as pl
import pytest

from maxmargin.client import ServiceError
from maxmargin_service.web.access import role_needed
from maxmargin_service.web.keyring import Role
from tests.service.harness import ROOT

ROW = ["Dream", 40, 18, 190, 3700, "male", 2008]


def sizes(client, action):
    sent = [request for request in client.sent if request.url.path.endswith(action)]
    return [len(orjson.loads(request.content)["instances"]) for request in sent]


def test_messages_count_rows_from_the_callers_first(client, penguins, notices):
    model = client.model(penguins.ref)
    answer = model.answer([ROW] * 2003 + [[*ROW[:4], 1e9, *ROW[5:]]])
    assert answer["warnings"] == notices
    assert [("row 2003" in notice["detail"]) for notice in notices] == [True]
    for cell in ("row 3", "it's row 3, instances[3]", "row 3 " * 20):
        with pytest.raises(ServiceError) as refused:
            model.predict([ROW] * 2003 + [["Dream", cell, *ROW[2:]]])
        assert (refused.value.status, refused.value.code) == (422, "invalid_row")
        assert refused.value.detail.startswith("instances[2003]['bill_length_mm'] is")
        assert cell[:50] in str(refused.value)


def test_a_frame_needs_only_a_predict_key(client, penguins):
    of_matrix = client.train(uuid.uuid4().hex, [[0, 9], [9, 0]], ["a", "b"], validation="none")
    client.sent.clear()
    frame = pl.read_csv(ROOT / "examples" / "penguins.csv", null_values="NA", n_rows=1)
    assert client.model(penguins.ref).predict(frame).tolist() == ["Adelie"]
    assert of_matrix.predict(pl.DataFrame({"v": [9], "u": [0]})).tolist() == ["b"]
    assert of_matrix.predict(pl.DataFrame({"x1": [9], "x0": [0]})).tolist() == ["a"]
    needed = {role_needed(request.method, request.url.path) for request in client.sent}
    assert needed == {Role.PREDICT}


def test_long_rows_make_smaller_batches(client, penguins):
    rows = [["x" * 2**20, *ROW[1:]]] * 5 + [ROW]
    assert len(client.model(penguins.ref).predict(rows)) == 6
    assert sizes(client, "predict") == [3, 3]


def test_a_batch_is_halved_until_a_proxy_takes_it(client, penguins, monkeypatch):
    def limited(request, **options):
        is_refused = len(request.content) > 500
        return httpx.Response(413, request=request) if is_refused else send(request, **options)

    model, send = client.model(penguins.ref), client.transport.http.send
    rows = [["Dream", length, *ROW[2:]] for length in range(30, 61)]
    expected = model.answer(rows, scores=True)
    monkeypatch.setattr(client.transport.http, "send", limited)
    answer = model.answer(rows, scores=True)
    np.testing.assert_allclose(answer["scores"], expected["scores"], atol=1e-5)
    assert sizes(client, "predict") == [31, 7, 7, 7, 7, 3]
    with pytest.raises(ServiceError, match="413"):
        model.predict([["x" * 500, *ROW[1:]]])


def test_explain_takes_any_number_of_rows(client, penguins):
    answer = client.model(penguins.ref).explain([ROW] * 1001, top=1)
    assert (answer["total"], len(answer["items"])) == (1001, 1001)
    assert sizes(client, "explain") == [1000, 1]


def test_explain_sends_fewer_rows_if_their_answer_would_be_too_long(client):
    x = np.random.default_rng(0).random((700, 50))
    model = client.train(uuid.uuid4().hex, x[:300], [0, 1] * 150, validation="none")
    answer = model.explain(x, top=300)
    assert [item["prediction"] for item in answer["items"]] == model.predict(x).tolist()
    assert sizes(client, "explain") == [700, 350, 350]
