"""Fits and predictions, by the library and the drop-ins, beside scikit-learn and intelex."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from importlib import import_module
from itertools import product
from typing import Any, NamedTuple

import numpy as np
from sklearn import linear_model, neighbors, svm

import maxmargin
import maxmargin.svm
from benchmarks.sweep.timings import SIZES, Timing, drawn, in_turns

DENSE_COLUMNS, SPARSE_COLUMNS, DENSITY = 20, 2000, 0.01
MAX_RELEVANCE_ROWS = 1500
PASSES = 20  # of both perceptrons, whose own rules for stopping differ

Make = Callable[[], Any]


class Rivals(NamedTuple):
    ours: dict[str, Make]  # by interface
    peers: dict[str, Make]
    n_classes: int | None = 2


def _svm(name: str, n_classes: int | None = 2, **given: Any) -> Rivals:
    ours = {"drop-in": partial(getattr(maxmargin.svm, name), **given)}
    peers = {"scikit-learn": partial(getattr(svm, name), **given)}
    if hasattr(maxmargin, name):
        ours["library"] = partial(getattr(maxmargin, name), **given)
    with suppress(ImportError, AttributeError):
        peers["intelex"] = partial(getattr(import_module("sklearnex.svm"), name), **given)
    return Rivals(dict(ours), dict(peers), n_classes)


def _other(ours: Make, peer: Make, n_classes: int | None = 2) -> Rivals:
    return Rivals({"library": ours}, {peer.__name__: peer}, n_classes)


def _relevance(name: str, n_classes: int | None = 2) -> Rivals:
    def peer() -> Any:
        return getattr(import_module("fastrvm"), name)(gamma="scale", fit_intercept=True)

    return Rivals({"library": getattr(maxmargin, name)}, {"fastrvm": peer}, n_classes)


ESTIMATORS = {
    "SVC": _svm("SVC"),
    "SVC, probabilities": _svm("SVC", probability=True),
    "SVC, 19 classes": _svm("SVC", 19),
    "NuSVC": _svm("NuSVC"),
    "SVR": _svm("SVR", None),
    "NuSVR": _svm("NuSVR", None),
    "OneClassSVM": _svm("OneClassSVM"),
    "LinearSVC": _svm("LinearSVC"),
    "LinearSVC, l1": _svm("LinearSVC", penalty="l1"),
    "LinearSVR": _svm("LinearSVR", None),
    "Perceptron": Rivals(
        {"library": partial(maxmargin.Perceptron, max_iter=PASSES)},
        {"scikit-learn": partial(linear_model.Perceptron, max_iter=PASSES, tol=None)},
    ),
    "LeastSquares": _other(partial(maxmargin.LeastSquares, ridge=1), linear_model.RidgeClassifier),
    "KNN": _other(maxmargin.KNN, neighbors.KNeighborsClassifier),
    "RVC": _relevance("RVC"),
    "RVR": _relevance("RVR", None),
}
# Each has rows, columns and density.
SHAPES: list[tuple[str, int, int, float]] = [
    ("LinearSVC", 4600, 57, 1),
    ("LinearSVC", 19_000, 10, 1),
    ("LinearSVC", 500_000, 50, 1),
    ("LinearSVC", 5000, 20_000, 0.003),
    ("LinearSVC, l1", 4600, 57, 1),
    ("LinearSVR", 4600, 57, 1),
    *((name, n_rows, 10, 1) for name in ("SVC", "SVC, probabilities") for n_rows in (100, 300)),
    ("SVC, 19 classes", 683, 35, 1),
    ("SVC, 19 classes, probabilities", 683, 35, 1),
]


def on_shapes(seed: int, only: str) -> Iterator[Timing]:
    known = ESTIMATORS | {"SVC, 19 classes, probabilities": _svm("SVC", 19, probability=True)}
    for name, n_rows, n_columns, density in SHAPES:
        if only in name:
            yield from _race(name, known[name], seed, n_rows, n_columns, density)


def on_sizes(seed: int, sizes: list[str], only: str) -> Iterator[Timing]:
    layouts = (DENSE_COLUMNS, 1), (SPARSE_COLUMNS, DENSITY)
    for size, (name, rivals), layout in product(sizes, ESTIMATORS.items(), layouts):
        suits_fastrvm = SIZES[size] <= MAX_RELEVANCE_ROWS and layout[1] == 1
        if only in name and (suits_fastrvm or "fastrvm" not in rivals.peers):
            yield from _race(name, rivals, seed, SIZES[size], *layout)


def _race(
    name: str, rivals: Rivals, seed: int, n_rows: int, n_columns: int, density: float
) -> Iterator[Timing]:
    x, y = drawn(seed, n_rows, n_columns, rivals.n_classes, density)
    fitted: dict[str, Any] = {}

    def fit(side: str, make: Make) -> None:
        fitted[side] = make().fit(x, y)

    def predictions(rows: Any) -> dict[str, float]:
        return in_turns({side: partial(model.predict, rows) for side, model in fitted.items()})

    makers = rivals.ours | rivals.peers
    seconds = {"fit": in_turns({side: partial(fit, side, make) for side, make in makers.items()})}
    seconds |= {"predict": predictions(x[:2000]), "one row": predictions(x[:1])}
    shape = f"{n_rows:,} × {n_columns:,}{', sparse' * (density < 1)}"
    for (work, taken), side in product(seconds.items(), rivals.ours):
        peer, remark = min(rivals.peers, key=taken.__getitem__), ""
        if work == "fit" and name.startswith("Linear"):
            excess = _objective(fitted[side], x, y) / _objective(fitted[peer], x, y) - 1
            remark = f"objective {excess:+.0e}"
        yield Timing(f"{name}, {side}: {work}, {shape}", taken[side], peer, taken[peer], remark)


def _objective(model: Any, x: Any, y: Any) -> float:
    """Returns LIBLINEAR's objective, for the default losses."""
    weights = np.append(model.coef_, model.intercept_)
    is_l1 = getattr(model, "penalty", None) == "l1"
    penalty = abs(weights).sum() if is_l1 else weights @ weights / 2
    if not hasattr(model, "classes_"):
        return float(penalty + abs(y - model.predict(x)).sum())
    return float(penalty + (np.maximum(0, 1 - (2 * y - 1) * model.decision_function(x)) ** 2).sum())
