"""From decision values to a classifier's labels and probabilities, as ONNX operators."""

import numpy as np
from scipy import sparse

from maxmargin.data.matrices import Floats
from maxmargin.estimators.classifier import Classifier
from maxmargin.exchange.imported_calibration import Calibrator
from maxmargin.exchange.imported_estimators import ImportedClassifier
from maxmargin.exchange.onnx.graph import Graph
from maxmargin.fitted.probabilities import MIN_PAIRWISE

JUST_BELOW_ZERO = -1e-300


def labels_and_probabilities(
    graph: Graph, estimator: Classifier, values: str, later: list[str]
) -> tuple[str, str | None]:
    """Adds both outputs. `later` holds the decision values of a calibration's later folds."""
    probabilities = None
    if isinstance(estimator, ImportedClassifier) and estimator.calibration_:
        folds = zip(estimator.calibration_.calibrators, [values, *later], strict=True)
        total = graph("Sum", *(_calibrated(graph, estimator, *fold) for fold in folds))
        probabilities = graph("Div", total, float(1 + len(later)))
    elif estimator.has_probabilities:
        probabilities = _probabilities(graph, estimator, values)
    if estimator.labels_follow_probabilities:
        standing = graph("Mul", probabilities, estimator.class_weight_)
    elif estimator.solution_.pairs[0].negative is None:
        standing = values
    else:
        standing = _votes(graph, estimator, values)
    if (threshold := estimator.threshold_) is None:
        best = graph("ArgMax", standing, axis=1, keepdims=0)
    else:
        positive, signs = estimator.positive_number_ or 0, estimator.positive_signs
        if probabilities is None:
            compared = graph("MatMul", values, signs / len(signs))
        else:
            compared = graph("Gather", probabilities, positive, axis=1)
        best = graph("Where", graph("GreaterOrEqual", compared, threshold), positive, 1 - positive)
    return graph("Gather", estimator.classes_, best), probabilities


def _signs(graph: Graph, estimator: Classifier) -> str:
    """Returns a row for each machine, with 1 at its positive class and −1 at its negative."""
    pairs = estimator.solution_.sides
    entries = (np.tile([1.0, -1.0], len(pairs)), pairs.ravel(), 2 * np.arange(len(pairs) + 1))
    return graph.matrix(sparse.csr_array(entries, shape=(len(pairs), len(estimator.classes_))))


def _votes(graph: Graph, estimator: Classifier, values: str) -> str:
    signs = _signs(graph, estimator)
    if isinstance(estimator, ImportedClassifier) and estimator.rule_ != "scores":
        thresholds = np.where(estimator.zero_is_positive, JUST_BELOW_ZERO, 0.0)
        tie_breaks = graph.constant(estimator.tie_breaks)
    else:
        thresholds, sums = np.zeros(1), graph("MatMul", values, signs)
        tie_breaks = graph("Div", sums, graph("Mul", graph("Add", graph("Abs", sums), 1.0), 3.0))
    # Every machine starts as a vote for its negative class, and a positive value moves it.
    negatives = estimator.solution_.sides[:, 1]
    at_start = np.bincount(negatives, minlength=len(estimator.classes_)).astype(np.float64)
    moved = graph("MatMul", graph.double(graph("Greater", values, thresholds)), signs)
    return graph("Add", graph("Add", moved, at_start), tie_breaks)


def _probabilities(graph: Graph, estimator: Classifier, log_odds: str) -> str:
    pairs = estimator.solution_.pairs
    if isinstance(estimator, ImportedClassifier) and estimator.softmax_:
        return graph("Softmax", log_odds, axis=1)
    if sigmoids := estimator.sigmoids_:
        log_odds = graph("Add", graph("Mul", log_odds, sigmoids.slopes[None]), sigmoids.offsets)
    if pairs[0].negative is not None:
        if len(pairs) > 1:
            return _couple(graph, estimator, graph("Exp", _log_sigmoid(graph, log_odds)))
        log_odds = graph("MatMul", log_odds, _signs(graph, estimator))
    return graph("Softmax", _log_sigmoid(graph, log_odds), axis=1)


