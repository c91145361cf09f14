"""Several labels for a row, from each kind of data and through each way of asking."""

import csv
import io
import json

import numpy as np
import polars as pl
import pytest

from tests.service.datasets.files import as_csv
from tests.service.harness import npz, ok, problem

X = np.random.default_rng(0).choice([-2, -1, 1, 2], size=(40, 2))
FLAGS = (X > 0).astype(int)
CORNERS, NAMES = [[-2, -2], [2, -2], [2, 2]], ["wide", "tall"]
TABLE = as_csv([["w", "h", *NAMES], *np.hstack([X, FLAGS]).tolist()])


def libsvm(rows):
    return "".join(
        f"{','.join(str(n + 1) for n in np.flatnonzero(row > 0))} 1:{row[0]} 2:{row[1]}\n"
        for row in rows
    )


@pytest.fixture(scope="module")
def shapes(service):
    dataset = service.upload(TABLE)["id"]
    return service.train(dataset=dataset, target=NAMES, estimator={"probability": True})


def test_columns_name_the_labels(service, shapes):
    version, scores = shapes.get(), shapes.get("metrics")["validation"]
    assert (version["classes"], version["target"], version["multilabel"]) == (NAMES, NAMES, True)
    assert shapes.predict(CORNERS) == [[], ["wide"], NAMES]
    assert ok(shapes.ask(CORNERS, threshold=0))["predictions"] == [NAMES] * 3
    assert (scores["micro_f1"], scores["hamming_loss"], len(scores["per_class"])) == (1, 0, 2)
    assert all("tall" in row["label"] for row in shapes.items("support-vectors", label="tall"))
    assert [curve["label"] for curve in shapes.get("curves")["validation"]["per_class"]] == NAMES
    [item] = ok(service.post(f"{shapes.path}/explain", json={"instances": [[2, -2]]}))["items"]
    assert (item["prediction"], item["positive"]) == (["wide"], "wide")
    again = service.train(
        dataset=version["dataset"], like=shapes.ref, search={"grid": {"C": [1, 9]}}
    )
    assert again.get("metrics")["search"]["metric"] == "micro_f1"


def test_whole_data_sets_and_other_protocols(service, shapes):
    dataset, expected = shapes.job["dataset"], shapes.predict(X.tolist())
    rows = csv.DictReader(io.StringIO(shapes.result("score", dataset=dataset).text))
    assert [json.loads(row["prediction"]) for row in rows] == expected
    parquet = shapes.result("score", {"format": "parquet"}, dataset=dataset).content
    assert pl.read_parquet(parquet)["prediction"].to_list() == expected
    assert shapes.result("evaluate", dataset=dataset).json()["macro_f1"] == 1
    inline = shapes.result("evaluate", x=[{"w": 2, "h": 2, "wide": True, "tall": "no"}]).json()
    assert inline["hamming_loss"] == 0.5
    problem(shapes.start("evaluate", x=CORNERS, y=["wide"] * 3), code="invalid_label")
    problem(shapes.start("evaluate", x=CORNERS, y=[["round"]] * 3), code="unknown_label")
    tensor = {"name": "x", "datatype": "FP64", "shape": [1, 2], "data": [2, 2]}
    answer = ok(service.post(f"/v2/models/{shapes.job['model']}/infer", json={"inputs": [tensor]}))
    assert json.loads(answer["outputs"][0]["data"][0]) == NAMES
    for chosen in ("onnx", "libsvm"):
        problem(service.get(f"{shapes.path}/export?format={chosen}"), code="not_exportable")


def test_matrices_and_lists(service):
    by_file = service.train(dataset=service.upload(libsvm(X))["id"])
    assert by_file.predict(CORNERS) == [[], [1], [1, 2]]
    without_commas = service.upload(libsvm(X[X[:, 1] < 0]))["id"]
    assert by_file.result("evaluate", dataset=without_commas).json()["accuracy"] == 1
    by_flags = service.train(dataset=service.upload(npz(x=X, y=FLAGS))["id"])
    assert by_flags.predict(CORNERS) == [[], [0], [0, 1]]
    lists = [np.array(NAMES)[row > 0].tolist() for row in X]
    assert service.train(x=X.tolist(), y=lists).predict(CORNERS) == [[], ["wide"], sorted(NAMES)]


def test_refusals(service, shapes):
    dataset = shapes.job["dataset"]
    assert "'w' has" in problem(service.submit(dataset=dataset, target=["wide", "w"]))
    assert "twice" in problem(service.submit(dataset=dataset, target=["wide", "WIDE"]))
    assert "svc" in problem(
        service.submit(dataset=dataset, target=NAMES, estimator={"type": "knn"})
    )
    assert "0 or 1" in problem(service.submit(x=CORNERS, y=[[1, 0, 0], [0, 1, 1], [0, 0, 1]]))


def test_outlier_detection_passes_over_label_sets(service):
    model = service.train(dataset=service.upload(libsvm(X))["id"], estimator={"type": "one_class"})
    assert model.predict([[50, 50]]) == [-1]
