"""Follows each feature through the steps of a fitted scikit-learn pipeline, back to its column."""

from collections.abc import Callable
from dataclasses import dataclass, field
from importlib import import_module
from typing import Any, NamedTuple

import numpy as np

from maxmargin.data.matrices import Floats, Indices
from maxmargin.errors import listed
from maxmargin.exchange.sklearn.machines import cannot_take, class_name

VALUE, IS_MISSING = -1, -2  # a feature's `part`, where that is not the number of a category
NAN = "NaN"
# scikit-learn tells these spellings of a missing cell apart.
SPELLINGS: dict[str, Callable[[], Any]] = {
    NAN: lambda: np.nan,
    "None": lambda: None,
    "pd.NA": lambda: import_module("pandas").NA,
}


class Features(NamedTuple):
    """Each feature is scale · (that part of its column) + offset."""

    column: Indices
    part: Indices
    scale: Floats
    offset: Floats

    @classmethod
    def of(cls, columns: Any, parts: Any = VALUE) -> "Features":
        count = len(columns := np.asarray(columns, np.intp))
        return cls(columns, np.zeros(count, np.intp) + parts, np.ones(count), np.zeros(count))

    @classmethod
    def joined(cls, parts: list["Features"]) -> "Features":
        return cls._make(map(np.concatenate, zip(cls.of([]), *parts, strict=True)))

    def take(self, places: Any) -> "Features":
        return Features._make(values[places] for values in self)

    def scaled(self, factor: Any, shift: Any = 0) -> "Features":
        return self._replace(scale=self.scale * factor, offset=self.offset * factor + shift)


@dataclass
class Trace:
    """Records the imputed values and the categories of each column, by its place."""

    fills: dict[int, dict[str, Any]] = field(default_factory=dict)  # for each imputed spelling
    categories: dict[int, Any] = field(default_factory=dict)

    def follow(self, step: Any, features: Features) -> Features:
        if step is None or (isinstance(step, str) and step == "passthrough"):
            return features
        if isinstance(step, str):  # "drop"
            return Features.of([])
        if not (rule := RULES.get(class_name(step) or "")):
            raise cannot_take(step, f"before the last, a step must be one of {listed(RULES, 30)}")
        return rule(self, step, features)


def spelling_of(value: Any) -> str | None:
    """Returns the name in `SPELLINGS` of a missing value, and None for any other value."""
    if type(value).__name__ == "NAType":
        return "pd.NA"
    return "None" if value is None else NAN if value != value else None


def _pipeline(trace: Trace, step: Any, features: Features) -> Features:
    for _, inner in step.steps:
        features = trace.follow(inner, features)
    return features


def _columns(trace: Trace, step: Any, features: Features) -> Features:
    weights, places = step.transformer_weights or {}, step._transformer_to_input_indices
    return Features.joined(
        [
            trace.follow(inner, features.take(places[name])).scaled(weights.get(name, 1))
            for name, inner, _ in step.transformers_
            if len(places[name])
        ]
    )


def _function(trace: Trace, step: Any, features: Features) -> Features:
    if step.func is not None:
        raise cannot_take(step, "it runs a function")
    return features


def _imputer(trace: Trace, step: Any, features: Features) -> Features:
    if not (named := spelling_of(step.missing_values)):
        raise cannot_take(step, "only NaN, None and pd.NA can stand for a missing value")
    replaced = set(SPELLINGS) if named == "pd.NA" else {named}
    is_kept = np.array([spelling_of(value) != NAN for value in step.statistics_])
    is_kept |= step.keep_empty_features
    flagged = features.take(step.indicator_.features_ if step.add_indicator else [])
    for column, part, scale, offset, fill in zip(*features, step.statistics_, strict=True):
        if part == VALUE and spelling_of(fill) != NAN:
            fills = trace.fills.setdefault(int(column), {})
            for given in SPELLINGS:  # an earlier imputer may have replaced it
                if (spelling_of(fills[given]) if given in fills else given) in replaced:
                    fills[given] = fill if (scale, offset) == (1, 0) else (fill - offset) / scale
    return Features.joined([features.take(is_kept), Features.of(flagged.column, IS_MISSING)])


def _standard(trace: Trace, step: Any, features: Features) -> Features:
    centred = features.scaled(1, -step.mean_) if step.with_mean else features
    return centred.scaled(1 / step.scale_) if step.with_std else centred


def _robust(trace: Trace, step: Any, features: Features) -> Features:
    centred = features.scaled(1, -step.center_) if step.with_centering else features
    return centred.scaled(1 / step.scale_) if step.with_scaling else centred


def _bounded(trace: Trace, step: Any, features: Features) -> Features:
    if getattr(step, "clip", False):
        raise cannot_take(step, "it clips")
    if class_name(step) == "MaxAbsScaler":
        return features.scaled(1 / step.scale_)
    return features.scaled(step.scale_, step.min_)


def _one_hot(trace: Trace, step: Any, features: Features) -> Features:
    if any(rare is not None for rare in getattr(step, "infrequent_categories_", ())):
        raise cannot_take(step, "it merges infrequent categories")
    if (features.part != VALUE).any() or (features.scale != 1).any() or features.offset.any():
        raise cannot_take(step, "it must take its columns as they are given, or as imputed")
    dropped = [None] * len(step.categories_) if step.drop_idx_ is None else step.drop_idx_
    blocks = []
    for column, values, left_out in zip(features.column, step.categories_, dropped, strict=True):
        trace.categories[int(column)] = values
        parts = [part for part in range(len(values)) if part != left_out]
        blocks.append(Features.of([column] * len(parts), np.array(parts, np.intp)))
    return Features.joined(blocks)


RULES: dict[str, Callable[[Trace, Any, Features], Features]] = {
    "Pipeline": _pipeline,
    "ColumnTransformer": _columns,
    "FunctionTransformer": _function,  # which a ColumnTransformer makes of "passthrough"
    "SimpleImputer": _imputer,
    "StandardScaler": _standard,
    "RobustScaler": _robust,
    "MinMaxScaler": _bounded,
    "MaxAbsScaler": _bounded,
    "OneHotEncoder": _one_hot,
}
