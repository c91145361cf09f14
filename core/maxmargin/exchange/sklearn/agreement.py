"""Compares a converted model with its original, on rows that are made up to suit the steps."""

import warnings
from collections.abc import Iterator
from importlib import import_module
from importlib.util import find_spec
from typing import Any

import numpy as np

from maxmargin.data.label_sets import indicator_of
from maxmargin.data.matrices import to_dense
from maxmargin.estimators.base import Prediction
from maxmargin.exchange.imported_estimators import ImportedClassifier
from maxmargin.exchange.refusal import not_convertible
from maxmargin.exchange.sklearn.columns import Columns
from maxmargin.exchange.sklearn.steps import SPELLINGS, spelling_of
from maxmargin.fitted.multiclass import class_scores
from maxmargin.model import Model
from maxmargin.runtime.chunks import chunk_length

N_TEST_ROWS = 200  # or more, if a column has more categories
MISSING_SHARE = 0.2
TOLERANCE = 1e-3  # of the values' size, which leaves room for float32 on either side
COUPLING_TOLERANCE = 0.01  # LIBSVM's iteration for probabilities stops within 0.005
# For each kind of NumPy type, this type can hold a missing cell too.
WITH_MISSING = {"b": float, "i": float, "u": float, "U": object}
OUTPUTS = ("predict", "predict_proba", "decision_function")


