"""Builds a `Preprocessor` from a pipeline's steps, and maps their features to its own."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from numbers import Number
from typing import Any

import numpy as np
from scipy import sparse

from maxmargin.data.frames import column_labels
from maxmargin.data.matrices import Indices, Matrix, is_sparse, to_dense
from maxmargin.data.tables import (
    MISSING_MARKERS,
    Categorical,
    Data,
    Markers,
    Table,
    exact_key,
    match_key,
)
from maxmargin.errors import InvalidInputError, quoted
from maxmargin.exchange.refusal import not_convertible
from maxmargin.exchange.sklearn.steps import (
    IS_MISSING,
    NAN,
    SPELLINGS,
    VALUE,
    Features,
    Trace,
    spelling_of,
)
from maxmargin.preprocessing.columns.base import ColumnEncoder
from maxmargin.preprocessing.columns.categorical import MISSING_CATEGORY, CategoryEncoder, read_text
from maxmargin.preprocessing.columns.numeric import NumericEncoder
from maxmargin.preprocessing.numbers import NumberEncoder
from maxmargin.preprocessing.preprocessor import Preprocessor


@dataclass(frozen=True)
class Columns:
    """The last step takes `features`. A named column that gives no feature is left out."""

    names: list[str] | None
    n_given: int
    trace: Trace
    features: Features
    sample: Any = None  # the user's rows
    base: "Columns | None" = None  # the first fold's, whose preprocessor a later fold shares

    def __post_init__(self) -> None:
        columns, parts, scales, _ = self.features
        if len(wrong := columns[(parts == VALUE) & (scales == 0)]):
            raise self._refusal(wrong[0], "its weight is 0. Drop it instead")

    @cached_property
    def used(self) -> Indices:
        return np.unique(self.features.column) if self.names else np.arange(self.n_given)

    def name_of(self, column: int) -> str:
        return self.names[column] if self.names else f"x{column}"

    @cached_property
    def preprocessor(self) -> Preprocessor:
        if self.base:
            return self.base.preprocessor
        features, categories = self.features, self.trace.categories
        is_category = np.isin(features.column, list(categories))
        keys = features.column * (features.part.max() + 3) + features.part + 2
        repeats = np.bincount(inverse := np.unique(keys, return_inverse=True)[1])[inverse] > 1
        if len(wrong := features.column[repeats | (is_category & (features.part < 0))]):
            raise self._refusal(wrong[0], "the steps use it in two ways")
        values = features.take(features.part == VALUE)
        shift, divisor = np.zeros(self.n_given), np.ones(self.n_given)
        shift[values.column] = -values.offset / values.scale
        divisor[values.column] = 1 / values.scale
        fill = shift.copy()
        for column in self.trace.fills.keys() - categories.keys():
            fill[column] = self.trace.fills[column].get(NAN, fill[column])
        encoders: dict[int, ColumnEncoder[Any]] = {
            column: NumericEncoder(missing_indicator=True, markers=self._markers)
            for column in features.column[features.part == IS_MISSING].tolist()
        }
        encoders |= {column: self._category_encoder(column) for column in categories}
        scaled = np.setdiff1d(self.used, list(categories)).astype(np.intp)
        numbers = NumberEncoder(fill[scaled], shift[scaled] + 0.0, divisor[scaled])
        return Preprocessor(
            "standard" if numbers.scales else "none",
            list(map(self.name_of, self.used)) if self.names or categories else None,
            numbers,
            {at: encoders[one] for at, one in enumerate(self.used.tolist()) if one in encoders},
            self._markers,
        )

    def _refusal(self, column: int, cause: str) -> InvalidInputError:
        name = quoted(self.name_of(column))
        return not_convertible(f"The column {name} cannot be converted: {cause}.")

    @cached_property
    def _markers(self) -> Markers:
        """A marker such as ? that is a category must reach the model from a file, too."""
        cells = (cell for values in self.trace.categories.values() for cell in values)
        markers = MISSING_MARKERS - {""}
        taken = markers & {match_key(cell) for cell in cells if isinstance(cell, str)}
        return tuple(sorted(markers - taken)) if taken else None

    def _category_encoder(self, column: int) -> CategoryEncoder:
        values = self.trace.categories[column]
        place = next(iter(self._null_places(column).values()), None)
        kinds = str, Number, np.bool_
        if not all(isinstance(value, kinds) or spelling_of(value) for value in values):
            raise self._refusal(column, "its categories must be text, numbers or booleans")
        texts = [None if spelling_of(value) else read_text(value, 0) for value in values]
        names = []
        for at, text in enumerate(texts):
            if text is None:
                text = MISSING_CATEGORY if at == place else f"({spelling_of(values[at])})"
                while text in texts:
                    text = f"({text})"
            names.append(text)
        if len(set(map(exact_key, names))) < len(names):
            raise self._refusal(column, "two of its categories read the same. Merge them")
        fill = None if place is None else names[place]
        return CategoryEncoder(names, fill, case_sensitive=True, markers=self._markers)

    def _null_places(self, column: int) -> dict[str, int]:
        """Maps each spelling of a missing cell that null stands for to its category's place."""
        fills, values = self.trace.fills.get(column, {}), self.trace.categories[column]
        if values.dtype.kind == "f":  # the imputer keeps its constant in double
            fills = {one: values.dtype.type(fill) for one, fill in fills.items()}
        place_of = {_key(value): at for at, value in enumerate(values)}
        keys = {one: _key(fills[one]) if one in fills else (one,) for one in SPELLINGS}
        found = {one: place_of[key] for one, key in keys.items() if key in place_of}
        if len(set(found.values())) <= 1:
            return found
        shown = set(map(spelling_of, self._sample_cells(column)))
        chosen = {one: place for one, place in found.items() if one in shown}
        if len(set(chosen.values())) != 1:
            raise self._refusal(
                column,
                f"the steps treat {' and '.join(found)} differently, and a request has only null "
                "for a missing cell. Give as sample some rows whose missing cells have the "
                "spelling that null is to stand for, or fit with "
                "SimpleImputer(missing_values=pd.NA), which takes them all",
            )
        return chosen

    def _sample_cells(self, column: int) -> Any:
        if self.sample is None:
            return []
        if self.names and (labels := column_labels(self.sample)):
            if self.names[column] not in labels:
                raise self._refusal(column, "the sample lacks it. Give a sample with every column")
            return self.sample[self.names[column]].to_list()
        return np.asarray(self.sample, dtype=object)[:, column]

    def columns_missing_as(self, spelling: str) -> Iterator[list[int]]:
        """Yields groups of the columns in which null stands for this spelling of a missing cell.

        One that is imputed with no known category comes alone, since its encoder may refuse that.
        """
        fills, categories = self.trace.fills, self.trace.categories
        imputed = {column for column in fills if spelling in fills[column]}
        together = sorted(imputed - categories.keys()) if spelling == NAN else []
        for column, values in categories.items():
            if spelling == NAN or values.dtype == object:
                if spelling in (found := self._null_places(column)):
                    together.append(column)
                elif column in imputed and not found:
                    yield [column]
        yield together

    def differs_only_in_scaling(self, other: "Columns") -> bool:
        def encoding(one: Columns) -> Any:
            fitted, fills = one.preprocessor, one.trace.fills
            imputed = {at: fills[at].get(NAN) for at in fills.keys() - one.trace.categories.keys()}
            features = one.features.column.tolist(), one.features.part.tolist()
            return fitted.encoders, fitted.n_features, features, imputed

        return bool(encoding(self) == encoding(other))

    @cached_property
    def places(self) -> Indices:
        """The place of each of `features` among the preprocessor's features."""
        fitted, features = self.preprocessor, self.features
        columns = self.used.searchsorted(features.column)
        starts = np.zeros(fitted.n_features, np.intp)
        starts[fitted.scaled_columns] = fitted.scaled_places
        for at, _ in fitted.unscaled_encoders:
            starts[at] = fitted.block_start(at)
        offsets = np.where(features.part == IS_MISSING, 1, np.maximum(features.part, 0))
        return starts[columns] + offsets

    @cached_property
    def remaining(self) -> Features:
        """The scaling that the preprocessor does not do: that of the 0/1 features, and what this
        fold does otherwise than its `base`."""
        features, done = self.features, (self.base or self).features
        is_done = features.part == VALUE
        scale = features.scale / np.where(is_done, done.scale, 1)
        offset = features.offset - np.where(is_done, done.offset * scale, 0)
        return features._replace(scale=scale, offset=offset)

    def encoded(self, rows: Matrix) -> Matrix:
        """Converts rows from the last step's features to the preprocessor's. Dropped ones are 0."""
        _, _, scale, offset = self.remaining
        entries = (1 / scale, (np.arange(len(scale)), self.places))
        spread = sparse.csr_array(entries, (len(scale), self.preprocessor.width))
        return (to_dense(rows) - offset if offset.any() else rows) @ spread

    def as_given(self, encoded: Matrix) -> Data:
        """Undoes the preprocessor: returns the rows as the user would give them."""
        fitted = self.preprocessor
        numbers, divisor = encoded[:, fitted.scaled_places], fitted.numbers.divisor
        numbers = numbers.multiply(divisor) if is_sparse(numbers) else numbers * divisor
        if fitted.names or fitted.numbers.shifts:
            numbers = to_dense(numbers) + fitted.numbers.shift
        if fitted.names is None:
            return sparse.csr_array(numbers) if is_sparse(numbers) else numbers
        cells = dict[int, Any](zip(fitted.scaled_columns.tolist(), numbers.T.copy(), strict=True))
        for at, encoder in fitted.unscaled_encoders:
            assert isinstance(encoder, CategoryEncoder)
            places = fitted.block_start(at) + np.arange(encoder.width)
            block, dropped = to_dense(encoded[:, places]), ~np.isin(places, self.places)
            otherwise = dropped.argmax() if dropped.any() else -1
            codes = np.where(block.max(axis=1) > 0.5, block.argmax(axis=1), otherwise)
            cells[at] = Categorical(codes, encoder.categories)
        return Table({name: cells[at] for at, name in enumerate(fitted.names)})


def _key(value: Any) -> Any:
    """Makes a category a dictionary key, since NaN does not equal itself."""
    return (spelling,) if (spelling := spelling_of(value)) else value
