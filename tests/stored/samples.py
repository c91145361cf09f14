"""A small fitted estimator of each class, and of each variant that stores something more."""

import warnings

import numpy as np
from scipy import sparse

import maxmargin
from maxmargin import SVC, SVR, Monitor
from maxmargin.data.tables import Categorical, Dates, Table
from maxmargin.estimators import ESTIMATORS
from maxmargin.preprocessing.columns.text import Texts
from maxmargin.training.training import Training
from maxmargin.validation.examples import Examples

X = np.random.default_rng(0).normal(size=(30, 3)).round(2)
CLASSES = np.array(["a", "b", "c"])[X[:, 0].argsort().argsort() // 10]
TABLE = Table(
    {
        "colour": Categorical.from_cells(("red", "blue", None)[row % 3] for row in range(30)),
        "day": Dates(19000 + 13.0 * np.arange(30), "dmy"),
        "size": np.where(np.arange(30) % 7, X[:, 0], np.nan),
    }
)
TABLE_ROWS = [["red", "01/02/2022", 0.5], [None, None, None], ["NA", "2022-08-01", -1]]
WRITTEN = [
    {
        "power": f"{row}.5 bhp" if row != 7 else "-",
        "at": f"{row % 24}:30",
        "took": f"1h {row}m",
        "has": ["a", "a, b", "b, c, a", "c", "c, b"][row % 5],
        "y": name,
    }
    for row, name in enumerate(CLASSES.tolist())
]
TEXTS = [f"{name} came on day {row % 4}" for row, name in enumerate(CLASSES)]


def estimators():
    return {name: kind() for name, kind in ESTIMATORS.items()} | {
        "probability": SVC(probability=True, class_weight="balanced"),
        "linear": SVC(kernel="linear", solver="dual_cd"),
        "sgd": SVC(solver="sgd", kernel="poly", coef0=1, n_components=6),
        "nystrom": SVR(n_components=6),
        "nu_probability": maxmargin.NuSVC(probability=True, kernel="sigmoid"),
    }


def targets_for(estimator):
    return X[:, 0] if estimator.task == "regression" else CLASSES


def model_of(estimator, data, **options):
    examples = Examples(data, targets_for(estimator), np.ones(30), np.arange(30))
    return Training(examples, estimator, **{"validation": "none", **options}).run(Monitor()).model


def written_model():
    """The table has a unit, a stray cell, times, durations and tags."""
    with warnings.catch_warnings(action="ignore"):
        return maxmargin.train(WRITTEN, target="y", search="none", validation="none")


def fenced_model():
    """A column has an extreme cell."""
    x = np.vstack([[-999, 0, 0], X[1:]])
    with warnings.catch_warnings(action="ignore"):
        return maxmargin.train(x, CLASSES, scale="standard", validation="none")


def fitted():
    """Each estimator, and a whole model of each form of data, with rows to ask it about."""
    samples = {
        name: (estimator.fit(X, targets_for(estimator), monitor=Monitor()), X)
        for name, estimator in estimators().items()
    }
    samples["table model"] = model_of(SVC(), TABLE), TABLE_ROWS
    samples["sparse model"] = model_of(SVR(), sparse.csr_array(X * (X > 0))), X
    samples["text model"] = model_of(SVC(), Table({"note": Texts.from_cells(TEXTS)})), [["b came"]]
    samples["logistic"] = SVC(kernel="linear", loss="logistic", penalty="l1").fit(X, CLASSES), X
    samples["learned features"] = SVC(feature_learning="full").fit(X, CLASSES), X
    samples["quantile model"] = (
        model_of(SVR(feature_learning="diagonal"), TABLE, scale="quantile"),
        TABLE_ROWS,
    )
    two = Examples(X, X[:, 0] > 0.5, np.ones(30), np.arange(30))
    with_goal = Training(two, SVC(), goal=maxmargin.Goal(min_recall=0.9))
    samples["goal model"] = with_goal.run(Monitor()).model, X
    samples["laplacian"] = SVC(kernel="laplacian").fit(X, CLASSES), X
    blend = SVC(feature_learning="curves", blend=[{"weight": 0.3, "kernel": "matern"}])
    samples["blend of curves"] = blend.fit(X, CLASSES), X
    many = np.random.default_rng(0).normal(size=(210, 3))
    samples["regions"] = SVC(region_rows=100).fit(many, many.sum(axis=1) > 0), X
    samples["precomputed"] = SVC(kernel="precomputed").fit(X @ X.T, CLASSES), X @ X.T
    samples["several labels"] = SVC().fit(X, X > 0), X
    samples["written model"] = written_model(), WRITTEN
    samples["fenced model"] = fenced_model(), np.vstack([X, [-999, 1, 1]])
    return samples
