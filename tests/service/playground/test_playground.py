import numpy as np
import pytest
from sklearn import svm

from maxmargin_service.errors import QueueFullError
from maxmargin_service.playground import routes
from maxmargin_service.playground.schemas import Sketch
from tests.service.harness import ok, problem

XOR = {"points": [[-1, -1], [1, 1], [-1, 1], [1, -1]], "labels": [0, 0, 1, 1]}
LABELS = np.arange(45) % 3
POINTS = np.random.default_rng(0).normal(np.eye(3, 2)[LABELS] - 0.5, 0.5)


def ask(service, **body):
    return service.post("/v1/playground", json=body)


def drawing(service, labels=None, **estimator):
    labels = None if labels is None else labels.tolist()
    body = {"points": POINTS.tolist(), "labels": labels, "estimator": estimator, "resolution": 20}
    return ok(ask(service, **body))["drawing"]


def grid(drawn):
    return np.array([[x, y] for y in drawn["axis"] for x in drawn["axis"]])


def test_regions_margins_and_vectors_match_libsvm(service):
    drawn = drawing(service, LABELS % 2, gamma=0.7, tol=1e-6)
    peer = svm.SVC(gamma=0.7, tol=1e-6).fit(POINTS, LABELS % 2)
    values = peer.decision_function(grid(drawn))
    for region, sign in zip(drawn["regions"], (-1, 1), strict=True):
        np.testing.assert_allclose(region["margin"], sign * values, atol=2e-3)
        np.testing.assert_array_equal(np.sign(region["lead"]), sign * np.sign(values))
    assert [vector["row"] for vector in drawn["support_vectors"]] == sorted(peer.support_)
    wrong = [
        vector["row"] for vector in drawn["support_vectors"] if vector["kind"] == "misclassified"
    ]
    assert wrong == np.flatnonzero(peer.predict(POINTS) != LABELS % 2).tolist()


@pytest.mark.parametrize("kind", ["svc", "nu_svc", "rvc", "perceptron", "least_squares", "knn"])
def test_each_grid_point_is_in_one_region(service, kind):
    regions = drawing(service, LABELS, type=kind)["regions"]
    assert ((np.array([region["lead"] for region in regions]) > 0).sum(axis=0) == 1).all()
    assert (regions[0]["margin"] is not None) == kind.endswith("svc")


def test_a_regressor_gives_its_curve_and_tube(service):
    drawn = drawing(service, type="svr", gamma=1, epsilon=0.3, tol=1e-6)
    peer = svm.SVR(gamma=1, epsilon=0.3, tol=1e-6).fit(POINTS[:, :1], POINTS[:, 1])
    expected = peer.predict(np.array(drawn["axis"])[:, None])
    np.testing.assert_allclose(drawn["curve"]["values"], expected, atol=1e-3)
    assert set(drawn["curve"]["spread"]) == {0.3}


def test_inseparable_points_are_an_outcome_and_nothing_is_stored(service):
    before = ok(service.get("/v1/jobs"))["total"]
    outcome = ok(ask(service, **XOR, estimator={"kernel": "linear", "hard_margin": True}))
    assert (outcome["drawing"], outcome["error"]["code"]) == (None, "not_separable")
    assert ok(service.get("/v1/jobs"))["total"] == before


def test_an_endless_fit_ends_at_the_time_limit(service):
    drawn = drawing(service, LABELS % 2, type="perceptron", max_iter=10**15)
    assert drawn["optimality"]["stop_reason"] == "time_limit"


@pytest.mark.parametrize(
    "estimator",
    [{"type": "rvc"}, {"solver": "qp"}, {"kernel": "linear", "solver": "subgradient"}],
    ids=str,
)
def test_a_shorter_time_limit_gives_a_draft(service, estimator):
    sketch = {"points": POINTS.tolist(), "labels": LABELS.tolist(), "resolution": 4}
    drawn = ok(ask(service, **sketch, estimator=estimator, time_limit_s=1e-9))["drawing"]
    assert drawn["optimality"]["stop_reason"] == "time_limit"
    assert len(drawn["regions"]) == 3


@pytest.mark.parametrize(
    ("change", "named"),
    [
        ({"points": [[0, 0]] * 301}, "points"),
        ({"points": [[0, 3.5]] * 4}, "points[0][1]"),
        ({"labels": [0, 1, 2, 5]}, "labels[3]"),
        ({"labels": [0, 1]}, "labels"),
        ({"resolution": 101}, "resolution"),
        ({"time_limit_s": 1.1}, "time_limit_s"),
        ({"estimator": {"type": "svr"}}, "labels"),
        ({"estimator": {"C": -1}}, "C"),
        ({"estimator": {"k": 3}}, "estimator.k"),
    ],
)
def test_what_is_out_of_bounds_is_refused(service, change, named):
    assert named in problem(ask(service, **XOR | change))


def test_a_fit_beyond_the_limit_is_turned_away(monkeypatch):
    depths = []

    def draw_and_ask_again(sketch, settings):
        depths.append(len(depths))
        return routes.playground(backend, sketch)

    backend = type("Backend", (), {"settings": None})
    monkeypatch.setattr(routes, "draw", draw_and_ask_again)
    for rounds in 1, 2:  # the second finds every place given back
        with pytest.raises(QueueFullError):
            routes.playground(backend, Sketch(**XOR))
        assert len(depths) == rounds * routes.MAX_CONCURRENT_FITS
