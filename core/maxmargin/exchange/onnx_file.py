"""Writes a model as an ONNX graph. Importing this needs the extra `onnx`.

The graph is standard operators in double precision. ONNX's own SVM operators work in float32, have
LIBSVM's tie rule, and cover only some of our models.
"""

import json
import os
from dataclasses import replace

import numpy as np

from maxmargin.data.matrices import column_means
from maxmargin.estimators.classifier import Classifier
from maxmargin.estimators.rvm import RVR
from maxmargin.exchange.onnx.graph import Graph
from maxmargin.exchange.onnx.inputs import encoded_rows
from maxmargin.exchange.onnx.labels import labels_and_probabilities
from maxmargin.fitted.curves import Curves
from maxmargin.fitted.decision import DecisionFunctions, KernelFunctions, LinearFunctions
from maxmargin.fitted.error_bars import ErrorBars
from maxmargin.fitted.feature_map import FeatureMap
from maxmargin.fitted.regions import Regions
from maxmargin.fitted.solution import Solution
from maxmargin.kernels.families.tabulated import Tabulated
from maxmargin.model import Model, require_model
from maxmargin.runtime.files import replacing

OUTPUTS = ("predictions", "decision_values", "probabilities", "std")


def write_onnx(model: Model, path: str | os.PathLike[str]) -> None:
    """Writes the model, with its preprocessing, as a graph that ONNX Runtime can run.

    A model that the format cannot express raises an error with the code `not_exportable`.
    """
    require_model(model, "write_onnx")
    estimator, (shift, divisor, *_) = model.estimator, model.target_scale
    graph, solution = Graph(), estimator.solution_
    if not estimator.machines_:
        raise graph.refusal(f"{estimator.type_name} has no decision function to write")
    if isinstance(kernel := solution.functions.kernel, Tabulated):
        raise graph.refusal(f"it has no formula for a {kernel.name} kernel")
    if model.is_multilabel:
        raise graph.refusal("it has no list of labels for a row")
    graph.reserve(OUTPUTS)
    x = encoded_rows(graph, model)
    if extra := estimator.n_features_in_ - model.preprocessor.width:
        x = graph("Pad", x, [0, 0, 0, extra])  # an imported model's column for further entries
    values = _decision_values(graph, solution, x)

    probabilities = slope = None
    if isinstance(estimator, Classifier):
        calibration = getattr(estimator, "calibration_", None)
        folds = calibration.later_folds if calibration else []
        later = [_decision_values(graph, fold, x) for fold in folds]
        labels, probabilities = labels_and_probabilities(graph, estimator, values, later)
        graph.output("predictions", labels, estimator.classes_.dtype)
    elif estimator.task == "novelty":
        is_inside = graph("Greater", graph("Squeeze", values, [1]), 0.0)
        graph.output("predictions", graph("Where", is_inside, 1, -1), np.int64)
    else:
        values = graph("Add", graph("Mul", values, float(divisor)), float(shift))
        answers, slope = model.target_scale.to_onnx(graph, graph("Squeeze", values, [1]))
        graph.output("predictions", answers, np.float64)
    graph.output("decision_values", values, np.float64, len(solution.machines))
    classes = None if model.classes_ is None else model.classes_.tolist()
    if probabilities is not None and classes is not None:
        graph.output("probabilities", probabilities, np.float64, len(classes))
    if isinstance(estimator, RVR):
        mapped = _mapped(graph, features, x) if (features := solution.feature_map) else x
        std = graph("Mul", _std(graph, estimator.error_bars_, mapped), float(divisor))
        graph.output("std", graph("Mul", std, slope), np.float64)
    metadata = {"classes": json.dumps(classes), "features": json.dumps(model.preprocessor.names)}
    with replacing(path) as draft:
        draft.write_bytes(graph.serialise(metadata))