def check_agreement(fitted: Any, model: Model, columns: Columns, sample: Any = None) -> None:
    """Refuses a model that answers unlike the original, to its rows or to a request's lists."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # both sides warn about such odd rows
        if sample is not None:
            _compare(model, sample, _outputs(fitted, sample), "of the sample")
        for spelling, cells in _made_up_cells(columns, model):
            try:
                theirs = _outputs(fitted, rows := _as_rows(cells, columns))
            except (TypeError, ValueError) as error:
                if spelling or sample is not None:
                    continue  # the original has no answer that ours could differ from
                raise not_convertible(
                    f"The original fails on made-up rows ({error}), so the conversion cannot be "
                    "checked. Give some real rows as sample."
                ) from error
            kind = f"with {spelling} for a missing cell" if spelling else "that were made up"
            _compare(model, rows, theirs, kind)
            if columns.trace.categories:
                _compare(model, _as_sent([cells[at] for at in columns.used]), theirs, kind)


def _made_up_cells(columns: Columns, model: Model) -> Iterator[tuple[str | None, list[Any]]]:
    """Yields columns with every category, then with each spelling of a missing cell in turn."""
    random, categories = np.random.default_rng(0), columns.trace.categories
    n_rows = max(
        [min(N_TEST_ROWS, chunk_length(cells=columns.n_given)), *map(len, categories.values())]
    )
    cells = list(_made_up_numbers(columns, model, n_rows, random).T)
    for column, values in categories.items():
        present = values[[not spelling_of(value) for value in values]]
        cells[column] = random.permutation(np.resize(present if len(present) else values, n_rows))
    yield None, cells
    for spelling, missing in SPELLINGS.items():
        for places in filter(None, columns.columns_missing_as(spelling)):
            gapped = list(cells)
            for column in places:
                dtype = cells[column].dtype
                gapped[column] = cells[column].astype(WITH_MISSING.get(dtype.kind, dtype))
                gapped[column][random.random(n_rows) < MISSING_SHARE] = missing()
            yield spelling, gapped


def _made_up_numbers(columns: Columns, model: Model, n_rows: int, random: Any) -> Any:
    """Returns rows near the support vectors, or random rows if there are none."""
    fitted, table = model.preprocessor, np.zeros((n_rows, columns.n_given))
    shift, divisor = fitted.numbers.shift, fitted.numbers.divisor
    numbers = shift + divisor * random.random((n_rows, len(shift)))
    if all(model.support_data.shape):
        vectors = model.support_data[random.integers(len(model.support_rows), size=n_rows)]
        known = to_dense(fitted.scaled_numbers(vectors))
        moved = shift + (known - shift) * random.uniform(0.9, 1.1, known.shape)
        numbers = np.where(np.isnan(known), numbers, moved)
    table[:, columns.used[fitted.scaled_columns]] = numbers
    return table


def _as_rows(cells: list[Any], columns: Columns) -> Any:
    if not columns.names:
        is_numeric = all(one.dtype.kind in "biuf" for one in cells)
        return np.array(cells, float if is_numeric else object).T
    named = dict(zip(columns.names, cells, strict=True))
    if not find_spec("pandas"):
        return import_module("polars").DataFrame({name: named[name].tolist() for name in named})
    pandas = import_module("pandas")  # which would make None a NaN, if it chose the types
    return pandas.DataFrame(
        {name: pandas.Series(one, dtype=one.dtype) for name, one in named.items()}
    )


def _as_sent(cells: list[Any]) -> list[Any]:
    plain = ([None if spelling_of(cell) else cell for cell in one.tolist()] for one in cells)
    return list(zip(*plain, strict=True))


def _outputs(fitted: Any, rows: Any) -> dict[str, Any]:
    return {name: getattr(fitted, name)(rows) for name in OUTPUTS if hasattr(fitted, name)}


def _compare(model: Model, rows: Any, theirs: dict[str, Any], kind: str) -> None:
    ours = model.answer(rows)
    for name, mine, given, tolerance in _counterparts(model, ours, theirs):
        mine, given = (np.reshape(one, (len(ours.labels), -1)) for one in (mine, given))
        if mine.shape != given.shape:
            raise not_convertible(
                f"The converted model gives a row {mine.shape[1]} {name}, and the original gives "
                f"{given.shape[1]}."
            )
        is_same = mine == given if tolerance is None else np.abs(mine - given) <= tolerance
        differs = ~is_same.all(axis=1)
        if tolerance is None or name == "scores":
            differs &= ~_is_close_call(model, ours)
        if differs.any():
            raise not_convertible(
                f"The converted model answers {differs.sum()} of {len(differs)} rows otherwise "
                f"than the original, in its {name}, first row {differs.argmax()} of the rows "
                f"{kind}. A step may treat missing cells or the spelling of categories in "
                "another way."
            )


def _counterparts(
    model: Model, ours: Prediction, theirs: dict[str, Any]
) -> Iterator[tuple[str, Any, Any, float | None]]:
    """Yields each output's name, our values, the original's, and how far apart they may be."""
    labels, classes, pairs = theirs["predict"], model.classes_, model.estimator.solution_.pairs
    if model.estimator.task == "regression":
        yield "predictions", ours.labels, labels, _tolerance(labels)
    elif model.is_multilabel and classes is not None:
        marked = indicator_of(labels, classes) if labels.ndim == 1 else labels
        yield "labels", indicator_of(ours.labels, classes), marked, None
    else:
        yield "labels", ours.labels.astype(object), labels.astype(object), None
    is_dropped = any(notice["code"] == "probabilities_dropped" for notice in model.warnings)
    if "predict_proba" in theirs and not is_dropped:
        mine = np.empty((len(labels), 0)) if ours.probabilities is None else ours.probabilities
        is_coupled = isinstance(model.estimator, ImportedClassifier) and model.estimator.sigmoids_
        tolerance = COUPLING_TOLERANCE if is_coupled and len(model.support_rows) else TOLERANCE
        yield "probabilities", mine, theirs["predict_proba"], tolerance
    if (given := theirs.get("decision_function")) is None or ours.decision_values is None:
        return
    mine, name = ours.decision_values, "decision values"
    if classes is not None and not model.is_multilabel:
        scores = class_scores(mine, pairs, len(classes))
        if given.ndim == 1:
            mine = scores[:, 1] / 2 - scores[:, 0] / 2
        elif given.shape == mine.shape and np.allclose(given, -mine, atol=_tolerance(given)):
            mine = -mine  # decision_function_shape="ovo", in which the first class is positive
        else:
            mine, name = scores, "scores"
    yield name, mine, given, _tolerance(given)


def _is_close_call(model: Model, ours: Prediction) -> Any:
    """Marks the rows whose label rounding may decide."""
    is_close = np.zeros(len(ours.labels), bool)
    if ours.decision_values is not None and not getattr(model.estimator, "calibration_", None):
        is_close |= np.abs(ours.decision_values).min(axis=1) < _tolerance(ours.decision_values)
    if ours.scores is not None and not model.is_multilabel:
        second, first = np.sort(ours.scores)[:, -2:].T
        is_close |= first - second < _tolerance(ours.scores)
    return is_close


def _tolerance(values: Any) -> float:
    return float(TOLERANCE * max(np.std(values), 1e-3 * np.abs(values).max()))
