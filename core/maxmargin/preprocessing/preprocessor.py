"""Imputation, encoding and scaling, as fitted on the training rows and stored with the model."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from itertools import chain
from typing import Any, NamedTuple, Self, cast

import numpy as np
from scipy import sparse

from maxmargin.data.matrices import Floats, Indices, Matrix
from maxmargin.data.tables import Categorical, Data, Dates, Table
from maxmargin.errors import Notice
from maxmargin.preprocessing.categories import UNSEEN, CategoryEncoder
from maxmargin.preprocessing.date_text import date_text
from maxmargin.preprocessing.dates import DateEncoder
from maxmargin.preprocessing.instances import matrix_feature_names
from maxmargin.preprocessing.numbers import NumberEncoder
from maxmargin.preprocessing.scaling import Scale

SPARSE_FROM_WIDTH = 8  # encoded features for each column of a table


class Places(NamedTuple):
    """Among the encoded features."""

    numbers: Indices  # each numeric column, and each date's count of days
    waves: Indices
    categories: Indices  # where each categorical column starts
    width: int


@dataclass(frozen=True)
class Preprocessor:
    scale: Scale
    names: list[str] | None  # a table's columns; a matrix's are called x0, x1, ...
    numbers: NumberEncoder  # of the numeric and date columns, in their order
    categories: dict[str, CategoryEncoder]
    dates: dict[str, DateEncoder] = field(default_factory=dict)

    @classmethod
    def fit(cls, data: Data, weights: Floats, scale: Scale, notices: list[Notice]) -> Self:
        if not isinstance(data, Table):
            return cls(scale, None, NumberEncoder.fit(data, weights, scale, notices), {})
        categories = {
            name: CategoryEncoder.fit(column, weights)
            for name, column in data.columns.items()
            if isinstance(column, Categorical)
        }
        dates = {
            name: DateEncoder.fit(column)
            for name, column in data.columns.items()
            if isinstance(column, Dates)
        }
        numeric = _stack(data, [name for name in data.columns if name not in categories])
        numbers = NumberEncoder.fit(numeric, weights, scale, notices)
        return cls(scale, list(data.columns), numbers, categories, dates)

    @property
    def n_features(self) -> int:
        return len(self.numbers.fill) + len(self.categories)

    @cached_property
    def features(self) -> list[str]:
        return self.names or matrix_feature_names(self.n_features)

    @cached_property
    def encoded_features(self) -> list[str]:
        return [encoded for name in self.features for encoded in self._encoded_names(name)]

    def _encoded_names(self, name: str) -> list[str]:
        if name in self.categories:
            return [f"{name}={category}" for category in self.categories[name].categories]
        if name in self.dates:
            return [f"{name}:{part}" for part in self.dates[name].parts]
        return [name]

    @cached_property
    def _layout(self) -> Places:
        if not (self.categories or self.dates):
            return Places(np.arange(self.n_features), np.arange(0), np.arange(0), self.n_features)
        is_categorical = np.array([name in self.categories for name in self.features])
        widths = np.array([len(self._encoded_names(name)) for name in self.features])
        starts = np.cumsum(widths) - widths
        numbers = starts[~is_categorical]
        waves = np.setdiff1d(np.flatnonzero(np.repeat(~is_categorical, widths)), numbers)
        return Places(numbers, waves, starts[is_categorical], int(widths.sum()))

    def transform(self, data: Data, notices: list[Notice]) -> Matrix:
        if not isinstance(data, Table):
            return self.numbers.transform(data)
        numeric_names = [name for name in self.features if name not in self.categories]
        numeric = self.numbers.transform(_stack(data, numeric_names))
        if not (self.categories or self.dates):
            return numeric

        numeric_at, waves_at, categorical_at, width = self._layout
        places = np.empty((len(numeric), len(self.categories)), dtype=np.intp)
        for number, (name, encoder) in enumerate(self.categories.items()):
            column = cast(Categorical, data.columns[name])
            places[:, number] = encoder.places(name, column, notices)
        if len(waves_at):
            waves = (own.waves(cast(Dates, data.columns[n])) for n, own in self.dates.items())
            numeric = np.column_stack([numeric, *chain.from_iterable(waves)])
            numeric_at = np.concatenate([numeric_at, waves_at])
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
        numeric_at = self._layout.numbers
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
                yield {"name": name, "type": "numeric", **own} | self._date_fields(name, own)

    def _date_fields(self, name: str, of_days: dict[str, Any]) -> dict[str, Any]:
        if (encoder := self.dates.get(name)) is None:
            return {}
        return {
            "type": "date",
            "impute": date_text(of_days["impute"]),
            "impute_days": of_days["impute"],
            "periods": encoder.periods,
            "date_order": encoder.order,
        }

    def to_state(self) -> dict[str, Any]:
        numbers = self.numbers
        return {
            "scale": self.scale,
            "names": self.names,
            "numbers": {"fill": numbers.fill, "shift": numbers.shift, "divisor": numbers.divisor},
            "categories": {
                name: {"categories": encoder.categories, "fill": encoder.fill}
                for name, encoder in self.categories.items()
            },
            "dates": {
                name: {"periods": encoder.periods, "order": encoder.order}
                for name, encoder in self.dates.items()
            },
        }

    @classmethod
    def from_state(cls, state: dict[str, Any]) -> Self:
        categories = {name: CategoryEncoder(**own) for name, own in state["categories"].items()}
        dates = {name: DateEncoder(**own) for name, own in state["dates"].items()}
        numbers = NumberEncoder(**state["numbers"])
        return cls(state["scale"], state["names"], numbers, categories, dates)


def _stack(table: Table, names: list[str]) -> Floats:
    stacked = np.empty((table.shape[0], len(names)))
    for place, name in enumerate(names):
        column = table.columns[name]
        stacked[:, place] = column.days if isinstance(column, Dates) else np.asarray(column)
    return stacked
