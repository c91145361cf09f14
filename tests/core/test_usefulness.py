import numpy as np
import pytest
from scipy.special import expit
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.metrics import average_precision_score, r2_score, roc_auc_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.class_weight import compute_sample_weight

from maxmargin import SVC, SVR, InvalidInputError, Monitor
from maxmargin.data.splits import Folds, Holdout, partitions_by_time
from maxmargin.data.targets import weighted_rows
from maxmargin.scoring.usefulness import usefulness_notices
from maxmargin.training.training import Training
from maxmargin.validation import baselines as scores
from maxmargin.validation.baseline_models import Logistic
from maxmargin.validation.examples import Examples
from maxmargin.validation.folds import Fold

X = np.random.default_rng(0).normal(size=(856, 4))
NOISE = np.random.default_rng(1).normal(size=856)


def examples(x, y, **more):
    return Examples(x, y, np.ones(len(y)), np.arange(len(y)), **more)


def trained(x, y, estimator, **options):
    return Training(examples(x, y), estimator, **options).run(Monitor()).model


@pytest.mark.parametrize(
    ("y", "estimator", "codes"),
    [
        (X[:, 0] + NOISE > 0, SVC(), []),
        (X[:, 0] ** 2 + NOISE, SVR(), []),
        (X[:, 0] + NOISE > 0, SVC(kernel="linear"), []),
        (X[:, 0] + NOISE > 1.5, SVC(kernel="linear", class_weight="balanced"), []),
        (NOISE > 0, SVC(), ["no_better_than_constant"]),
        (NOISE, SVR(), ["no_better_than_constant"]),
        (X[:, 0] + NOISE / 3 > 0, SVC(gamma=30), ["worse_than_linear"]),
        (X[:, 0] + NOISE / 3, SVR(gamma=5), ["worse_than_linear"]),
        (
            X[:, 0] + 2 * NOISE > 2.5,
            SVC(kernel="linear"),
            [
                "margin_collapsed",
                "class_never_predicted",
                "no_better_than_constant",
                "worse_than_linear",
            ],
        ),
    ],
)
def test_a_useless_model_is_named_as_such_and_a_sound_one_is_not(y, estimator, codes):
    assert [notice["code"] for notice in trained(X, y, estimator).warnings] == codes


@pytest.mark.parametrize("cuts", [[2.5], [2.5, 3.5]])
def test_a_model_that_ranks_the_rows_is_better_than_a_constant(cuts):
    y = np.digitize(X[:, 0] + 1.5 * NOISE, cuts)
    model = trained(X, y, SVC(kernel="linear", loss="logistic", C=0.001))
    assert model.metrics["validation"]["per_class"][0]["roc_auc"] > 0.7
    (warning,) = model.warnings
    assert (warning["code"], warning["suggested"][0]) == ("class_never_predicted", "default")


def test_an_estimator_that_the_user_did_not_set_can_only_blame_the_data():
    model = trained(X, NOISE > 1.5, SVC())
    scored = model.estimator, model.metrics["validation"], model.metrics["baselines"]
    (warning,) = usefulness_notices(*scored, is_set=False)
    assert warning["code"] == "no_better_than_constant"
    assert warning["detail"].endswith("). Add columns that tell the target, or more rows.")


def test_a_rare_class_that_is_never_found_is_reported_and_ranked():
    y = np.where(NOISE.argsort() < 12, "faulty", "sound")
    model = trained(X, y, SVC(), validation=examples(X[::-1], y))
    scores, values = model.metrics["validation"], model.decision_values(X[::-1])[:, 0]
    assert scores["average_precision"] > 0.97
    rare = scores["per_class"][0]
    assert rare["average_precision"] == pytest.approx(
        average_precision_score(y == "faulty", -values)
    )
    assert rare["roc_auc"] == pytest.approx(roc_auc_score(y == "faulty", -values))
    assert "never predicts 'faulty'" in model.warnings[0]["detail"]
    assert '"balanced"' in model.warnings[0]["detail"]


