"""Imputation, encoding and scaling, as fitted on the training rows and stored with the model."""

from collections.abc import Iterator
from dataclasses import asdict, dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
from scipy import sparse

from maxmargin.errors import Notice
from maxmargin.matrices import Floats, Indices, Matrix
from maxmargin.preprocessing.categories import UNSEEN, CategoryEncoder
from maxmargin.preprocessing.instances import matrix_feature_names
from maxmargin.preprocessing.numbers import NumberEncoder
from maxmargin.preprocessing.scaling import Scale
from maxmargin.table import Categorical, Data, Table

SPARSE_FROM_WIDTH = 8  # encoded features for each column of a table


@dataclass(frozen=True)
class Preprocessor:
    scale: Scale
    names: list[str] | None  # a table's columns; a matrix's are called x0, x1, ...
    numbers: NumberEncoder  # of the numeric columns, in their order
    categories: dict[str, CategoryEncoder]

    @classmethod
    def fit(cls, data: Data, weights: Floats, scale: Scale, notices: list[Notice]) -> Self:
        if not isinstance(data, Table):
            return cls(scale, None, NumberEncoder.fit(data, weights, scale, notices), {})
        categories = {
            name: CategoryEncoder.fit(column, weights)
            for name, column in data.columns.items()
            if isinstance(column, Categorical)
        }
        numeric = _stack(data, [name for name in data.columns if name not in categories])
        numbers = NumberEncoder.fit(numeric, weights, scale, notices)
        return cls(scale, list(data.columns), numbers, categories)

    @property
    def n_features(self) -> int:
        return len(self.numbers.fill) + len(self.categories)

    @cached_property
    def features(self) -> list[str]:
        return self.names or matrix_feature_names(self.n_features)

    @cached_property
    def encoded_features(self) -> list[str]:
        return [
            encoded
            for name in self.features
            for encoded in (
                [f"{name}={category}" for category in self.categories[name].categories]
                if name in self.categories
                else [name]
            )
        ]

    @cached_property
    def _layout(self) -> tuple[Indices, Indices, int]:
        """Where each numeric column goes, where each categorical one starts, and the width."""
        if not self.categories:
            return np.arange(self.n_features), np.arange(0), self.n_features
        is_categorical = np.array([name in self.categories for name in self.features])
        widths = np.ones(self.n_features, dtype=np.int64)
        widths[is_categorical] = [len(own.categories) for own in self.categories.values()]
        starts = np.cumsum(widths) - widths
        return starts[~is_categorical], starts[is_categorical], int(widths.sum())

    def transform(self, data: Data, notices: list[Notice]) -> Matrix:
        if not isinstance(data, Table):
            return self.numbers.transform(data)
        numeric_names = [name for name in self.features if name not in self.categories]
        numeric = self.numbers.transform(_stack(data, numeric_names))
        if not self.categories:
            return numeric

        numeric_at, categorical_at, width = self._layout
        places = np.column_stack(
            [
                encoder.places(name, column, notices)
                for name, encoder in self.categories.items()
                if isinstance(column := data.columns[name], Categorical)
            ]
        )
        hot_rows, hot_at = (
            np.nonzero(places != UNSEEN)[0],
            (places + categorical_at)[places != UNSEEN],
        )
        if width < SPARSE_FROM_WIDTH * self.n_features:
            encoded = np.zeros((len(numeric), width))
            encoded[:, numeric_at] = numeric
            encoded[hot_rows, hot_at] = 1
            return encoded
        rows, columns = np.nonzero(numeric)
        values = np.concatenate([numeric[rows, columns], np.ones(len(hot_rows))])
        at = (np.concatenate([rows, hot_rows]), np.concatenate([numeric_at[columns], hot_at]))
        return sparse.csr_array((values, at), shape=(len(numeric), width))

    def unscaled(self, weights: Floats, intercept: float) -> tuple[Floats, float]:
        """A linear function of the encoded features, as one of their values before scaling."""
        numeric_at = self._layout[0]
        weights = weights.copy()
        weights[numeric_at] /= self.numbers.divisor
        return weights, intercept - float((weights[numeric_at] * self.numbers.shift).sum())

    def describe_columns(self) -> Iterator[dict[str, Any]]:
        numbers = self.numbers
        numeric = zip(
            numbers.fill.tolist(), numbers.shift.tolist(), numbers.divisor.tolist(), strict=True
        )
        for name in self.features:
            if encoder := self.categories.get(name):
                own = {"impute": encoder.fill, "categories": encoder.categories}
                yield {"name": name, "type": "categorical", **own}
            else:
                own = dict(zip(("impute", "shift", "divisor"), next(numeric), strict=True))
                yield {"name": name, "type": "numeric", **own}

    def to_state(self) -> dict[str, Any]:
        return asdict(self)

    @classmethod
    def from_state(cls, state: dict[str, Any]) -> Self:
        categories = {name: CategoryEncoder(**own) for name, own in state["categories"].items()}
        return cls(state["scale"], state["names"], NumberEncoder(**state["numbers"]), categories)


def _stack(table: Table, names: list[str]) -> Floats:
    stacked = np.empty((table.shape[0], len(names)))
    for place, name in enumerate(names):
        stacked[:, place] = np.asarray(table.columns[name])
    return stacked
