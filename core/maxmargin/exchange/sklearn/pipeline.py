"""Converts a fitted estimator or pipeline into a `Model`, and checks that both predict alike."""

import copy
from dataclasses import replace
from typing import Any

import numpy as np

from maxmargin.data.matrices import Matrix, is_sparse, to_dense
from maxmargin.data.tables import Data
from maxmargin.errors import Notice
from maxmargin.estimators.base import Estimator
from maxmargin.exchange.imported_model import imported
from maxmargin.exchange.sklearn.agreement import check_agreement
from maxmargin.exchange.sklearn.calibration import calibrated
from maxmargin.exchange.sklearn.columns import Columns
from maxmargin.exchange.sklearn.machines import cannot_take, class_name, convert_estimator
from maxmargin.exchange.sklearn.steps import Features, Trace
from maxmargin.fitted.decision import KernelFunctions, LinearFunctions
from maxmargin.fitted.feature_map import FeatureMap
from maxmargin.fitted.solution import Solution
from maxmargin.model import Model, Origin


def convert(fitted: Any, sample: Any = None) -> Model:
    """Converts an estimator, scikit-learn's or ours, that is alone, in a pipeline or in a search.

    The result must agree with it on generated rows, and on `sample`. The sample also shows how
    missing cells are spelled, where the steps treat None and NaN differently.
    """
    *before, last = _steps(fitted)
    chains, notices = [[*before, last]], list[Notice]()
    if is_calibrated := class_name(last) == "CalibratedClassifierCV":
        if not hasattr(last, "calibrated_classifiers_"):
            raise cannot_take(last, "it is not fitted")
        chains = [[*before, *_steps(fold.estimator)] for fold in last.calibrated_classifiers_]
    folds = [_estimator(chain[-1], [] if is_calibrated else notices) for chain in chains]
    columns = _columns(chains[0], sample)
    support_data = _support_data(folds[0].solution_, columns)
    _take_encoded(folds[0], columns, chains[0][-1])
    for chain, fold in zip(chains[1:], folds[1:], strict=True):
        if not (own := _columns(chain, sample)).differs_only_in_scaling(columns):
            raise cannot_take(
                last,
                "its folds impute or encode differently. Put those steps before it in a "
                "pipeline, or use ensemble=False",
            )
        _take_encoded(fold, replace(own, base=columns), chain[-1])
    others = set(columns.names or ()) - set(columns.preprocessor.features)
    model = imported(
        calibrated(last, chains[0][-1], folds) if is_calibrated else folds[0],
        columns.preprocessor,
        support_data,
        notices,
        origin=Origin(other_columns=tuple(sorted(others))),
    )
    check_agreement(fitted, model, columns, sample)
    return model


def _steps(fitted: Any) -> list[Any]:
    """Lists the steps in their order, taken out of searches and nested pipelines."""
    if class_name(fitted) == "FrozenEstimator":
        return _steps(fitted.estimator)
    if hasattr(fitted, "best_estimator_"):
        return _steps(fitted.best_estimator_)
    if class_name(fitted) != "Pipeline":
        return [fitted]
    return [inner for _, step in fitted.steps for inner in _steps(step)]


def _estimator(last: Any, notices: list[Notice]) -> Estimator[Any]:
    if not isinstance(last, Estimator):
        return convert_estimator(last, notices)
    if not last.__sklearn_is_fitted__():
        raise cannot_take(last, "it is not fitted")
    return copy.copy(last)


def _columns(steps: list[Any], sample: Any) -> Columns:
    first = next(step for step in steps if step is not None and not isinstance(step, str))
    names, n_given = getattr(first, "feature_names_in_", None), getattr(first, "n_features_in_", 0)
    if getattr(steps[-1], "kernel", None) == "precomputed":
        names = None  # its columns are the training rows
    trace, features = Trace(), Features.of(np.arange(n_given))
    for step in steps[:-1]:
        features = trace.follow(step, features)
    return Columns(None if names is None else list(names), n_given, trace, features, sample)


def _support_data(solution: Solution, columns: Columns) -> Data:
    if solution.functions.kernel.is_precomputed:
        return np.empty((len(solution.support), 0))  # as for any model of kernel values
    vectors = solution.vectors
    if solution.feature_map:  # a learned map cannot be undone
        vectors = np.full((len(solution.support), len(columns.places)), np.nan)
    return columns.as_given(columns.encoded(vectors))


def _take_encoded(estimator: Estimator[Any], columns: Columns, last: Any) -> None:
    """Makes the estimator take the preprocessor's features, in place of those of its steps."""
    solution, width = estimator.solution_, columns.preprocessor.width
    _, _, scale, offset = columns.remaining
    estimator._column_labels = None
    if np.array_equal(columns.places, np.arange(width)) and (scale == 1).all() and not offset.any():
        return
    is_plain = not (solution.feature_map or solution.functions.kernel.is_precomputed)
    if not is_plain or solution.members or estimator.type_name in ("knn", "rvr"):
        raise cannot_take(last, "the steps before it reorder or drop features")
    estimator.solution_, estimator.n_features_in_ = _on_encoded(solution, columns, last), width
    if hasattr(estimator, "online_state_"):
        estimator.online_state_ = None


def _on_encoded(solution: Solution, columns: Columns, last: Any) -> Solution:
    """Restates the solution as a function of the preprocessor's features."""
    functions, places, (_, _, scale, offset) = solution.functions, columns.places, columns.remaining
    if isinstance(functions, LinearFunctions):
        given = to_dense(functions.weights)
        weights = np.zeros((len(given), columns.preprocessor.width))
        weights[:, places] = given * scale
        machines = [
            replace(machine, intercept=machine.intercept + float(shift))
            for machine, shift in zip(solution.machines, given @ offset, strict=True)
        ]
        vectors = columns.encoded(solution.vectors)
        return replace(
            solution, functions=LinearFunctions(weights), machines=machines, vectors=vectors
        )
    if offset.any() and not functions.kernel.of_distance:
        centred = "centred 0/1 features"
        if columns.base:
            centred = "features that each fold centres anew. Calibrate with ensemble=False"
        raise cannot_take(last, f"its {functions.kernel.name} kernel takes {centred}")
    order = np.argsort(places)

    def moved(rows: Matrix) -> Matrix:
        rows = (to_dense(rows) - offset if offset.any() else rows)[:, order]
        return rows.sorted_indices() if is_sparse(rows) else np.ascontiguousarray(rows)

    basis, features = moved(functions.basis), FeatureMap(places[order], scale[order])
    needs_map = len(places) < columns.preprocessor.width or (scale != 1).any()
    return replace(
        solution,
        functions=KernelFunctions(functions.kernel, basis, functions.coefficients),
        vectors=basis if functions.basis is solution.vectors else moved(solution.vectors),
        feature_map=features if needs_map else None,
    )
