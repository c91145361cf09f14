"""Trains and predicts on LIBSVM's rows, with its labels, its class order and its kernel files."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from scipy import sparse

from maxmargin.data.matrices import Floats, Indices, Matrix
from maxmargin.errors import InvalidInputError, Notice
from maxmargin.estimators.base import Prediction
from maxmargin.exchange.libsvm.conversion import estimator_of
from maxmargin.exchange.libsvm.fit import LibsvmFit, LibsvmSettings
from maxmargin.exchange.libsvm.model_format import (
    CLASSIFIERS,
    MAX_LABEL,
    LibsvmModel,
    of_single_class,
)
from maxmargin.kernels.families.precomputed import places_of
from maxmargin_service.cli.libsvm.files import Rows, widened


class Classes(NamedTuple):
    labels: Indices  # as they first appear, except that +1 goes before −1
    codes: Indices


def classes_of(labels: Floats) -> Classes:
    if len(wrong := np.flatnonzero((labels % 1 != 0) | (np.abs(labels) > MAX_LABEL))):
        raise InvalidInputError(
            f"A class's label is a whole number, and {labels[wrong[0]]:g} is not. For regression, "
            "give -s 3."
        )
    distinct, firsts, codes = np.unique(labels, return_index=True, return_inverse=True)
    order = np.array([1, 0]) if distinct.tolist() == [-1, 1] else np.argsort(firsts)
    return Classes(distinct[order].astype(np.int64), np.argsort(order)[codes])


@dataclass(frozen=True)
class Trainer:
    settings: LibsvmSettings
    class_weights: dict[int, float]

    def fit(self, rows: Rows) -> LibsvmFit:
        x, is_given = rows.x, self.settings.kernel.is_precomputed
        if is_given:
            x = x[:, 1 + _columns(x, x.shape[1] - 1)].toarray()
        if self.settings.svm_type in CLASSIFIERS:
            labels, codes = classes_of(rows.labels)
            if len(labels) == 1:
                return self._fit_single_class(labels.item())
            weights = np.array([self.class_weights.get(label, 1.0) for label in labels.tolist()])
            fit = self.settings.fit(x, codes, None, weights)
            fit = fit._replace(model=replace(fit.model, labels=labels))
        else:
            fit = self.settings.fit(x, rows.labels)
        vectors = rows.x[fit.support][:, :1] if is_given else fit.model.vectors
        return fit._replace(model=replace(fit.model, vectors=vectors, index_base=0))

    def _fit_single_class(self, label: int) -> LibsvmFit:
        given = self.settings
        model = of_single_class(given.svm_type, given.kernel, label, probability=given.probability)
        estimator = estimator_of(model)
        detail = f"Every row has the label {label}, so the model predicts nothing else."
        estimator.warnings_ = [Notice(code="constant_model", detail=detail)]
        return LibsvmFit(model, np.arange(0), estimator)


def predict(model: LibsvmModel, x: Matrix, *, with_probabilities: bool) -> Prediction:
    """Predicts rows that have a column for each index from 0, as the model's vectors have."""
    if model.kernel.is_precomputed:
        x = x[:, 1:]
        columns = _columns(model.vectors, x.shape[1])
        vectors = places_of(columns, columns)
    else:
        x, vectors = widened(x, model.vectors.shape[1]), widened(model.vectors, x.shape[1])
    probability = with_probabilities and model.svm_type in CLASSIFIERS
    model = replace(model, vectors=vectors)
    return estimator_of(model, x.shape[1], probability=probability).answer(x)


def _columns(x: Matrix, n_values: int) -> Indices:
    """Returns each row's column among the kernel values, from its serial number at index 0."""
    serials = sparse.csr_array(x)[:, [0]].toarray().ravel()
    if ((serials % 1 != 0) | (serials < 1) | (serials > n_values)).any():
        raise InvalidInputError(
            "With -t 4, a training row starts with 0:N, its serial number from 1, and every row "
            f"has its value against row N at the index N. These rows end at the index {n_values}."
        )
    return np.asarray(serials - 1, np.intp)
