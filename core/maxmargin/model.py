"""A trained model: preprocessing and estimator together, with what it takes to inspect them."""

import math
import os
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np

from maxmargin.data.checks import require_choice
from maxmargin.data.matrices import Floats, Indices, Matrix
from maxmargin.data.tables import Data
from maxmargin.data.targets import MAX_TARGET, Labels, RegressionTargets, Targets
from maxmargin.errors import InvalidInputError, InvalidTypeError, Notice, warn
from maxmargin.estimators.base import Estimator, Prediction, join_predictions
from maxmargin.estimators.classifier import Classifier
from maxmargin.fitted.decision import LinearFunctions
from maxmargin.monitor import Monitor
from maxmargin.preprocessing.columns.text import cut_by_text
from maxmargin.preprocessing.drift import measure_drift
from maxmargin.preprocessing.instances import RowReader
from maxmargin.preprocessing.preprocessor import Preprocessor
from maxmargin.preprocessing.profile import Profile, Unusual
from maxmargin.preprocessing.scaling import Scale, fit_scale
from maxmargin.runtime.chunks import prediction_chunks
from maxmargin.scoring.criteria import usual_metric
from maxmargin.scoring.goals import Goal
from maxmargin.scoring.intervals import Residuals

__all__ = ["Model", "Origin", "Pipeline", "Prediction", "TargetScale", "join_predictions"]

TARGET_TRANSFORMS = ("log",)
STANDARDISING = ("standard", "robust", "quantile")  # the scales that also standardise a target
MAX_LOG = math.log(MAX_TARGET)


class TargetScale(NamedTuple):
    """A regressor learns (t − shift) / divisor, where t is the target or log(target + offset)."""

    shift: float = 0.0
    divisor: float = 1.0
    log_offset: float | None = None  # None if no logarithm is taken

    @classmethod
    def fit(cls, targets: RegressionTargets, scale: Scale, transform: str | None) -> Self:
        values, offset = targets.values, None
        if transform == "log":
            offset = (
                0.0 if values.all() else float(values[values > 0].min(initial=values.max() or 1))
            )
            values = np.log(values + offset)
        if scale not in STANDARDISING:
            return cls(log_offset=offset)
        shift, divisor = fit_scale("standard", values[:, None], targets.row_weights)
        return cls(float(shift[0]), float(divisor[0]), offset)

    def apply(self, labels: Labels) -> Floats:
        values = labels.astype(np.float64)
        if self.log_offset is not None:  # a row of weight 0 may have any target
            values = np.log(np.maximum(values + self.log_offset, np.finfo(float).tiny))
        return (values - self.shift) / self.divisor

    def restore(self, prediction: Prediction) -> Prediction:
        """The prediction in the user's units. Decision values stay those of t, which add up."""
        if self == (0, 1, None):
            return prediction
        labels, values, std = prediction.labels, prediction.decision_values, prediction.std
        labels, slope = labels * self.divisor + self.shift, np.array(self.divisor)
        if self.log_offset is not None:
            labels = np.exp(np.minimum(labels, MAX_LOG))
            labels, slope = labels - self.log_offset, slope * labels
        return Prediction(
            labels=labels,
            decision_values=None if values is None else values * self.divisor + self.shift,
            std=None if std is None else std * slope,
        )


def check_target_transform(transform: str, targets: Targets, row_numbers: Indices) -> None:
    require_choice("target_transform", transform, TARGET_TRANSFORMS)
    if not isinstance(targets, RegressionTargets):
        raise InvalidInputError(
            'target_transform is for regression. Leave it out, or use the estimator type "svr".',
            code="invalid_parameter",
        )
    if len(negative := np.flatnonzero(targets.values < 0)):
        raise InvalidInputError(
            f"The target of row {row_numbers[targets.rows[negative[0]]]} is "
            f"{targets.values[negative[0]]:g}, which has no logarithm. Leave target_transform out.",
            code="negative_value",
        )


@dataclass(frozen=True)
class Origin:
    """What the training data was like, beyond its features, so that new rows are read alike."""

    target: str | list[str] | None = None  # several are the 0/1 columns of a multi-label target
    other_columns: tuple[str, ...] = ()
    index_base: int | None = None  # of a LIBSVM file


