"""A model's machines and support vectors, as plain values.

Whatever adds up to a regressor's answer, and its slack, is in the target's own units. α and the
certificate belong to the problem that the solver saw.
"""

from collections.abc import Callable, Iterable, Iterator
from typing import Any

import numpy as np

from maxmargin.data.classes import class_index
from maxmargin.data.matrices import Indices
from maxmargin.errors import InvalidInputError, listed, quoted
from maxmargin.fitted.decision import LinearFunctions
from maxmargin.fitted.feature_map import FeatureMap
from maxmargin.fitted.machine import KINDS
from maxmargin.model import Model
from maxmargin.preprocessing.instances import plain_row
from maxmargin.preprocessing.preprocessor import Preprocessor


def check_machine(model: Model, index: int) -> None:
    if not 0 <= index < (count := len(model.estimator.machines_)):
        numbering = f"this model's are numbered 0 to {count - 1}" if count else "it has none"
        raise InvalidInputError(f"There is no machine {index}: {numbering}.")


def side_labels(model: Model, index: int) -> dict[str, Any]:
    classes, pair = model.classes_, model.estimator.machines_[index].pair or (None, None)
    return {
        name: None if number is None or classes is None else classes.item(number)
        for name, number in zip(("positive", "negative"), pair, strict=True)
    }


def describe_machine(
    model: Model, index: int, *, with_weights: bool = False, top: int | None = None
) -> dict[str, Any]:
    """A linear machine's intercept and weights apply to unscaled input; any other's to scaled."""
    solution, (shift, divisor, *_) = model.estimator.solution_, model.target_scale
    machine = solution.machines[index]
    intercept = float(machine.intercept * divisor + shift)
    description = {
        "index": index,
        **side_labels(model, index),
        "intercept": intercept,
        "scaled_intercept": intercept,
        "margin_width": machine.margin_width,
        "epsilon": None if machine.epsilon is None else machine.epsilon * divisor,
        "n_support_vectors": len(machine.rows),
        "optimality": machine.optimality,
    }
    if not isinstance(solution.functions, LinearFunctions):
        if with_weights:
            raise InvalidInputError(
                "Only a linear model has weights, and this one's kernel is "
                f"{solution.functions.kernel.name}.",
                code="not_linear",
            )
        return description
    scaled = solution.dense_weights(slice(index, index + 1))[0] * divisor
    weights, description["intercept"] = model.preprocessor.unscaled(scaled, intercept)
    if with_weights and top is None:
        description["weights"] = weights.tolist()
    elif with_weights:
        name_of = model.preprocessor.encoded_name
        largest = np.argsort(-np.abs(weights), kind="stable")[:top]
        description["weights"] = {name_of(at): float(weights[at]) for at in largest.tolist()}
    return description


def describe_preprocessing(
    model: Model, numbers: range, collect: Callable[[Iterable[Any]], Any] = list
) -> dict[str, Any]:
    """`collect` holds each listing of the columns with these numbers, which may be very long."""
    preprocessor, scale = model.preprocessor, model.target_scale
    target = {name: value for name, value in scale._asdict().items() if value is not None}
    del target["is_root"], target["variance"]
    if scale.transform:
        target |= {"transform": scale.transform, "variance": scale.variance}
    return {
        "scale": preprocessor.scale,
        "columns": collect(preprocessor.describe_columns(numbers)),
        "encoded_features": collect(preprocessor.encoded_names(numbers)),
        "target": target if model.estimator.task == "regression" else None,
    }


def describe_features(model: Model) -> dict[str, Any]:
    """Describes what feature learning found. A weight applies to the encoded, scaled feature."""
    if (features := model.estimator.solution_.feature_map) is None:
        lists = ("columns", "encoded_features", "factors", "weights", "curves")
        return {"form": None, "rounds": 0, **{name: [] for name in lists}}
    preprocessor, weights = model.preprocessor, features.weights
    columns, places = np.unique(preprocessor.columns_of(features.kept), return_inverse=True)
    by_column = np.sqrt(np.bincount(places, weights**2))
    return {
        "form": model.estimator.get_params().get("feature_learning"),
        "rounds": features.rounds,
        "columns": [
            {"name": preprocessor.name_of(int(columns[at])), "weight": float(by_column[at])}
            for at in np.argsort(-by_column, kind="stable")
        ],
        "encoded_features": list(map(preprocessor.encoded_name, features.kept.tolist())),
        "factors": features.factors.tolist(),
        "weights": weights.tolist(),
        "curves": list(_curves(preprocessor, features)),
    }


