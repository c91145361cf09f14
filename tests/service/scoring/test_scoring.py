import csv
import io

import numpy as np
import polars as pl
import pytest
from sklearn import metrics

from tests.service.harness import PENGUINS, codes, npz, ok, problem

SALES = "id,@note,amount,paid\n" + "".join(
    f"{n:04},{note},{n - 20.5},{'=yes' if n > 20 else '-no'}\n"
    for n, note in enumerate(["=1+1", "+SUM(A1)", "-2.5", "@x", '"a, b"', "", "-2+3", "plain"] * 5)
)


@pytest.fixture(scope="module")
def sales(service):
    dataset = service.upload(SALES)["id"]
    estimator = {"probability": True}
    return dataset, service.train(
        dataset=dataset, target="paid", features=["amount"], estimator=estimator
    )


def test_evaluating_the_training_data_gives_the_training_metrics(service, penguins):
    reordered = "\n".join(",".join(row.split(",")[::-1]) for row in PENGUINS.upper().splitlines())
    result = ok(penguins.result("evaluate", dataset=service.upload(reordered)["id"]))
    expected = penguins.get("metrics")["training"]
    del expected["sampled"]
    assert result.pop("n_seen") == 344
    assert result.pop("standard_errors").keys() == {"accuracy", "balanced_accuracy", "macro_f1"}
    assert result == {**expected, "model": penguins.job["model"], "version": 1, "warnings": []}


def test_evaluating_inline_rows_with_a_threshold(sales):
    _, version = sales
    rows = [
        {"amount": -9, "paid": "-no"},
        {"amount": 9, "paid": "=YES"},
        {"amount": 1, "paid": None},
    ]
    result = ok(version.result("evaluate", x=rows))
    assert (result["accuracy"], result["n_rows"], codes(result)) == (1, 2, ["missing_target"])
    assert 0 < result["log_loss"] < 0.3
    strict = ok(version.result("evaluate", x=[[-9], [9]], y=["-no", "=yes"], threshold=1))
    assert strict["confusion_matrix"] == [[1, 0], [1, 0]]


def test_labels_that_the_model_never_saw_are_named_not_scored(service, penguins):
    dotted = service.upload(PENGUINS.replace("Adelie", "Adelie.").replace("Gentoo", "Gentoo."))
    detail = problem(penguins.start("evaluate", dataset=dotted["id"]), code="unknown_label")
    assert "'Adelie.', 'Gentoo.'" in detail


def test_scores_keep_columns_and_order_and_cannot_become_formulas(sales):
    dataset, version = sales
    body = {"dataset": dataset, "keep": ["ID", "@note", "amount"]}
    table = pl.read_parquet(
        io.BytesIO(version.result("score", {"format": "parquet"}, **body).content)
    )
    answer = ok(version.ask([[n - 20.5] for n in range(40)]))
    assert table.columns == [
        "id",
        "@note",
        "amount",
        "prediction",
        "probability_-no",
        "probability_=yes",
    ]
    assert table["id"].to_list() == [f"{n:04}" for n in range(40)]
    assert table["@note"][0] == "=1+1"
    assert table["prediction"].to_list() == answer["predictions"]
    assert table[:, 4:].to_numpy() == pytest.approx(np.array(answer["probabilities"]))

    response = version.result("score", **body)
    assert response.headers["content-type"].startswith("text/csv")
    header, *rows = csv.reader(io.StringIO(response.text))
    assert header[:2] == ["id", "'@note"]
    notes = ["'=1+1", "'+SUM(A1)", "-2.5", "'@x", "a, b", "", "'-2+3", "plain"]
    assert [row[1] for row in rows] == notes * 5
    assert rows[0][:4] == ["0000", "'=1+1", "-20.5", "'-no"]


def test_a_matrix_of_several_batches_is_scored_and_evaluated_in_order(service):
    random = np.random.default_rng(0)
    x = random.normal(size=(140_000, 2))
    y = x @ [2, -1] + random.normal(size=len(x))
    version = service.train(x=x[:100].tolist(), y=y[:100].tolist(), estimator={"kernel": "linear"})
    dataset = service.upload(npz(x=x, y=y))["id"]
    (machine,) = version.items("machines", include="weights")
    expected = x @ machine["weights"] + machine["intercept"]
    scored = pl.read_csv(version.result("score", dataset=dataset).content)
    assert np.abs(scored["prediction"].to_numpy() - expected).max() < 1e-9
    result = ok(version.result("evaluate", dataset=dataset))
    assert result["r2"] == pytest.approx(metrics.r2_score(y, expected))


def test_what_cannot_be_scored_is_refused_at_submission(service, penguins, sales):
    table, matrix = penguins.get()["dataset"], service.upload("1 1:1\n")["id"]
    for body, cause in (
        ({"dataset": sales[0]}, "'island'"),
        ({"dataset": matrix}, "must be a table"),
        ({"dataset": table, "keep": ["sx"]}, "Did you mean 'sex'"),
        ({"dataset": table, "keep": ["sex", "Sex"]}, "two columns"),
        ({"dataset": table, "threshold": 0.5}, "threshold"),
        ({"dataset": "gone"}, "no data set"),
    ):
        assert cause in problem(penguins.start("score", **body))
    problem(service.post("/v1/models/nothing/score", json={"dataset": table}), 404)
    problem(service.get(f"/v1/jobs/{penguins.job['id']}/result"), 409, "no_result")
    problem(penguins.result("evaluate", {"format": "csv"}, dataset=table))
