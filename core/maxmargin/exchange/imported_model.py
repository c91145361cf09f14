"""A model from the contents of a LIBSVM model file.

The file does not say how many features there are, and LIBSVM takes rows of any width. Entries
beyond the vectors' width add nothing to a dot product, but they do add to a distance. So an RBF
model's vectors get one more column, of zeros, where a row has the length of those entries.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any, cast

import numpy as np
from scipy import sparse

from maxmargin.data.matrices import Floats, Indices, Matrix, is_sparse
from maxmargin.data.tables import Data, Table
from maxmargin.errors import InvalidInputError, Notice
from maxmargin.exchange.imported_estimators import IMPORTED_ESTIMATORS, ImportedClassifier
from maxmargin.exchange.libsvm_layout import SVM_TYPES, LibsvmModel, class_pairs, coefficient_column
from maxmargin.fitted.decision import DecisionFunctions, KernelFunctions, LinearFunctions
from maxmargin.fitted.machine import Machine
from maxmargin.fitted.multiclass import ClassPair, class_pairs_of
from maxmargin.fitted.probabilities import Sigmoids
from maxmargin.fitted.solution import Solution
from maxmargin.model import Model, Origin, TargetScale
from maxmargin.preprocessing.instances import MAX_INDEX, RowReader, fit_width, is_sparse_row
from maxmargin.preprocessing.preprocessor import Preprocessor
from maxmargin.solvers.certificate import Optimality

MAX_WEIGHTS = 1 << 26  # of a linear model, over all its machines
UNKNOWN = cast(
    Optimality,
    dict.fromkeys(Optimality.__annotations__) | {"stop_reason": "imported", "approximate": False},
)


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


def build_model(file: LibsvmModel, notices: list[Notice]) -> ImportedModel:
    """A vector's `row` is its place in the file, from 0."""
    vectors = file.vectors
    n_vectors, width = vectors.shape
    estimator = IMPORTED_ESTIMATORS[SVM_TYPES[file.svm_type]]()
    estimator.set_params(kernel=file.kernel.name, probability=file.prob_a is not None)
    labels = None
    if isinstance(estimator, ImportedClassifier):
        machines = _adopt_classes(estimator, file)
        labels = estimator.classes_[estimator.support_classes_]
    else:
        machines = [_machine(np.arange(n_vectors), file.coefficients[:, 0], -file.rho[0])]
    estimator.solution_ = _solution(file, machines)
    estimator.n_features_in_, estimator.warnings_ = estimator.solution_.vectors.shape[1], []
    empty_row = sparse.csr_array((1, width))
    model = ImportedModel(
        preprocessor=Preprocessor.fit(empty_row, np.ones(1), "none", []),
        estimator=estimator,
        target_scale=TargetScale(),
        origin=Origin(index_base=file.index_base),
        support_data=vectors,
        support_rows=np.arange(n_vectors),
        support_labels=labels,
        metrics={"training": None, "validation": None},
        warnings=notices,
    )
    model.apply(empty_row, [])  # a kernel that overflows is refused now, not at each prediction
    return model


def _adopt_classes(estimator: ImportedClassifier, file: LibsvmModel) -> list[Machine]:
    """Sets what a classifier knows of its classes. Returns its machines, in our order and signs."""
    assert file.labels is not None
    assert file.class_sizes is not None
    n_classes, ranks = len(file.labels), np.argsort(file.labels)
    estimator.classes_, estimator.ranks_ = file.labels[ranks], ranks
    estimator.class_weight_ = np.ones(n_classes)
    estimator.support_classes_ = np.repeat(np.argsort(ranks), file.class_sizes)

    members = np.split(np.arange(file.vectors.shape[0]), np.cumsum(file.class_sizes)[:-1])
    place_of = {pair: place for place, pair in enumerate(class_pairs(n_classes))}
    machines, places, signs = [], [], []
    for pair in class_pairs_of("ovo", n_classes, None):
        first, second = sorted(ranks[np.array(pair)].tolist())
        places.append(place_of[first, second])
        signs.append(1 if first == ranks[pair.positive] else -1)
        coefficients = np.concatenate(
            [
                file.coefficients[members[side], coefficient_column(side, rival)]
                for side, rival in ((first, second), (second, first))
            ]
        )
        rows = np.concatenate([members[first], members[second]])
        intercept = -signs[-1] * file.rho[places[-1]]
        machines.append(_machine(rows, signs[-1] * coefficients, intercept, pair))
    estimator.sigmoids_ = None
    if file.prob_a is not None and file.prob_b is not None:
        estimator.sigmoids_ = Sigmoids(-file.prob_a[places], -file.prob_b[places] * signs)
    return machines


def _machine(
    rows: Indices, coefficients: Floats, intercept: float, pair: ClassPair | None = None
) -> Machine:
    used = coefficients != 0
    return Machine(
        intercept=float(intercept),
        optimality=UNKNOWN,
        pair=pair,
        rows=rows[used],
        coefficients=coefficients[used],
        alphas=np.abs(coefficients[used]),
    )


def _solution(file: LibsvmModel, machines: list[Machine]) -> Solution:
    vectors, (n_vectors, width) = file.vectors, file.vectors.shape
    entries = (
        np.concatenate([machine.columns()["coefficients"] for machine in machines]),
        np.concatenate([machine.rows for machine in machines]),
        np.cumsum([0, *(len(machine.rows) for machine in machines)]),
    )
    coefficients = sparse.csr_array(entries, shape=(len(machines), n_vectors))
    if file.kernel.of_distance:
        entries = (vectors.data, vectors.indices, vectors.indptr)
        vectors = sparse.csr_array(entries, shape=(n_vectors, width + 1))
    functions: DecisionFunctions = KernelFunctions(file.kernel, vectors, coefficients)
    if file.kernel.is_linear:
        if min(len(machines) * width, vectors.nnz * file.coefficients.shape[1]) > MAX_WEIGHTS:
            raise InvalidInputError(
                f"This linear model could have over {MAX_WEIGHTS:,} weights, which is too many "
                "to import. Train it here instead, one against the rest.",
                code="invalid_model_file",
            )
        functions = LinearFunctions(coefficients @ vectors)
    return Solution(functions, machines, np.arange(n_vectors), vectors, UNKNOWN)
