"""Problems whose answer is known by hand, or from LIBSVM, solved through HTTP."""

import numpy as np
import pytest
from sklearn import datasets, metrics, preprocessing, svm

from tests.service.harness import PATIENCE_S, TWO_POINTS, codes, npz, ok, problem

XOR = {"x": [[1, 1], [-1, -1], [1, -1], [-1, 1]], "y": [-1, -1, 1, 1]}
HARD_LINEAR = {"type": "svc", "kernel": "linear", "hard_margin": True}


def test_two_points(service):
    version = service.train(**TWO_POINTS, estimator=HARD_LINEAR)
    (machine,) = version.items("machines", include="weights")
    assert machine["weights"] == pytest.approx([1, 1])
    assert machine["intercept"] == pytest.approx(-3)
    assert machine["margin_width"] == pytest.approx(2**0.5)
    vectors = version.items("support-vectors")
    assert [item["coefficient"] for item in vectors] == pytest.approx([-1, 1])
    assert [item["geometric_margin"] for item in vectors] == pytest.approx([0.5**0.5] * 2)
    assert {item["kind"] for item in vectors} == {"on_margin"}
    optimality = version.get()["optimality"]
    assert [optimality["primal"], optimality["dual"]] == pytest.approx([1, 1])


def test_xor_is_not_linearly_separable(service):
    job = ok(service.submit(**XOR, estimator=HARD_LINEAR, wait=PATIENCE_S))
    assert (job["status"], job["error"]["code"], job["version"]) == (
        "failed",
        "not_separable",
        None,
    )
    problem(service.get(f"/v1/models/{job['model']}"), 404, "model_not_found")


def test_xor_with_a_quadratic_kernel(service):
    estimator = {"kernel": "poly", "gamma": 1, "coef0": 1, "degree": 2, "hard_margin": True}
    version = service.train(**XOR, estimator=estimator)
    alphas = [item["alpha"] for item in version.items("support-vectors")]
    assert alphas == pytest.approx([1 / 8] * 4, abs=1e-3)
    assert version.items("machines")[0]["intercept"] == pytest.approx(0, abs=1e-3)


def test_a_scaled_fit_and_its_test_scores_agree_with_libsvm(service):
    x, y = datasets.make_classification(1500, 8, flip_y=0.1, scale=None, random_state=0)
    version = service.train(
        dataset=service.upload(npz(x=x[:1000], y=y[:1000]))["id"],
        scale="minmax",
        estimator={"C": 2, "gamma": 0.5, "tol": 1e-6},
        validation={"dataset": service.upload(npz(x=x[1000:], y=y[1000:]))["id"]},
    )
    scaled = preprocessing.MinMaxScaler((-1, 1)).fit(x[:1000]).transform(x)
    peer = svm.SVC(C=2, gamma=0.5, tol=1e-6).fit(scaled[:1000], y[:1000])
    beta, gram = peer.dual_coef_[0], metrics.pairwise.rbf_kernel(peer.support_vectors_, gamma=0.5)
    dual = np.abs(beta).sum() - beta @ gram @ beta / 2
    assert version.get()["optimality"]["dual"] == pytest.approx(dual, rel=1e-6)

    values = peer.decision_function(scaled[1000:])
    assert version.values(x[1000:].tolist())[:, 0] == pytest.approx(values, abs=1e-3)
    scores = version.get("metrics")
    assert scores["training"]["accuracy"] == pytest.approx(peer.score(scaled[:1000], y[:1000]))
    validation = scores["validation"]
    assert validation["confusion_matrix"] == metrics.confusion_matrix(y[1000:], values > 0).tolist()
    assert validation["roc_auc"] == pytest.approx(metrics.roc_auc_score(y[1000:], values), abs=1e-3)


def test_validation_scores_are_of_rows_that_the_fit_did_not_see(service):
    random = np.random.default_rng(0)
    noise = {"x": random.normal(size=(300, 5)).tolist(), "y": random.integers(2, size=300).tolist()}
    for validation, n_rows in ((None, 300), ({"folds": 3}, 300), ({"holdout": 0.4}, 120)):
        version = service.train(**noise, estimator={"C": 100, "gamma": 5}, validation=validation)
        scores = version.get("metrics")
        assert (scores["training"]["accuracy"], scores["training"]["n_rows"]) == (1, 300)
        assert scores["validation"]["accuracy"] < 0.65
        assert scores["validation"]["n_rows"] == n_rows


def test_rows_far_from_the_origin(service):
    rows = {"x": [[3, 120000], [4, 120000]], "y": [0, 1]}
    estimator = {"kernel": "poly", "degree": 2, "gamma": 0.5}
    assert "large_scale" in codes(service.train(**rows, estimator=estimator).job)
    scaled = service.train(**rows, estimator={**estimator, "coef0": 1}, scale="standard")
    assert scaled.predict(rows["x"]) == [0, 1]


def test_the_same_job_four_times_at_once_gives_one_model(service):
    x, y = datasets.make_classification(600, 6, n_informative=4, n_classes=3, random_state=1)
    jobs = [ok(service.submit(x=x.tolist(), y=y.tolist(), seed=3), 202) for _ in range(4)]
    names = [service.job(job["id"], wait=PATIENCE_S)["model"] for job in jobs]
    assert len({ok(service.get(f"/v1/models/{name}"))["sha256"] for name in names}) == 1
