"""A `Model` from a fitted estimator or pipeline, which is checked to predict as that does."""

import copy
import warnings
from dataclasses import replace
from importlib import import_module
from importlib.util import find_spec
from typing import Any

import numpy as np

from maxmargin.data.matrices import Matrix, is_sparse, to_dense
from maxmargin.data.tables import Data
from maxmargin.errors import InvalidInputError, Notice
from maxmargin.estimators.base import Estimator
from maxmargin.exchange.imported_model import imported
from maxmargin.exchange.sklearn_columns import Columns
from maxmargin.exchange.sklearn_machines import cannot_take, class_name, convert_estimator
from maxmargin.exchange.sklearn_steps import Features, Trace
from maxmargin.fitted.decision import KernelFunctions, LinearFunctions
from maxmargin.fitted.feature_map import FeatureMap
from maxmargin.fitted.solution import Solution
from maxmargin.kernels.families.precomputed import Precomputed
from maxmargin.model import Model, Origin
from maxmargin.runtime.chunks import chunk_length

N_TRIALS = 200  # rows
MISSING_SHARE = 0.1
DECISION_TOLERANCE = 1e-3  # of the values' size, which leaves room for float32 on either side
PROBABILITY_TOLERANCE = 0.01  # LIBSVM's iteration stops within 0.005


def convert(fitted: Any, sample: Any = None) -> Model:
    """Takes one of scikit-learn's estimators or ours, alone, in a pipeline or in a search.

    The two must agree on `sample`, or else on rows made up to suit the steps.
    """
    while hasattr(fitted, "best_estimator_"):
        fitted = fitted.best_estimator_
    steps, last, notices = [], fitted, list[Notice]()
    while class_name(last) == "Pipeline":
        steps += [step for _, step in last.steps[:-1]]
        last = last.steps[-1][1]
    if isinstance(last, Estimator) and not last.__sklearn_is_fitted__():
        raise cannot_take(last, "it is not fitted")
    estimator = copy.copy(last) if isinstance(last, Estimator) else convert_estimator(last, notices)
    first = next((step for step in steps if step is not None and not isinstance(step, str)), last)
    names, n_given = getattr(first, "feature_names_in_", None), getattr(first, "n_features_in_", 0)
    if getattr(last, "kernel", None) == "precomputed":
        names = None  # its columns are the training rows
    trace, features = Trace(), Features.of(np.arange(n_given))
    for step in steps:
        features = trace.follow(step, features)
    columns = Columns(None if names is None else list(names), n_given, trace, features)
    model = _model(estimator, columns, last, notices)
    _check_agreement(fitted, model, _made_up_rows(columns, model) if sample is None else sample)
    return model


def _model(estimator: Estimator[Any], columns: Columns, last: Any, notices: list[Notice]) -> Model:
    solution, width = estimator.solution_, columns.preprocessor.width
    _, _, scale, offset = columns.remaining
    is_given = isinstance(solution.functions.kernel, Precomputed)
    is_plain, n_vectors = not (solution.feature_map or is_given), len(solution.support)
    is_as_encoded = np.array_equal(columns.places, np.arange(width)) and (scale == 1).all()
    if not is_as_encoded or offset.any():
        if not is_plain or estimator.type_name in ("knn", "rvr"):
            raise cannot_take(last, "the steps before it reorder or drop features")
        estimator.solution_, estimator.n_features_in_ = _on_encoded(solution, columns, last), width
        if hasattr(estimator, "online_state_"):
            estimator.online_state_ = None
    estimator._column_labels = None
    support_data: Data = np.empty((n_vectors, 0))  # as for any model of kernel values
    if not is_given:  # a learned map cannot be undone
        vectors = solution.vectors if is_plain else np.full((n_vectors, len(scale)), np.nan)
        support_data = columns.as_given(columns.encoded(vectors))
    others = set(columns.names or ()) - set(columns.preprocessor.features)
    return imported(
        estimator,
        columns.preprocessor,
        support_data,
        notices,
        origin=Origin(other_columns=tuple(sorted(others))),
    )


