"""LIBSVM's cross-validation, on the very folds that it draws."""

import ctypes

import numpy as np

from maxmargin.data.matrices import Floats, Indices
from maxmargin.exchange.libsvm.model_format import CLASSIFIERS
from maxmargin_service.cli.libsvm.files import Rows
from maxmargin_service.cli.libsvm.machine import Trainer, classes_of, predict


def out_of_fold(trainer: Trainer, rows: Rows, n_folds: int) -> Floats:
    """Each row's prediction."""
    n_rows, is_classifier = len(rows.labels), trainer.settings.svm_type in CLASSIFIERS
    n_folds, predicted = min(n_folds, n_rows), np.empty(n_rows)
    by_class = is_classifier and n_folds < n_rows
    strata = classes_of(rows.labels).codes if by_class else np.zeros(n_rows, int)
    folds, by_stratum = _folds(strata, n_folds), np.argsort(strata, kind="stable")
    for held_out in (folds == fold for fold in np.unique(folds)):
        kept = by_stratum[~held_out[by_stratum]]  # so that tied votes go as in the whole file
        rest = Rows(rows.x[kept], rows.labels[kept])
        model, probable = trainer.fit(rest).model, trainer.settings.probability
        predicted[held_out] = predict(model, rows.x[held_out], with_probabilities=probable).labels
    return predicted


def _folds(strata: Indices, n_folds: int) -> Indices:
    """Each row's fold. The C library's generator shuffles them, so that scores can be compared."""
    c_library, folds = ctypes.CDLL(None), np.empty(len(strata), np.intp)
    c_library.srand(1)
    for stratum in range(strata.max() + 1):
        members = np.flatnonzero(strata == stratum).tolist()
        for at in range(count := len(members)):
            other = at + c_library.rand() % (count - at)
            members[at], members[other] = members[other], members[at]
        sizes = np.diff(np.arange(n_folds + 1) * count // n_folds)
        folds[members] = np.repeat(np.arange(n_folds), sizes)
    return folds


def regression_scores(truth: Floats, predicted: Floats) -> tuple[float, float]:
    """The mean squared error, and the squared correlation."""
    deviations = truth - truth.mean(), predicted - predicted.mean()
    with np.errstate(invalid="ignore", divide="ignore"):
        squared = np.dot(*deviations) ** 2 / np.prod([part @ part for part in deviations])
    return float(np.square(truth - predicted).mean()), float(squared)


def laplace_scale(residuals: Floats) -> float:
    """Their mean size, without those beyond five standard deviations."""
    sizes = np.abs(residuals)
    return float(sizes[sizes <= 5 * 2**0.5 * sizes.mean()].mean())


def describe_laplace(scale: float) -> str:
    return (
        "Prob. model for test data: target value = predicted value + z,\n"
        f"z: Laplace distribution e^(-|z|/sigma)/(2sigma),sigma={scale:g}"
    )