def _decision_values(graph: Graph, solution: Solution, x: str) -> str:
    shares = []
    for member in solution.all_members:
        mapped = _mapped(graph, member.feature_map, x) if member.feature_map else x
        values = graph("Add", _expansion(graph, member.functions, mapped), member.intercepts)
        shares.append(graph("Mul", values, float(member.weight)) if solution.members else values)
    return graph("Sum", *shares) if solution.members else shares[0]


def _mapped(graph: Graph, features: FeatureMap, x: str) -> str:
    x = graph("Gather", x, features.kept.astype(np.int64), axis=1)
    x = _along(graph, features.curves, x) if features.curves else x
    return graph("Mul" if features.factors.ndim == 1 else "MatMul", x, features.factors)


def _along(graph: Graph, curves: Curves, x: str) -> str:
    """Curves with as many knots go together, so that categories do not pay for the padding."""
    knots, heights = curves.knots, curves.heights
    counts, parts = 1 + (knots < knots[:, -1:]).sum(axis=1), []
    for count in np.unique(counts):
        alike = np.flatnonzero(counts == count)
        columns = graph("Gather", x, alike, axis=1)
        parts.append(graph.rises(columns, knots[alike, :count], heights[alike, :count]))
    places = np.argsort(np.argsort(counts, kind="stable"))
    rises = graph("Gather", graph("Concat", *parts, axis=1), places, axis=1)
    return graph("Add", rises, heights[:, 0])


def _expansion(graph: Graph, functions: DecisionFunctions, x: str) -> str:
    if isinstance(functions, LinearFunctions):
        return graph("MatMul", x, graph.matrix(functions.weights.T))
    if not functions.basis.shape[0]:  # a vector of no weight stands in, for the shapes
        (n_machines, _), (_, width) = functions.coefficients.shape, functions.basis.shape
        regions = functions.regions and replace(functions.regions, of_basis=np.zeros(1, np.int64))
        nothing = np.zeros((1, width)), np.zeros((n_machines, 1))
        functions = KernelFunctions(functions.kernel, *nothing, regions=regions)
    coefficients = graph.matrix(functions.coefficients.T)
    values = _kernel_values(graph, functions, x)
    if (regions := functions.regions) is None:
        return graph("MatMul", values, coefficients)
    numbers = _region_numbers(graph, regions, x)
    values = graph("Where", graph("Equal", numbers, regions.of_basis), values, 0.0)
    intercepts = graph("Gather", regions.intercepts, graph("Squeeze", numbers, [1]))
    return graph("Add", graph("MatMul", values, coefficients), intercepts)


def _region_numbers(graph: Graph, regions: Regions, x: str) -> str:
    is_above = graph("Greater", graph("MatMul", x, regions.directions.T), regions.thresholds)
    firsts = 2 * np.arange(len(regions.thresholds)) + 1
    children = graph("Where", is_above, firsts + 1, firsts)
    nodes = graph("Gather", children, [0], axis=1)
    for _ in range(regions.depth - 1):
        nodes = graph("GatherElements", children, nodes, axis=1)
    return graph("Sub", nodes, len(regions.thresholds))


def _kernel_values(graph: Graph, functions: KernelFunctions, x: str) -> str:
    kernel, basis = functions.kernel, graph.matrix(functions.basis.T)
    n_vectors = functions.basis.shape[0]
    if kernel.of_distance:
        centre = column_means(functions.basis, np.ones(n_vectors))  # so an offset costs no digits
        x, basis = graph("Sub", x, centre), graph("Sub", basis, centre[:, None])
    return kernel.to_onnx(graph, x, basis, np.full((1, n_vectors), kernel.gamma))


def _std(graph: Graph, bars: ErrorBars, x: str) -> str:
    offsets = graph("Sub", _expansion(graph, bars.bases, x), bars.centre)
    whitened = graph("MatMul", offsets, graph.matrix(bars.whitener.T))
    with_noise = graph("Pad", whitened, [0, 0, 0, 1], float(bars.least_std))
    return graph("Sqrt", graph("ReduceSumSquare", with_noise, axes=[1], keepdims=0))
