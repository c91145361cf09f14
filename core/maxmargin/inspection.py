"""A model's machines and support vectors, as plain values."""

from collections.abc import Iterator
from functools import cached_property
from typing import Any

import numpy as np

from maxmargin.errors import InvalidInputError
from maxmargin.estimators.classes import class_index
from maxmargin.matrices import Floats, Indices
from maxmargin.model import Model
from maxmargin.preprocessing.instances import plain_row

KINDS = ("on_margin", "inside_margin", "misclassified")


def describe_machine(
    model: Model, index: int, *, with_weights: bool = False, top: int | None = None
) -> dict[str, Any]:
    """A linear machine's intercept and weights apply to unscaled input; any other's to scaled."""
    fitted, classes = model.estimator.fitted_, model.classes_
    machine = fitted.machines[index]
    positive, negative = machine.sides
    description = {
        "index": index,
        "positive": classes[positive].item(),
        "negative": None if negative is None else classes[negative].item(),
        "intercept": machine.intercept,
        "scaled_intercept": machine.intercept,
        "margin_width": machine.margin_width,
        "n_support_vectors": len(machine.rows),
        "optimality": machine.optimality,
    }
    if fitted.weights is None:
        if with_weights:
            raise InvalidInputError(
                f"Only a linear model has weights, and this one's kernel is {fitted.kernel.name}.",
                code="not_linear",
            )
        return description
    scaled = fitted.dense_weights(slice(index, index + 1))[0]
    weights, description["intercept"] = model.preprocessor.unscaled(scaled, machine.intercept)
    if with_weights and top is None:
        description["weights"] = weights.tolist()
    elif with_weights:
        names = model.preprocessor.encoded_features
        largest = np.argsort(-np.abs(weights), kind="stable")[:top]
        description["weights"] = {names[at]: float(weights[at]) for at in largest}
    return description


class SupportVectors:
    """One entry for each machine and row, in that order."""

    def __init__(self, model: Model) -> None:
        estimator = model.estimator
        machines = estimator.machines_
        self._model = model
        self._places = np.searchsorted(
            estimator.support_, np.concatenate([m.rows for m in machines])
        )
        self._classes = estimator.support_classes_[self._places]
        self.machine = np.repeat(np.arange(len(machines)), [len(m.rows) for m in machines])
        self.row = model.support_rows[self._places]
        self.coefficient = np.concatenate([machine.coefficients for machine in machines])
        self.alpha = np.abs(self.coefficient)
        self._margins = np.concatenate([machine.margins for machine in machines])
        self.slack = np.maximum(0, 1 - self._margins)

    @cached_property
    def geometric_margin(self) -> Floats:
        norms = np.array([machine.norm or np.nan for machine in self._model.estimator.machines_])
        margins: Floats = self._margins / norms[self.machine]
        return margins

    @cached_property
    def kind(self) -> Indices:
        # A decision value of exactly 0 goes to the negative class.
        wrong = np.where(self.coefficient > 0, self._margins <= 0, self._margins < 0)
        return np.where(wrong, 2, self.slack > self._model.estimator.tol)

    def select(
        self, machine: int | None, label: Any, kind: str | None, sort: str | None
    ) -> Indices:
        """`sort` names a column, with a leading "-" for descending order."""
        chosen = np.ones(len(self.row), dtype=bool)
        if machine is not None:
            if machine >= (count := len(self._model.estimator.machines_)):
                raise InvalidInputError(
                    f"There is no machine {machine}: this model's are numbered 0 to {count - 1}."
                )
            chosen &= self.machine == machine
        if label is not None:
            chosen &= self._classes == class_index(self._model.classes_, label, "label")
        if kind is not None:
            chosen &= self.kind == KINDS.index(kind)
        entries = np.flatnonzero(chosen)
        if sort is None:
            return entries
        keys = getattr(self, sort.removeprefix("-"))[entries]
        return entries[np.argsort(-keys if sort.startswith("-") else keys, kind="stable")]

    def describe(self, entries: Indices, *, with_features: bool) -> Iterator[dict[str, Any]]:
        classes = self._model.classes_.tolist()
        for entry in entries.tolist():
            margin = float(self.geometric_margin[entry])
            item = {
                "machine": int(self.machine[entry]),
                "row": int(self.row[entry]),
                "label": classes[self._classes[entry]],
                "alpha": float(self.alpha[entry]),
                "coefficient": float(self.coefficient[entry]),
                "slack": float(self.slack[entry]),
                "geometric_margin": None if np.isnan(margin) else margin,
                "kind": KINDS[self.kind[entry]],
            }
            if with_features:
                item["features"] = plain_row(self._model.support_data, self._places[entry])
            yield item