@dataclass(frozen=True)
class Pipeline:
    preprocessor: Preprocessor
    estimator: Estimator[Any]
    target_scale: TargetScale

    @property
    def row_cost(self) -> float:
        return self.preprocessor.row_cost + self.estimator.row_cost

    def encode(self, data: Data, notices: list[Notice]) -> Matrix:
        """The rows as the estimator sees them."""
        return self.preprocessor.transform(data, notices)

    def apply(
        self,
        data: Data,
        notices: list[Notice],
        monitor: Monitor | None = None,
        *,
        keep: Collection[str] | None = None,
    ) -> Prediction:
        """With `keep`, the prediction has only its labels and those fields, and costs no more."""
        parts = self.apply_in_chunks(data, notices, monitor)
        return join_predictions([part if keep is None else part.only(keep) for _, part in parts])

    def apply_in_chunks(
        self, data: Data, notices: list[Notice], monitor: Monitor | None = None
    ) -> Iterator[tuple[slice, Prediction]]:
        """Chunks bound the memory of the answers, and of sparse rows that are made dense."""
        estimator, kernel = self.estimator, self.estimator.solution_.functions.kernel
        cells = max(self.preprocessor.row_cells, estimator.row_cells)
        chunks = cut_by_text(
            data, prediction_chunks(data.shape[0], cells=cells, cost=self.row_cost)
        )
        found: list[Notice] = []
        for rows in chunks:
            if monitor is not None:
                monitor.raise_if_cancelled()
            x = self.encode(data[rows] if len(chunks) > 1 else data, found)
            kernel.check_rows(x, range(rows.start, data.shape[0]), self.preprocessor.encoded_name)
            yield rows, self.target_scale.restore(estimator.answer(x))
        notices += {notice["detail"]: notice for notice in found}.values()