def test_the_baselines_are_scikit_learns_on_the_same_rows():
    x, y = X * [1, 10, 100, 1000] + 50, X[:, 0] + X[:, 3] + NOISE
    found = trained(x[:400], y[:400], SVR(), validation=examples(x[400:], y[400:])).metrics[
        "baselines"
    ]
    ridge = make_pipeline(StandardScaler(), Ridge()).fit(x[:400], y[:400])
    assert found["linear"]["r2"] == pytest.approx(ridge.score(x[400:], y[400:]), abs=1e-5)
    assert found["constant"]["r2"] == pytest.approx(r2_score(y[400:], np.full(456, y[:400].mean())))

    y = y > 1
    found = trained(x[:400], y[:400], SVC(), validation=examples(x[400:], y[400:])).metrics[
        "baselines"
    ]
    logistic = make_pipeline(StandardScaler(), LogisticRegression()).fit(x[:400], y[:400])
    expected = roc_auc_score(y[400:], logistic.decision_function(x[400:]))
    assert found["linear"]["roc_auc"] == pytest.approx(expected, abs=2e-3)
    assert (found["constant"]["accuracy"], found["constant"]["roc_auc"]) == (np.mean(~y[400:]), 0.5)


@pytest.mark.parametrize("class_weight", [None, "balanced"])
def test_the_baseline_of_many_classes_is_logistic_against_the_rest(class_weight):
    y = np.digitize(X[:, 0] + X[:, 3] + NOISE, [-2, 0, 1]) + 4 * (X[:, 1] > 1)
    ours = Logistic(kernel="linear", loss="logistic", multiclass="ovr", class_weight=class_weight)
    weights = compute_sample_weight(class_weight, y)
    for label, values in enumerate(ours.fit(X, y).decision_function(X).T):
        theirs = LogisticRegression().fit(X, y == label, sample_weight=weights)
        assert np.abs(expit(values) - theirs.predict_proba(X)[:, 1]).mean() < 0.01


def test_a_baseline_serves_only_folds_that_hold_out_none_of_its_rows(monkeypatch):
    monkeypatch.setattr(scores, "MAX_ROWS", 100)
    monkeypatch.setattr(scores, "MIN_ROWS", 100)
    samples, n_shared, fit, predict = [], [], Fold.fit, Fold.predict

    def fit_noted(fold, estimator, *more):
        if isinstance(estimator, scores.Ridge):
            samples.append(fold.training)
        return fit(fold, estimator, *more)

    def predict_noted(fold, pipeline, *more):
        if isinstance(pipeline.estimator, scores.Ridge):
            n_shared.append(np.isin(fold.held_out.rows, samples[-1]).sum())
        return predict(fold, pipeline, *more)

    monkeypatch.setattr(Fold, "fit", fit_noted)
    monkeypatch.setattr(Fold, "predict", predict_noted)
    trained(X, NOISE, SVR(), validation=Folds(5))
    assert (len(samples), n_shared) == (2, [0] * 5)


def test_repeats_score_each_row_once_in_each():
    once, thrice = (
        trained(X[:60], NOISE[:60], SVR(), validation=Folds(3), repeats=repeats).metrics[
            "validation"
        ]
        for repeats in (1, 3)
    )
    assert (thrice["n_rows"], thrice["repeats"]) == (180, 3)
    assert thrice["rmse"] != pytest.approx(once["rmse"])


@pytest.mark.parametrize("split", [Folds(2), Folds(5), Holdout(0.2), Holdout(0.999)], ids=repr)
@pytest.mark.parametrize("n_times", [6, 1000])
def test_validation_by_time_trains_only_on_strictly_earlier_rows(split, n_times):
    times = np.floor(np.random.default_rng(0).random(300) ** 3 * n_times)
    parts = partitions_by_time(split, weighted_rows(None, 300), times)
    assert len(parts) == split.n_parts
    for held_out, left_out in parts:
        assert np.delete(times, left_out).max() < times[held_out].min()
    assert sorted(np.concatenate([part.held_out for part in parts])) == parts[0].left_out.tolist()


def test_validation_by_time_exposes_a_drift_that_folds_hide():
    times = np.arange(200.0)
    rows = examples(times[:, None], np.sin(times / 9), times=times)
    by_time = Training(rows, SVR(gamma=0.01), time="day").run(Monitor()).model.metrics["validation"]
    assert by_time["time"] == "day"
    assert (
        by_time["r2"]
        < 0.3
        < 0.9
        < trained(rows.data, rows.labels, SVR(gamma=0.01)).metrics["validation"]["r2"]
    )


@pytest.mark.parametrize(
    ("times", "cause"),
    [(np.full(20, np.nan), "a time for every row"), (np.arange(20.0) % 3, "only 3")],
)
def test_times_that_cannot_order_the_rows_are_refused(times, cause):
    with pytest.raises(InvalidInputError, match=cause):
        Training(examples(X[:20], NOISE[:20], times=times), SVR())