def _calibrated(graph: Graph, estimator: Classifier, calibrator: Calibrator, scores: str) -> str:
    (method, curves), pairs = calibrator, estimator.solution_.pairs
    if len(pairs) == 1:
        scores = graph("MatMul", scores, _signs(graph, estimator))
    elif pairs[0].negative is not None:
        scores = _votes(graph, estimator, scores)
    if method == "temperature":
        return graph("Softmax", graph("Mul", scores, curves[0]), axis=1)
    parts = []
    for place, curve in enumerate(curves, -len(curves)):
        score = graph("Gather", scores, [place], axis=1)
        if method == "sigmoid":
            log_odds = graph("Add", graph("Mul", score, curve[0]), curve[1])
            parts.append(graph("Exp", _log_sigmoid(graph, log_odds)))
        else:
            parts.append(_interpolated(graph, score, *curve))
    if len(parts) == 1:
        return graph("Concat", graph("Sub", 1.0, parts[0]), parts[0], axis=1)
    shares = graph("Concat", *parts, axis=1)
    are_zero = graph("Equal", graph("ReduceSum", shares, [1]), 0.0)
    shares = graph("Add", shares, graph.double(are_zero))
    return graph("Div", shares, graph("ReduceSum", shares, [1]))


def _interpolated(graph: Graph, x: str, knots: Floats, levels: Floats) -> str:
    """Computes `np.interp`. It looks up the piece, so a flat piece is exact and ties stay ties."""
    x, slopes = graph("Max", x, knots[:1]), np.append(np.diff(levels) / np.diff(knots), 0)
    n_passed = graph("ReduceSum", graph.double(graph("GreaterOrEqual", x, knots)), [1])
    piece = graph.whole(graph("Sub", n_passed, 1.0))
    start, level, slope = (graph("Gather", values, piece) for values in (knots, levels, slopes))
    return graph("Add", level, graph("Mul", slope, graph("Sub", x, start)))


def _log_sigmoid(graph: Graph, z: str) -> str:
    tail = graph("Exp", graph("Neg", graph("Abs", z)))
    return graph("Sub", graph("Min", z, 0.0), graph("Log", graph("Add", tail, 1.0)))


def _couple(graph: Graph, estimator: Classifier, pairwise: str) -> str:
    """Solves Qp = 1 of `probabilities._couple`. ONNX has no solver, so this is Gauss-Jordan
    elimination written out, which needs no pivoting since Q is positive definite."""
    n_classes = len(estimator.classes_)
    positive, negative = estimator.solution_.sides.T
    identity = np.eye(n_classes)
    pairwise = graph("Clip", pairwise, MIN_PAIRWISE, 1 - MIN_PAIRWISE)
    either = graph("Concat", pairwise, graph("Sub", 1.0, pairwise), axis=1)
    places = np.zeros((n_classes, n_classes), dtype=np.int64)
    places[positive, negative] = np.arange(len(positive))
    places[negative, positive] = len(positive) + np.arange(len(positive))
    wins = graph("Mul", graph("Gather", either, places, axis=1), 1 - identity)
    q = graph("Sub", 1.0, graph("Mul", wins, graph("Transpose", wins, perm=[0, 2, 1])))
    diagonal = graph("ReduceSum", graph("Mul", wins, wins), [1])
    q = graph("Add", q, graph("Mul", diagonal, identity))

    system = graph("Pad", q, [0, 0, 0, 0, 0, 1], 1.0)
    for step in range(n_classes):
        row = graph("Gather", system, [step], axis=1)
        row = graph("Div", row, graph("Gather", row, [step], axis=2))
        factors = graph("Sub", graph("Gather", system, [step], axis=2), identity[:, [step]])
        system = graph("Sub", system, graph("Mul", factors, row))
    multiples = graph("Max", graph("Gather", system, n_classes, axis=2), 0.0)
    return graph("Div", multiples, graph("ReduceSum", multiples, [1]))
