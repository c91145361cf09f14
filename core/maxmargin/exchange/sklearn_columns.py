"""A `Preprocessor` that does what a pipeline's steps do, and the way between the two's features."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from scipy import sparse

from maxmargin.data.matrices import Indices, Matrix, is_sparse, to_dense
from maxmargin.data.tables import Categorical, Data, Table
from maxmargin.errors import InvalidInputError, quoted
from maxmargin.exchange.sklearn_steps import IS_MISSING, VALUE, Features, Trace, is_missing
from maxmargin.preprocessing.columns.base import ColumnEncoder
from maxmargin.preprocessing.columns.categorical import MISSING_CATEGORY, CategoryEncoder, read_text
from maxmargin.preprocessing.columns.numeric import NumericEncoder
from maxmargin.preprocessing.numbers import NumberEncoder
from maxmargin.preprocessing.preprocessor import Preprocessor


@dataclass(frozen=True)
class Columns:
    """`features` are what the last step takes. Named columns that none comes from are left out."""

    names: list[str] | None
    n_given: int
    trace: Trace
    features: Features

    @cached_property
    def used(self) -> Indices:
        return np.unique(self.features.column) if self.names else np.arange(self.n_given)

    def name_of(self, column: int) -> str:
        return self.names[column] if self.names else f"x{column}"

    @cached_property
    def preprocessor(self) -> Preprocessor:
        features, categories = self.features, self.trace.categories
        is_category = np.isin(features.column, list(categories))
        keys = features.column * (features.part.max() + 3) + features.part + 2
        repeats = np.bincount(inverse := np.unique(keys, return_inverse=True)[1])[inverse] > 1
        if len(wrong := features.column[repeats | (is_category & (features.part < 0))]):
            raise InvalidInputError(
                f"The column {quoted(self.name_of(wrong[0]))} cannot be converted: the steps use "
                "it in two ways.",
                code="not_convertible",
            )
        values = features.take(features.part == VALUE)
        shift, divisor = np.zeros(self.n_given), np.ones(self.n_given)
        shift[values.column], divisor[values.column] = (
            -values.offset / values.scale,
            1 / values.scale,
        )
        fill = shift.copy()
        for column in self.trace.fills.keys() - categories.keys():
            fill[column] = self.trace.fills[column]
        encoders: dict[int, ColumnEncoder[Any]] = {
            column: NumericEncoder(missing_indicator=True)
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
        )

    def _category_encoder(self, column: int) -> CategoryEncoder:
        def text(value: Any) -> str:
            return MISSING_CATEGORY if is_missing(value) else read_text(value, 0) or ""

        texts, fill = (
            list(map(text, self.trace.categories[column])),
            text(self.trace.fills.get(column)),
        )
        return CategoryEncoder(texts, fill if fill in texts else None, case_sensitive=True)

    @cached_property
    def places(self) -> Indices:
        """Of each of `features`, among the preprocessor's."""
        fitted, features = self.preprocessor, self.features
        columns = self.used.searchsorted(features.column)
        starts = np.zeros(fitted.n_features, np.intp)
        starts[fitted.scaled_columns] = fitted.scaled_places
        for at, _ in fitted.unscaled_encoders:
            starts[at] = fitted.block_start(at)
        return starts[columns] + np.where(
            features.part == IS_MISSING, 1, np.maximum(features.part, 0)
        )

    @cached_property
    def remaining(self) -> Features:
        """The scaling that the preprocessor does not do: that of the 0/1 features."""
        features, is_done = self.features, self.features.part == VALUE
        scale, offset = np.where(is_done, 1, features.scale), np.where(is_done, 0, features.offset)
        return features._replace(scale=scale, offset=offset)

    def encoded(self, rows: Matrix) -> Matrix:
        """Rows of the last step's features, in the preprocessor's. A dropped feature is 0."""
        _, _, scale, offset = self.remaining
        entries = (1 / scale, (np.arange(len(scale)), self.places))
        spread = sparse.csr_array(entries, (len(scale), self.preprocessor.width))
        return (to_dense(rows) - offset if offset.any() else rows) @ spread

    def as_given(self, encoded: Matrix) -> Data:
        """The rows that have these features."""
        fitted = self.preprocessor
        numbers = encoded[:, fitted.scaled_places] @ sparse.diags_array(fitted.numbers.divisor)
        if fitted.names or fitted.numbers.shifts:
            numbers = to_dense(numbers) + fitted.numbers.shift
        if fitted.names is None:
            return sparse.csr_array(numbers) if is_sparse(numbers) else numbers
        cells: dict[int, Any] = dict(
            zip(fitted.scaled_columns.tolist(), numbers.T.copy(), strict=True)
        )
        for at, encoder in fitted.unscaled_encoders:
            assert isinstance(encoder, CategoryEncoder)
            places = fitted.block_start(at) + np.arange(encoder.width)
            block, dropped = to_dense(encoded[:, places]), ~np.isin(places, self.places)
            otherwise = dropped.argmax() if dropped.any() else -1
            codes = np.where(block.max(axis=1) > 0.5, block.argmax(axis=1), otherwise)
            cells[at] = Categorical(codes, encoder.categories)
        return Table({name: cells[at] for at, name in enumerate(fitted.names)})