def _on_encoded(solution: Solution, columns: Columns, last: Any) -> Solution:
    """The same functions, of the preprocessor's features."""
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
        raise cannot_take(last, f"its {functions.kernel.name} kernel takes centred 0/1 features")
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


def _made_up_rows(columns: Columns, model: Model) -> Any:
    """Mixtures of the support vectors' cells, or else noise, with gaps where a step imputes."""
    random, fitted = np.random.default_rng(0), model.preprocessor
    n_rows = min(N_TRIALS, chunk_length(cells=columns.n_given))
    numbers = fitted.numbers.shift + fitted.numbers.divisor * random.random(
        (n_rows, len(fitted.numbers.shift))
    )
    n_vectors = len(model.support_rows)
    if all(model.support_data.shape):
        known = to_dense(
            fitted.scaled_numbers(model.support_data[random.integers(n_vectors, size=n_rows)])
        )
        numbers = np.where(np.isnan(known), numbers, known * random.uniform(0.9, 1.1, known.shape))
    table = np.zeros((n_rows, columns.n_given))
    table[:, columns.used[fitted.scaled_columns]] = numbers
    imputed = list(columns.trace.fills)
    gaps = np.zeros(table.shape, bool)
    gaps[:, imputed] = random.random((n_rows, len(imputed))) < MISSING_SHARE
    table[gaps] = np.nan
    if not fitted.names:
        return table
    cells: list[Any] = list(table.T)
    for column, categories in columns.trace.categories.items():
        cells[column] = random.choice(categories, n_rows)
        if gaps[:, column].any():
            cells[column] = np.where(
                gaps[:, column],
                np.nan,
                cells[column].astype(object if categories.dtype.kind in "OSU" else float),
            )
    if not columns.names:
        is_numeric = all(one.dtype.kind in "biuf" for one in cells)
        return np.array(cells, float if is_numeric else object).T
    library = import_module("pandas" if find_spec("pandas") else "polars")
    return library.DataFrame(dict(zip(columns.names, cells, strict=True)))


def _check_agreement(fitted: Any, model: Model, rows: Any) -> None:
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # those of odd rows, on both sides
        ours, labels = model.answer(rows), fitted.predict(rows)
        has_both = ours.probabilities is not None and hasattr(fitted, "predict_proba")
        probabilities = fitted.predict_proba(rows) if has_both else None
        is_one_value = ours.decision_values is not None and ours.decision_values.shape[1] == 1
        is_one_value &= hasattr(fitted, "decision_function")
        values = fitted.decision_function(rows) if is_one_value else None
    if model.estimator.task == "regression":
        differs = _differ(ours.labels, np.ravel(labels))
    else:
        differs = ours.labels != labels if np.ndim(labels) == 1 else np.zeros(len(labels), bool)
        if ours.decision_values is not None:  # rounding may decide a vote that is this close
            differs &= np.abs(ours.decision_values).min(axis=1) > DECISION_TOLERANCE
    if values is not None and ours.decision_values is not None:
        differs |= _differ(np.abs(ours.decision_values[:, 0]), np.abs(values))
    if probabilities is not None:
        differs |= np.abs(ours.probabilities - probabilities).max(axis=1) > PROBABILITY_TOLERANCE
    if differs.any():
        raise InvalidInputError(
            f"The converted model answers {differs.sum()} of {len(differs)} rows otherwise than "
            f"the original, first row {differs.argmax()}. A step may treat missing cells or the "
            "spelling of categories in another way.",
            code="not_convertible",
        )


def _differ(ours: Any, theirs: Any) -> Any:
    return np.abs(ours - theirs) > DECISION_TOLERANCE * max(
        np.std(theirs), 1e-3 * np.abs(theirs).max()
    )