@dataclass(frozen=True)
class Model(Pipeline):
    origin: Origin
    support_data: Data  # the support vectors as the user gave them, in `support_` order
    support_rows: Indices  # and their places in the data set
    support_labels: Labels | None  # and their labels, if there is a target
    metrics: dict[str, Any]
    warnings: list[Notice]
    curves: dict[str, Any] = field(default_factory=dict)  # of training, and of validation
    # Imported models, and those of model format 1, have none of the rest.
    goal: Goal | None = None
    profile: Profile | None = None
    typical: Matrix | None = None  # training rows, as `encode_columns` gives them
    importance: dict[str, Any] | None = None
    residuals: Residuals | None = None
    rows_left_out: bool = False  # by an export, so that it lists no support vectors

    @cached_property
    def reader(self) -> RowReader:
        fitted, others = self.preprocessor, self.origin.other_columns
        return RowReader(fitted.n_features, fitted.names, fitted.encoders, others)

    def __setstate__(self, state: dict[str, Any]) -> None:
        """A pickle's cached reader may be of another release."""
        vars(self).update({name: value for name, value in state.items() if name != "reader"})

    @property
    def features(self) -> list[str]:
        return self.preprocessor.features

    @property
    def classes_(self) -> Labels | None:
        return self.estimator.classes_ if isinstance(self.estimator, Classifier) else None

    @property
    def is_multilabel(self) -> bool:
        return isinstance(self.estimator, Classifier) and self.estimator.is_multilabel_

    @property
    def selected_features(self) -> list[str] | None:
        """The columns that the L1 penalty or feature learning kept."""
        solution = self.estimator.solution_
        places: Indices
        if self.estimator.get_params().get("penalty") == "l1":
            assert isinstance(solution.functions, LinearFunctions)
            places = np.flatnonzero(abs(solution.functions.weights).sum(axis=0))
        elif solution.feature_map:
            places = solution.feature_map.kept
        else:
            return None
        columns = np.unique(self.preprocessor.columns_of(places))
        return list(map(self.preprocessor.name_of, columns.tolist()))

    @property
    def threshold(self) -> float | None:
        """The one that a goal chose: a probability if there are any, or else a decision value."""
        return self.estimator.threshold_ if isinstance(self.estimator, Classifier) else None

    @property
    def main_metric(self) -> str:
        """That of its goal or its search, or else the usual one."""
        if self.goal is not None:
            return self.goal.score
        if search := self.metrics.get("search"):
            return str(search["metric"])
        return usual_metric(self.estimator)

    def unusual(self, data: Data, notices: list[Notice]) -> Unusual:
        """Warns of values far outside the training range, unless it is to find such rows."""
        notices = [] if self.estimator.task == "novelty" else notices
        return self.profile.unusual(self.preprocessor, data, notices) if self.profile else Unusual()

    def intervals(self, predicted: Floats, level: float) -> Floats:
        """A low and a high end for each of the model's predictions."""
        if self.estimator.task != "regression":
            raise self._lacks("intervals, which are for regressors")
        if self.residuals is None:
            raise self.needs_retraining("held-out errors, which intervals come from")
        ends = self.residuals.intervals(predicted, level)
        return ends if self.target_scale.log_offset is None else np.maximum(ends, 0)

    def needs_retraining(self, lacked: str) -> InvalidInputError:
        how = "" if self.typical is None else ", with validation and enough time for it"
        cause = "was imported, or stored by an earlier release, and " * (self.typical is None)
        return InvalidInputError(
            f"This version {cause}has no {lacked}. Retraining adds that{how}.",
            code="needs_retraining",
        )

    def needs_rows(self, lacked: str) -> InvalidInputError:
        return InvalidInputError(
            f"This model was exported without its training rows, so it has no {lacked}. Ask the "
            "original, or export that again with training_rows=true.",
            code="rows_left_out",
        )

    def save(self, path: str | os.PathLike[str], *, training_rows: bool | None = None) -> None:
        """Write the `maxmargin` format, or joblib's if the name ends in `.joblib`.

        `training_rows=False` leaves out the rows that prediction does not need. That is the
        default, unless the model predicts from its support vectors or neighbours.
        """
        from maxmargin import model_file  # which imports this module

        is_joblib = os.fspath(path).lower().endswith(".joblib")
        write = model_file.save if is_joblib else model_file.write_archive
        write(self, path, training_rows=training_rows)

    def with_threshold(self, prediction: Prediction, threshold: float) -> Prediction:
        """Label as positive the rows that reach this threshold, in place of the model's own."""
        if not isinstance(self.estimator, Classifier):
            raise self._lacks("classes, so a threshold means nothing")
        return self.estimator.with_threshold(prediction, threshold)

    def predict(self, rows: Any) -> Labels:
        """`rows` is a data frame, a matrix, or a list of arrays, objects by name or sparse rows."""
        return self._answer(rows, ()).labels

    def predict_interval(self, rows: Any, level: float = 0.9) -> Floats:
        """For each row, a low and a high end that hold its target with this probability."""
        return self.intervals(self._answer(rows, ()).labels, level)

    def drift(self, rows: Any) -> list[dict[str, Any]]:
        """For each column, how far these rows have moved from those of training."""
        if self.profile is None:
            raise self.needs_retraining("profile of its columns")
        return measure_drift(self.profile, self.preprocessor, self.reader.read(rows, []), [])

    def decision_values(self, rows: Any) -> Floats:
        if (values := self._answer(rows, ["decision_values"]).decision_values) is None:
            raise self._lacks("decision values")
        return values

    def predict_proba(self, rows: Any) -> Floats:
        if (probabilities := self._answer(rows, ["probabilities"]).probabilities) is None:
            raise self._lacks("probabilities")
        return probabilities

    def answer(self, rows: Any) -> Prediction:
        """All that the model has to say of these rows."""
        return self._answer(rows, None)

    def _lacks(self, what: str) -> InvalidInputError:
        detail = f"This {self.estimator.type_name} model has no {what}."
        return InvalidInputError(detail, code="invalid_parameter")

    def _answer(self, rows: Any, keep: Collection[str] | None) -> Prediction:
        notices: list[Notice] = []
        prediction = self.apply(data := self.reader.read(rows, notices), notices, keep=keep)
        self.unusual(data, notices)
        warn(notices, stacklevel=3)
        return prediction


def require_model(model: object, function: str) -> None:
    if not isinstance(model, Model):
        raise InvalidTypeError(
            f"{function} takes a Model, which holds the preprocessing too, and was given "
            f"{type(model).__name__}. Get one from maxmargin.load, or from "
            "maxmargin.training.Training(examples, estimator).run(Monitor()).model."
        )
