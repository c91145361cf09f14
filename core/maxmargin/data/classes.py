"""From labels and weights to the classes that a classifier learns and each row's cost."""

import json
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import NDArray

from maxmargin.data.checks import invalid_parameter, is_finite_number
from maxmargin.data.matrices import Floats, Indices
from maxmargin.data.targets import Labels, Targets, as_row_weights
from maxmargin.errors import InvalidInputError, listed, quoted


@dataclass(frozen=True)
class ClassTargets(Targets):
    """A row whose class's weight is 0 does not count either."""

    classes: Labels
    codes: Indices  # each row's class number
    class_weights: Floats

    is_multilabel: ClassVar[bool] = False

    @property
    def weights(self) -> Floats:
        return self.row_weights * self.class_weights[self.codes]

    @cached_property
    def members(self) -> list[Indices]:
        """Returns each class's places among the rows that count."""
        return np.split(np.argsort(self.codes, kind="stable"), np.cumsum(self.counts)[:-1])

    @cached_property
    def counts(self) -> Indices:
        return np.bincount(self.codes, minlength=len(self.classes))

    def has_class(self, number: int) -> NDArray[np.bool_]:
        return np.equal(self.codes, number)

    def costs_in_machine(self, costs: Floats, positive: int) -> Floats:
        """`costs` go by `weights`, and are those of the machine's rows."""
        return costs

    def take(self, places: Indices) -> Self:
        return replace(super().take(places), codes=self.codes[places])


def exclusive_classes(targets: Targets) -> Labels | None:
    """Returns the classes, if each row has exactly one."""
    return (
        targets.classes if isinstance(targets, ClassTargets) and not targets.is_multilabel else None
    )


def classify_rows(labels: Labels, sample_weight: Any, class_weight: Any) -> ClassTargets:
    weights = as_row_weights(sample_weight, len(labels))
    try:
        classes, codes = np.unique(labels, return_inverse=True)
    except TypeError:
        raise InvalidInputError("Unknown label type: labels must all be of one type.") from None
    if classes.dtype.kind == "f" and (classes % 1).any() and len(classes) > max(2, len(labels) / 2):
        raise InvalidInputError(
            f"Unknown label type: the target is continuous, with {len(classes)} different values "
            f"in {len(labels)} rows. A classifier needs classes.",
            code="continuous_target",
        )
    totals = np.bincount(codes, weights).astype(np.float64)
    by_class = resolve_class_weights(class_weight, classes, totals)
    present = (totals > 0) & (by_class > 0)
    if present.sum() < 2:
        found = (
            f"only one class, {listed(classes[present].tolist())}," if present.any() else "no class"
        )
        where = "in the data" if len(classes) == 1 else "with a weight above 0"
        raise InvalidInputError(
            f"There is {found} {where}: a classifier needs at least two.", code="one_class"
        )
    rows = np.flatnonzero((weights > 0) & present[codes])
    renumbered = np.cumsum(present) - 1
    return ClassTargets(
        rows, weights[rows], classes[present], renumbered[codes[rows]], by_class[present]
    )


def resolve_class_weights(class_weight: Any, classes: Labels, totals: Floats) -> Floats:
    if class_weight is None:
        return np.ones(len(classes))
    if isinstance(class_weight, str) and class_weight == "balanced":
        share = totals.sum() / np.count_nonzero(totals)
        balanced: Floats = np.divide(share, totals, out=np.zeros(len(totals)), where=totals > 0)
        return balanced
    if not isinstance(class_weight, Mapping):
        raise invalid_parameter("class_weight", '"balanced" or a map by label', class_weight)
    weights = np.ones(len(classes))
    for label, weight in class_weight.items():
        if not (is_finite_number(weight) and 0 <= weight < 1e100):
            raise invalid_parameter(f"The class weight of {quoted(label)}", "0 or more", weight)
        weights[class_index(classes, label, "class_weight")] = weight
    return weights


def class_numbers(classes: Labels, labels: Labels) -> Indices:
    """Returns each label's place among known classes."""
    number_of = {label: number for number, label in enumerate(classes.tolist())}
    distinct, codes = np.unique(labels, return_inverse=True)
    if unknown := [label for label in distinct.tolist() if label not in number_of]:
        raise InvalidInputError(
            f"The data has the labels {listed(unknown)}, which training never saw. "
            f"The classes are {listed(number_of)}.",
            code="unknown_label",
        )
    numbers: Indices = np.array([number_of[label] for label in distinct.tolist()])[codes]
    return numbers


def class_index(classes: Labels, label: Any, parameter: str) -> int:
    """Finds a label among the classes. "1" also names the class 1, as a JSON key must."""
    known = classes.tolist()
    if label in known:
        return int(known.index(label))
    spellings = [name if isinstance(name, str) else json.dumps(name) for name in known]
    for index, (name, spelling) in enumerate(zip(known, spellings, strict=True)):
        if label == spelling or (isinstance(name, float) and label == f"{name:g}"):
            return index
    raise InvalidInputError(
        f"{parameter} names {quoted(label)}, which is not a class. The classes are "
        f"{listed(known)}.",
        code="unknown_label",
    )
