"""Estimators that LIBSVM or scikit-learn fitted. They answer as there, and cannot be refitted."""

from typing import Annotated, Any, Self, cast

import numpy as np
from scipy import special

from maxmargin.data.classes import ClassTargets
from maxmargin.data.label_sets import as_lists
from maxmargin.data.matrices import Floats, Indices
from maxmargin.data.targets import RegressionTargets, Targets
from maxmargin.errors import InvalidInputError
from maxmargin.estimators import ESTIMATORS
from maxmargin.estimators.base import Estimator, Prediction
from maxmargin.estimators.classifier import Classifier
from maxmargin.estimators.novelty import NoveltyDetector
from maxmargin.estimators.parameters import DECLARED, RUN_PARAMETERS, with_parameters
from maxmargin.estimators.regressor import Regressor
from maxmargin.exchange.imported_calibration import Calibration
from maxmargin.fitted.multiclass import class_scores, winners
from maxmargin.fitted.probabilities import MIN_PAIRWISE
from maxmargin.fitted.solution import Solution
from maxmargin.formulations.fit import Fit, T
from maxmargin.runtime.chunks import row_chunks
from maxmargin.solvers.certificate import Optimality
from maxmargin.states.arrays import Array
from maxmargin.states.shapes import Aliased, Since, Where, one_of
from maxmargin.states.sizes import field

UNKNOWN = cast(
    Optimality,
    dict.fromkeys(Optimality.__annotations__) | {"stop_reason": "imported", "approximate": False},
)
# Where LIBSVM ends its coupling of probabilities.
COUPLING_TOLERANCE = 0.005  # over the number of classes
MIN_SWEEPS_ALLOWED = 100
# What gives a classifier's label: as in LIBSVM, its probabilities if it has any and else its votes;
# its votes alone; its scores, as for our own classifiers; or, for several labels, the signs.
RULES = ("libsvm", "votes", "scores", "signs")
ORDER = Where(
    Array("whole", "classes", low=0, below="classes"),
    lambda ranks: len(np.unique(ranks)) == len(ranks),
    "an order",
)


@with_parameters
class Imported(Estimator[T]):
    kernel: str = DECLARED
    probability: bool = DECLARED
    threads: int | None = DECLARED

    def _fit(self, fit: Fit[T]) -> Solution:
        raise InvalidInputError("An imported model has no training settings to be fitted with.")

    def resolved_parameters(self) -> dict[str, Any]:
        """Returns the fields of a trained model of its type, with None for what the file does not
        say."""
        known = super().resolved_parameters()
        if pairs := self.solution_.pairs:
            known["multiclass"] = "ovr" if pairs[0].negative is None else "ovo"
        names = ESTIMATORS[self.type_name]().get_params()
        return {name: known.get(name) for name in names if name not in RUN_PARAMETERS}

    def to_state(self) -> dict[str, Any]:
        parameters = {"kernel": self.kernel, "probability": self.probability}
        return {**super().to_state(), "parameters": parameters}


