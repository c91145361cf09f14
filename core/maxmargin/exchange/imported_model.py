"""A model from the contents of a LIBSVM model file.

The file does not say how many features there are, and LIBSVM takes rows of any width. Entries
beyond the vectors' width add nothing to a dot product, but they do add to a distance. So an RBF
model's vectors get one more column, of zeros, where a row has the length of those entries.
"""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from scipy import sparse

from maxmargin.data.matrices import Matrix, is_sparse
from maxmargin.data.tables import Data, Table
from maxmargin.errors import Notice, listed
from maxmargin.estimators.base import Estimator
from maxmargin.estimators.classifier import Classifier
from maxmargin.exchange.libsvm.conversion import estimator_of
from maxmargin.exchange.libsvm.model_format import LibsvmModel
from maxmargin.exchange.libsvm.scaling import Ranges
from maxmargin.exchange.refusal import invalid_file
from maxmargin.model import Model, Origin
from maxmargin.pipeline import TargetScale
from maxmargin.preprocessing.instances import MAX_INDEX, RowReader, fit_width, is_sparse_row
from maxmargin.preprocessing.numbers import NumberEncoder
from maxmargin.preprocessing.preprocessor import Preprocessor

MAX_WEIGHTS = 1 << 26  # of a linear model, over all its machines
LEFT_OUT = 1e200  # as a divisor, it leaves nothing of a feature


class OpenEndedReader(RowReader):
    """Keeps what rows have beyond `n_features`."""

    def width_for(self, given: int) -> int:
        return max(self.n_features, given)

    def read(self, rows: Any, notices: list[Notice]) -> Data:
        width = self.n_features
        if len(getattr(rows, "shape", ())) == 2:
            width = self.width_for(rows.shape[1])
        elif isinstance(rows, list | tuple) and any(map(self._may_be_wider, rows)):
            rows = [self._as_sparse(number, row) for number, row in enumerate(rows)]
            width = MAX_INDEX + 1
        return RowReader(width, place=self.place).read(rows, notices)

    def _may_be_wider(self, row: Any) -> bool:
        is_array = isinstance(row, list | tuple | np.ndarray)
        return len(row) > self.n_features if is_array else is_sparse_row(row)

    def _as_sparse(self, number: int, row: Any) -> Any:
        if not self._may_be_wider(row):
            row = self._cells(number, row, {})
        if isinstance(row, Mapping):
            return row
        return {"indices": list(range(len(row))), "values": list(row)}


@dataclass(frozen=True)
class ImportedModel(Model):
    @cached_property
    def reader(self) -> RowReader:
        return OpenEndedReader(self.preprocessor.n_features)

    def encode(self, data: Data, notices: list[Notice]) -> Matrix:
        assert not isinstance(data, Table)
        width, beyond = self.preprocessor.n_features, np.zeros(data.shape[0])
        has_extra_column = self.estimator.n_features_in_ > width
        if data.shape[1] > width:
            rows = sparse.csr_array(data, dtype=np.float64)
            row_of = np.repeat(np.arange(len(beyond)), np.diff(rows.indptr))
            is_beyond = (rows.indices >= width) & ~np.isnan(rows.data)
            np.hypot.at(beyond, row_of[is_beyond], rows.data[is_beyond])
            if beyond.any():
                effect = "add to its distances" if has_extra_column else "change nothing"
                detail = (
                    f"The model's vectors have {width} features. As in LIBSVM, a row's entries "
                    f"beyond those {effect}."
                )
                notices.append(Notice(code="extra_features", detail=detail))
            data = fit_width(rows, width, [])
        x = super().encode(data, notices)
        if not has_extra_column:
            return x
        if is_sparse(x):
            return sparse.hstack([x, sparse.csr_array(beyond[:, None])], format="csr")
        return np.column_stack([x, beyond])


def build_model(file: LibsvmModel, notices: list[Notice]) -> Model:
    vectors = file.vectors
    n_vectors, width = vectors.shape
    n_weights = min(len(file.rho) * width, vectors.nnz * file.coefficients.shape[1])
    if file.kernel.is_linear and n_weights > MAX_WEIGHTS:
        raise invalid_file(
            f"This linear model could have over {MAX_WEIGHTS:,} weights, which is too many "
            "to import. Train it here instead, one against the rest."
        )
    shape = (n_vectors, width + file.kernel.of_distance)
    widened = sparse.csr_array((vectors.data, vectors.indices, vectors.indptr), shape)
    empty_row = sparse.csr_array((1, width))
    model = imported(
        estimator_of(replace(file, vectors=widened)),
        Preprocessor.fit(empty_row, np.ones(1), "none", []),
        vectors,
        notices,
        ImportedModel,
        origin=Origin(index_base=file.index_base),
    )
    model.apply(empty_row, [])  # a kernel that overflows is refused now, not at each prediction
    return model


def build_scaled(file: LibsvmModel, ranges: Ranges, notices: list[Notice]) -> Model:
    """Returns a model that was fitted on the output of `svm-scale`, and takes the rows before
    it."""
    columns, (n_vectors, width) = ranges.indices - file.index_base, file.vectors.shape
    used = np.unique(file.vectors.indices[file.vectors.data != 0])
    if len(unknown := np.setdiff1d(used, columns)) or not len(columns) or columns[0] < 0:
        indices = listed(unknown + file.index_base) or "none"
        raise invalid_file(
            f"The range file is another model's. It lacks these features: {indices}."
        )
    width = max(width, int(columns[-1]) + 1)
    shift, divisor = np.zeros(width), np.full(width, LEFT_OUT)
    shift[columns], divisor[columns] = ranges.features.shift_and_divisor
    if not (divisor > 1 / LEFT_OUT).all() or (shift.any() and n_vectors * width > MAX_WEIGHTS):
        raise invalid_file("The ranges are too narrow or too many. Import the model without them.")
    vectors = file.vectors.copy()
    vectors.resize(n_vectors, width)
    estimator = estimator_of(replace(file, vectors=vectors))
    unscaled = vectors @ sparse.diags_array(divisor, format="csr")
    target_scale = TargetScale()
    if ranges.targets and estimator.task == "regression":
        target_shift, target_divisor = map(float, ranges.targets.shift_and_divisor)
        target_scale = TargetScale(target_shift, target_divisor)
    elif ranges.targets and estimator.task == "classification":
        raise invalid_file(
            "The range file scales the labels, which is for regression. Leave y out."
        )
    model = imported(
        estimator,
        Preprocessor("minmax", None, NumberEncoder(shift, shift, divisor)),
        unscaled.toarray() + shift if shift.any() else unscaled,
        notices,
        origin=Origin(index_base=file.index_base),
        target_scale=target_scale,
    )
    model.apply(sparse.csr_array((1, width)), [])
    return model


def imported(
    estimator: Estimator[Any],
    preprocessor: Preprocessor,
    support_data: Data,
    notices: list[Notice],
    kind: type[Model] = Model,
    **fields: Any,
) -> Model:
    """Returns a model with no record of its training. A vector's `row` is its place among them."""
    labels = None
    if isinstance(estimator, Classifier):
        labels = estimator.classes_[estimator.support_classes_]
    return kind(
        preprocessor=preprocessor,
        estimator=estimator,
        support_data=support_data,
        support_rows=np.arange(support_data.shape[0]),
        support_labels=labels,
        metrics={"training": None, "validation": None},
        warnings=notices,
        **{"target_scale": TargetScale(), "origin": Origin(), **fields},
    )