def _curves(preprocessor: Preprocessor, features: FeatureMap) -> Iterator[dict[str, Any]]:
    """Yields each numeric column's curve, with the column's scaling undone."""
    if not (curves := features.curves) or preprocessor.scale == "unit":  # which mixes the columns
        return
    heights = curves.heights * features.lengths[:, None]
    for at in np.flatnonzero(np.isin(features.kept, preprocessor.scaled_places)):
        place = features.kept[at]
        scaling = preprocessor.scaling_of(int(preprocessor.columns_of(place)))
        assert scaling is not None
        knots = curves.knots[at] * scaling.divisor + scaling.shift
        x = levels = np.unique(knots)
        if ranks := scaling.ranks:  # whose own knots bend the curve too
            x = np.union1d(np.interp(knots, ranks.ranks[0], ranks.values[0]), ranks.values)
            levels = ranks(x[:, None])[:, 0]
        y = np.interp(levels, knots, heights[at])
        yield {"name": preprocessor.encoded_name(int(place)), "x": x.tolist(), "y": y.tolist()}


class SupportVectors:
    """Lists the support vectors, with an entry for each machine and row, in that order."""

    def __init__(self, model: Model) -> None:
        if model.rows_left_out:
            raise model.needs_rows("support vectors to list")
        solution, divisor = model.estimator.solution_, model.target_scale.divisor
        machines = solution.machines
        rows = solution.column("rows") if machines else np.arange(0)
        self._model = model
        self._places = np.searchsorted(solution.support, rows)
        self._kinds = solution.column("kinds")
        self.machine = np.repeat(np.arange(len(machines)), [len(m.rows) for m in machines])
        self.row = model.support_rows[self._places]

        def column(name: str, factor: Any = 1.0) -> Any:
            values = solution.column(name)
            return np.full(len(rows), np.nan) if values is None else values * factor

        norms = np.array([machine.norm or np.nan for machine in machines])
        self._numbers = {  # NaN where the method has none
            "alpha": column("alphas"),
            "coefficient": column("coefficients", divisor),
            "slack": column("slacks", divisor),
            "geometric_margin": column("margins", 1 / norms[self.machine]),
        }

    def select(
        self,
        machine: int | None = None,
        label: Any = None,
        kind: str | None = None,
        sort: str | None = None,
    ) -> Indices:
        """`sort` names a column, with a leading "-" for descending order."""
        chosen = np.ones(len(self.row), dtype=bool)
        if machine is not None:
            check_machine(self._model, machine)
            chosen &= self.machine == machine
        if label is not None:
            classes, labels = self._model.classes_, self._model.support_labels
            if classes is None or labels is None:
                raise InvalidInputError("This model has no classes: leave the label filter out.")
            wanted = classes.tolist()[class_index(classes, label, "label")]
            is_multilabel = self._model.is_multilabel
            has_it = [
                wanted in given if is_multilabel else wanted == given for given in labels.tolist()
            ]
            chosen &= np.array(has_it, dtype=bool)[self._places]
        if kind is not None:
            if kind not in KINDS:
                raise InvalidInputError(f"kind must be one of {listed(KINDS)}, not {quoted(kind)}.")
            chosen &= self._kinds is not None and self._kinds == KINDS.index(kind)
        entries = np.flatnonzero(chosen)
        return entries if sort is None else self._sorted(entries, sort)

    def _sorted(self, entries: Indices, sort: str) -> Indices:
        columns = {"machine": self.machine, "row": self.row, **self._numbers}
        if (name := sort.removeprefix("-")) not in columns:
            raise InvalidInputError(f"sort must be one of {listed(columns)}, not {quoted(sort)}.")
        keys = columns[name][entries]
        return entries[np.argsort(-keys if sort.startswith("-") else keys, kind="stable")]

    def describe(self, entries: Indices, *, with_features: bool) -> Iterator[dict[str, Any]]:
        labels = self._model.support_labels
        for entry in entries.tolist():
            place = self._places[entry]
            item = {
                "machine": int(self.machine[entry]),
                "row": int(self.row[entry]),
                "label": None if labels is None else labels.item(place),
                **{
                    name: None if np.isnan(values[entry]) else float(values[entry])
                    for name, values in self._numbers.items()
                },
                "kind": None if self._kinds is None else KINDS[self._kinds[entry]],
            }
            if with_features:
                item["features"] = plain_row(self._model.support_data, place)
            yield item
