import numpy as np
from sklearn.metrics.pairwise import rbf_kernel

from tests.core import oracles
from tests.service.datasets.files import as_csv
from tests.service.harness import PENGUINS, codes, npz, ok, problem

X, Y = oracles.classification(0, 60, 3)
GRAM, GIVEN = rbf_kernel(X), {"kernel": "precomputed", "tol": 1e-6}


def lines(rows, serials):
    return [
        f"{label} 0:{serial} " + " ".join(f"{at}:{value}" for at, value in enumerate(row, 1))
        for label, serial, row in zip(Y, serials, rows, strict=False)
    ]


def test_kernel_values_in_each_form_give_the_named_kernels_model(service):
    named = service.train(x=X.tolist(), y=Y.tolist(), estimator={"gamma": 1 / 3, "tol": 1e-6})
    from_file = service.upload("\n".join(lines(GRAM, range(1, 61))))["id"]
    from_npz = service.upload(npz(x=GRAM, y=Y))["id"]
    for source in (
        {"x": GRAM.tolist(), "y": Y.tolist()},
        {"dataset": from_npz},
        {"dataset": from_file},
    ):
        model = service.train(**source, estimator=GIVEN)
        np.testing.assert_allclose(model.values(GRAM.tolist()), named.values(X.tolist()), atol=1e-4)
        assert model.get("metrics")["validation"] == named.get("metrics")["validation"]
    answer = ok(model.ask(lines(GRAM[:9], [0] * 9)))
    assert (answer["predictions"], answer["warnings"]) == (named.predict(X[:9].tolist()), [])
    scores = model.result(
        "evaluate", dataset=service.upload("\n".join(lines(GRAM, [7] * 60)))["id"]
    ).json()
    assert (scores["accuracy"], codes(scores)) == (named.get("metrics")["training"]["accuracy"], [])
    assert "likely_precomputed" in codes(service.train(dataset=from_file).job)


def test_what_a_kernel_cannot_take_is_refused_at_submission(service):
    problem(
        service.submit(x=X.tolist(), y=Y.tolist(), estimator=GIVEN), code="invalid_kernel_matrix"
    )
    shuffled = service.upload("\n".join(lines(GRAM, range(60, 0, -1))))["id"]
    assert "0:60" in problem(service.submit(dataset=shuffled, estimator=GIVEN))
    table = service.upload(as_csv([["n", "change", "y"], [1, 0, "a"], [2, -1, "b"]]))["id"]
    refusal = service.submit(dataset=table, target="y", estimator={"kernel": "chi2"})
    assert "Row 1 is negative in column 'change'" in problem(refusal, code="negative_value")


def test_a_grid_may_mix_kernels_and_losses(service):
    grid = {"kernel": ["linear", "laplacian", "chi2"], "loss": ["hinge", "logistic"]}
    model = service.train(
        dataset=service.upload(PENGUINS)["id"], target="species", search={"grid": grid}
    )
    candidates = model.get("metrics")["search"]["candidates"]
    assert [candidate["error"] for candidate in candidates] == [None] * 4
    assert model.get()["scale"] == "maxabs"


def test_a_model_lists_the_columns_that_l1_kept(service):
    estimator = {"kernel": "linear", "loss": "squared_hinge", "penalty": "l1", "C": 0.01}
    model = service.train(
        dataset=service.upload(PENGUINS)["id"], target="species", estimator=estimator
    )
    version = model.get()
    assert "bill_length_mm" in version["selected_features"]
    assert "year" not in version["selected_features"]
    assert version["optimality"]["relative_gap"] < 1e-3
