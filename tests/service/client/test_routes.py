"""A model on the service predicts on whatever it was trained on, as the library's does."""

import uuid

import numpy as np
import pandas as pd
import polars as pl
import pytest

import maxmargin
from tests.cell_kinds import random_frame, records

QUICK = {"target": "y", "validation": "none", "estimator": {"kernel": "linear"}}


@pytest.mark.filterwarnings("ignore::maxmargin.MaxmarginWarning")
@pytest.mark.parametrize(("library", "seed"), [(pd, 0), (pd, 1), (pl, 0)])
def test_every_type_of_column_means_the_same_on_every_route(client, library, seed):
    frame = random_frame(library, seed)
    expected = np.ravel(maxmargin.train(frame, **QUICK).decision_values(frame))
    model = client.train(uuid.uuid4().hex, frame, **QUICK)
    answers = [model.decision_values(rows) for rows in (frame, records(frame))]
    answers.append(model.score(frame, decision_values=True)["decision_value"])
    for answer in answers:
        np.testing.assert_allclose(np.ravel(answer), expected, atol=1e-5)


def test_text_and_infinite_cells_of_training_are_taken_again(client):
    charges, ratios = ["29.85", " ", "$1,889.50", "108"] * 5, [1.0, 2, 3, 4, np.inf] * 4
    frame = pl.DataFrame({"charges": charges, "ratio": ratios, "y": [0, 1, 1] * 6 + [0, 0]})
    model = client.train(uuid.uuid4().hex, frame.lazy(), **QUICK)
    expected = model.score(frame, decision_values=True)["decision_value"]
    np.testing.assert_allclose(model.decision_values(frame.lazy()).ravel(), expected, atol=1e-5)
    inputs = [
        {"name": name, "shape": [20], "datatype": "BYTES", "data": list(map(str, frame[name]))}
        for name in ("charges", "ratio")
    ]
    body = {"inputs": inputs, "outputs": [{"name": "decision_values"}]}
    [output] = client.request("POST", f"/v2/models/{model.name}/infer", body)["outputs"]
    np.testing.assert_allclose(output["data"], expected, atol=1e-5)
