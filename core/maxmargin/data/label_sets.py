"""Targets in which a row has any number of labels.

They travel as a one-dimensional array of lists, which is cut and joined as plain labels are.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain, pairwise
from typing import Any, Self, TypeAlias

import numpy as np
from numpy.typing import NDArray

from maxmargin.data.classes import ClassTargets, resolve_class_weights
from maxmargin.data.frames import column_labels
from maxmargin.data.matrices import Floats, Indices, is_sparse, to_dense
from maxmargin.data.targets import Labels, as_row_weights
from maxmargin.errors import InvalidInputError, listed, quoted

Indicator: TypeAlias = NDArray[np.bool_]  # rows by labels
COLLECTIONS = (list, tuple, set, frozenset)


class LabelSet(list[Any]):
    """A row's labels. It knows all the `classes`, so that a fold keeps those that it lacks."""

    __slots__ = ("classes",)
    classes: list[Any]


def has_label_sets(y: Any) -> bool:
    """A single column, also as lists of one, is plain labels."""
    shape: Sequence[int] = getattr(y, "shape", ())
    if len(shape) == 2:
        return bool(shape[1] > 1)
    if isinstance(y, list | tuple):
        rows = [row for row in y if isinstance(row, COLLECTIONS)]
        return any(len(row) != 1 or isinstance(row, set | frozenset) for row in rows)
    return len(shape) == 1 and isinstance(next(iter(y), None), COLLECTIONS)


def is_indicator(y: Any) -> bool:
    """Tells whether `y` is a matrix, and not lists of labels."""
    if not isinstance(y, list | tuple):
        return len(y.shape) == 2
    are_rows = all(isinstance(row, list | tuple) and len(row) == len(y[0]) for row in y)
    return are_rows and all(value in (0, 1) for row in y for value in row)


def as_label_sets(y: Any, n_rows: int) -> Labels:
    """A frame's columns name its labels, and a matrix's are numbered from 0."""
    if (length := len(y) if isinstance(y, list | tuple) else y.shape[0]) != n_rows:
        raise _invalid(f"There are {n_rows} rows, but y has labels for {length}.")
    if not is_indicator(y):
        return y if isinstance(y, np.ndarray) and isinstance(y[0], LabelSet) else from_lists(y)
    matrix = to_dense(y) if is_sparse(y) else np.asarray(y)
    if not (is_flag := np.isin(matrix, (0, 1))).all():
        row, column = np.unravel_index(is_flag.argmin(), is_flag.shape)
        raise _invalid(
            f"y has shape {matrix.shape}, so it must be 0 or 1 for each row and label, but row "
            f"{row}, column {column} is {quoted(matrix.item(row, column))}."
        )
    return from_indicator(matrix.astype(bool), column_labels(y) or range(matrix.shape[1]))


def from_lists(rows: Iterable[Any]) -> Labels:
    rows = list(rows)
    try:
        for number, row in enumerate(rows):
            if not isinstance(row, COLLECTIONS):
                raise _invalid(f"Row {number} has the labels {quoted(row)}, which is not a list.")
            if len(set(row)) < len(row):
                raise _invalid(
                    f"Row {number} has a label twice, in {quoted(row)}. List the labels that a "
                    "row has, and not a 0 or 1 for each label."
                )
        classes = sorted(set(chain.from_iterable(rows)))
    except TypeError:
        raise _invalid("Unknown label type: labels must all be of one type.") from None
    return _label_sets(rows, classes)


def from_indicator(indicator: Indicator, classes: Iterable[Any]) -> Labels:
    classes = list(classes)
    return _label_sets(as_lists(indicator, np.array(classes, dtype=object)), classes)


def as_lists(indicator: Indicator, classes: Labels) -> Labels:
    rows, places = np.nonzero(indicator)
    labels, starts = classes[places].tolist(), rows.searchsorted(np.arange(len(indicator) + 1))
    return object_array([labels[start:end] for start, end in pairwise(starts.tolist())])


def object_array(items: Sequence[Any]) -> Labels:
    """Makes a one-dimensional array, even if the items are lists of one length."""
    return np.fromiter(items, object, len(items))


def indicator_of(label_sets: Labels, classes: Labels) -> Indicator:
    place_of = {label: place for place, label in enumerate(classes.tolist())}
    labels = list(chain.from_iterable(label_sets))
    if unknown := [label for label in dict.fromkeys(labels) if label not in place_of]:
        raise InvalidInputError(
            f"The data has the labels {listed(unknown)}, which training never saw. "
            f"The labels are {listed(place_of)}.",
            code="unknown_label",
        )
    indicator = np.zeros((len(label_sets), len(classes)), dtype=bool)
    rows = np.arange(len(label_sets)).repeat(list(map(len, label_sets)))
    indicator[rows, np.array([place_of[label] for label in labels], dtype=np.intp)] = True
    return indicator


def _label_sets(rows: Iterable[Iterable[Any]], classes: list[Any]) -> Labels:
    label_sets = list(map(LabelSet, rows))
    for label_set in label_sets:
        label_set.classes = classes
    return object_array(label_sets)


@dataclass(frozen=True)
class LabelSetTargets(ClassTargets):
    """Validation does not tell the rows apart, so all `codes` are 0. In a label's machine, the rows
    that have it take its `class_weights`, and the rest its `other_weights`."""

    indicator: Indicator
    other_weights: Floats

    is_multilabel = True

    @classmethod
    def of(cls, label_sets: Labels, sample_weight: Any, class_weight: Any) -> Self:
        weights = as_row_weights(sample_weight, len(label_sets))
        rows, classes = np.flatnonzero(weights), np.array(label_sets[0].classes)
        indicator, weights = indicator_of(label_sets[rows], classes), weights[rows]
        if not (indicator != indicator[0]).any():
            raise InvalidInputError(
                "Every row has the same labels: a classifier needs rows that differ.",
                code="one_class",
            )
        if isinstance(class_weight, str) and class_weight == "balanced":
            sides = np.array([weights @ indicator, weights @ ~indicator])
            having, others = weights.sum() / np.where(sides.all(axis=0), 2 * sides, weights.sum())
        else:
            others = np.ones(len(classes))
            having = resolve_class_weights(class_weight, classes, others)
        if not having.all():
            raise InvalidInputError(
                "A label's class_weight must be above 0. To drop it, leave it out of the target.",
                code="invalid_parameter",
            )
        return cls(rows, weights, classes, np.zeros(len(rows), np.intp), having, indicator, others)

    @property
    def weights(self) -> Floats:
        return self.row_weights

    @cached_property
    def members(self) -> list[Indices]:
        return [np.arange(len(self.rows))]

    @cached_property
    def counts(self) -> Indices:
        return np.asarray(self.indicator.sum(axis=0))

    def has_class(self, number: int) -> Indicator:
        return self.indicator[:, number]

    def costs_in_machine(self, costs: Floats, positive: int) -> Floats:
        sides = self.class_weights[positive], self.other_weights[positive]
        return np.asarray(costs * np.where(self.has_class(positive), *sides))

    def take(self, places: Indices) -> Self:
        return replace(super().take(places), indicator=self.indicator[places])


def _invalid(detail: str) -> InvalidInputError:
    return InvalidInputError(detail, code="invalid_label")
