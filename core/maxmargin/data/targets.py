"""Validated targets: the rows that count in a fit, with their weights and labels."""

import sys
import warnings
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from maxmargin.data.matrices import Floats, Indices, as_array
from maxmargin.errors import InvalidInputError, MaxmarginWarning, quoted

Labels = NDArray[Any]

MAX_TARGET = 1e100


@dataclass(frozen=True)
class Targets:
    """A row of weight 0 is left out altogether. Every array has one entry for each of `rows`."""

    rows: Indices  # ascending, among those given to `fit`
    row_weights: Floats

    def take(self, places: Indices) -> Self:
        return replace(self, rows=self.rows[places], row_weights=self.row_weights[places])


@dataclass(frozen=True)
class RegressionTargets(Targets):
    values: Floats

    def take(self, places: Indices) -> Self:
        return replace(super().take(places), values=self.values[places])


def weighted_rows(sample_weight: Any, n_rows: int) -> Targets:
    weights = as_row_weights(sample_weight, n_rows)
    rows = np.flatnonzero(weights)
    return Targets(rows, weights[rows])


def as_labels(y: Any, n_rows: int) -> Labels:
    if y is None:
        raise InvalidInputError("This estimator requires y to be passed, but the target y is None.")
    labels = as_array(y, "y")
    if labels.ndim == 2 and labels.shape[1] == 1:
        exceptions = sys.modules.get("sklearn.exceptions")  # whose tools expect their own class
        category = exceptions.DataConversionWarning if exceptions else MaxmarginWarning
        detail = "A column-vector y was passed when a 1d array was expected: it was flattened."
        warnings.warn(detail, category, stacklevel=2)
        labels = labels[:, 0]
    if labels.shape != (n_rows,):
        raise InvalidInputError(
            f"There are {n_rows} rows, but y has shape {labels.shape}: give one label for each row."
        )
    if labels.dtype.hasobject and n_rows and isinstance(labels[0], list):
        raise InvalidInputError(
            'Only an "svc" takes several labels for a row, and only if trained on such rows.',
            code="invalid_label",
        )
    if labels.dtype.kind == "c":
        raise InvalidInputError("Complex data not supported: give real numbers or text as labels.")
    if labels.dtype.kind == "f" and len(bad := np.flatnonzero(~np.isfinite(labels))):
        raise InvalidInputError(f"The label of row {bad[0]} is NaN or infinity.", code="not_finite")
    return labels


def as_targets(y: Any, n_rows: int) -> Floats:
    labels = as_labels(y, n_rows)
    if labels.dtype.kind not in "biuf":
        for row, label in enumerate(labels.tolist()):
            if not isinstance(label, int | float | np.number):
                raise InvalidInputError(
                    f"Regression needs a numeric target, but that of row {row} is {quoted(label)}. "
                    "For classes, use a classifier.",
                    code="non_numeric_target",
                )
    targets = labels.astype(np.float64)
    if len(bad := np.flatnonzero(~(np.abs(targets) < MAX_TARGET))):
        raise InvalidInputError(
            f"The target of row {bad[0]} is {targets[bad[0]]}: give numbers smaller than "
            f"{MAX_TARGET:g}.",
            code="not_finite",
        )
    return targets


def as_row_weights(
    weights: Any, n_rows: int, place: Callable[[int], str] = "row {}".format
) -> Floats:
    if weights is None:
        return np.ones(n_rows)
    checked = as_array(weights, "sample_weight", np.float64)
    if checked.shape != (n_rows,):
        raise InvalidInputError(
            f"There are {n_rows} rows, but the weights have shape {checked.shape}: give one "
            "weight for each row.",
            code="invalid_weight",
        )
    if len(bad := np.flatnonzero(~((checked >= 0) & (checked < 1e100)))):
        found = "missing" if np.isnan(checked[bad[0]]) else checked[bad[0]]
        raise InvalidInputError(
            f"The weight of {place(bad[0])} is {found}: a weight is a finite number, 0 or more.",
            code="invalid_weight",
        )
    if not checked.any():
        raise InvalidInputError(
            "Every weight is zero: give some rows a weight above 0.", code="invalid_weight"
        )
    return checked


def label_text(label: object) -> str:
    """Spells a label as JSON does, without quotes."""
    return str(label).lower() if isinstance(label, bool) else str(label)