class ImportedClassifier(Imported[ClassTargets], Classifier):
    """Tied votes go to the class that the file lists first, but a value of 0 to the other."""

    multiclass = "ovo"

    ranks_: Annotated[Indices, "ranks", ORDER]  # each class's place in the file's labels
    rule_: Annotated[str, "rule", one_of(RULES)] = "libsvm"
    # With a softmax, the decision values are the classes' log odds, up to a constant.
    softmax_: Annotated[bool, "softmax"] = False
    calibration_: Annotated[Calibration | None, "calibration", Since(3)] = None

    @property
    def labels_follow_probabilities(self) -> bool:
        return self.has_probabilities and (self.rule_ == "libsvm" or self.calibration_ is not None)

    @property
    def row_cost(self) -> float:
        later = self.calibration_.later_folds if self.calibration_ else []
        return super().row_cost + sum(fold.row_cost for fold in later)

    @property
    def zero_is_positive(self) -> Any:
        """Tells for each machine whether a value of exactly 0 votes for its positive class."""
        positive, negative = self.solution_.sides.T
        return self.ranks_[positive] > self.ranks_[negative]

    @property
    def tie_breaks(self) -> Floats:
        """Returns what is added to each class's votes to break ties."""
        return np.asarray(-self.ranks_ / (3 * len(self.ranks_)))

    def answer(self, X: Any) -> Prediction:
        values, pairs, n_classes = self.decision_values(X), self.solution_.pairs, len(self.ranks_)
        if self.is_multilabel_:
            return Prediction(as_lists(values > 0, self.classes_), values, values)
        if self.calibration_:
            mean = self._calibrated(self.calibration_, X, values)
            return Prediction(self.classes_[mean.argmax(axis=1)], values, mean, mean)
        if self.rule_ == "scores":
            scores = class_scores(values, pairs, n_classes)
            labels = self.classes_[winners(scores, pairs)]
            return Prediction(labels, values, scores, self._probabilities(values))
        positive, negative = self.solution_.sides.T
        is_positive = (values > 0) | ((values == 0) & self.zero_is_positive)
        starts = n_classes * np.arange(len(values))[:, None]
        cells = np.ravel(starts + np.where(is_positive, positive, negative))
        votes = np.bincount(cells, minlength=n_classes * len(values))
        standing = votes.reshape(-1, n_classes) + self.tie_breaks
        scores = standing if n_classes > 2 else class_scores(values, pairs, n_classes)
        probabilities, listed = self._probabilities(values), np.argsort(self.ranks_)
        if probabilities is not None and self.labels_follow_probabilities:
            standing = probabilities
        best = standing[:, listed].argmax(axis=1)
        return Prediction(self.classes_[listed[best]], values, scores, probabilities)

    def _calibrated(self, calibration: Calibration, X: Any, values: Floats) -> Floats:
        (first, *later), x = calibration.calibrators, self._queries(X)
        pairs, n_classes = self.solution_.pairs, len(self.classes_)
        total = first(class_scores(values, pairs, n_classes))
        for calibrator, fold in zip(later, calibration.later_folds, strict=True):
            values = fold.decision_values(x, self._threads)
            total += calibrator(class_scores(values, pairs, n_classes))
        return total / len(calibration.calibrators)

    def _probabilities(self, decision_values: Floats) -> Floats | None:
        if self.softmax_:
            return np.asarray(special.softmax(decision_values, axis=1))
        if self.sigmoids_ is None or self.solution_.pairs[0].negative is None:
            return super()._probabilities(decision_values)
        n_classes = len(self.ranks_)
        with np.errstate(over="ignore"):
            log_odds = decision_values * self.sigmoids_.slopes + self.sigmoids_.offsets
        pairwise = np.clip(special.expit(log_odds), MIN_PAIRWISE, 1 - MIN_PAIRWISE)
        if n_classes == 2:
            return np.hstack([1 - pairwise, pairwise])
        positive, negative = self.ranks_[self.solution_.sides.T]
        parts = []
        for part in row_chunks(len(pairwise), cells=4 * n_classes**2):
            wins = np.zeros((len(pairwise[part]), n_classes, n_classes))
            wins[:, positive, negative] = pairwise[part]
            wins[:, negative, positive] = 1 - pairwise[part]
            parts.append(_couple_by_sweeps(wins)[:, self.ranks_])
        return np.concatenate(parts)

    @classmethod
    def state_shape(cls, state: Any) -> Any:
        n_curves = 1 if np.shape(field(state, "ranks")) == (2,) else "classes"
        return Aliased(super().state_shape(state), {"curves": n_curves})

    @classmethod
    def from_state(cls, state: dict[str, Any]) -> Self:
        self = super().from_state(state)
        self.is_multilabel_ = self.rule_ == "signs"
        return self


def _couple_by_sweeps(wins: Floats) -> Floats:
    """Wu, Lin and Weng's iteration. It stops early, so the exact answer would not be LIBSVM's."""
    n_rows, n_classes = wins.shape[:2]
    q, diagonal = -wins * wins.transpose(0, 2, 1), np.arange(n_classes)
    q[:, diagonal, diagonal] = np.square(wins).sum(axis=1)
    result, unsettled = np.full((n_rows, n_classes), 1 / n_classes), np.arange(n_rows)
    for _ in range(max(MIN_SWEEPS_ALLOWED, n_classes)):
        p = result[unsettled]
        qp = np.einsum("nij,nj->ni", q, p)
        misses = np.abs(qp - (p * qp).sum(axis=1, keepdims=True)).max(axis=1)
        if not (goes_on := misses >= COUPLING_TOLERANCE / n_classes).any():
            break
        unsettled, q, p, qp = unsettled[goes_on], q[goes_on], p[goes_on], qp[goes_on]
        for k in range(n_classes):
            step = ((p * qp).sum(axis=1) - qp[:, k]) / q[:, k, k]
            p[:, k] += step
            total = 1 + step[:, None]
            p, qp = p / total, (qp + step[:, None] * q[:, k]) / total
        result[unsettled] = p
    return result


class ImportedSVC(ImportedClassifier):
    type_name = "svc"


class ImportedNuSVC(ImportedClassifier):
    type_name = "nu_svc"


class ImportedSVR(Imported[RegressionTargets], Regressor):
    type_name = "svr"


class ImportedNuSVR(Imported[RegressionTargets], Regressor):
    type_name = "nu_svr"


class ImportedOneClass(Imported[Targets], NoveltyDetector):
    type_name = "one_class"


_ALL: tuple[type[Estimator[Any]], ...] = (
    *(ImportedSVC, ImportedNuSVC),
    *(ImportedSVR, ImportedNuSVR, ImportedOneClass),
)
IMPORTED_ESTIMATORS = {estimator.type_name: estimator for estimator in _ALL}
