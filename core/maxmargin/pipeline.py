"""A pipeline is a fitted estimator with the preprocessing of its rows and of its target."""

import math
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass
from typing import Annotated, Any, NamedTuple, Self

import numpy as np

from maxmargin.data.checks import require_choice
from maxmargin.data.matrices import Floats, Matrix
from maxmargin.data.tables import Data
from maxmargin.data.targets import MAX_TARGET, Labels, RegressionTargets, Targets
from maxmargin.errors import InvalidInputError, Notice
from maxmargin.estimators.base import Estimator, Prediction, join_predictions
from maxmargin.kernels.families.base import Graph
from maxmargin.monitor import Monitor
from maxmargin.preprocessing.columns.text import cut_by_text
from maxmargin.preprocessing.preprocessor import Preprocessor
from maxmargin.preprocessing.scaling import Scale, fit_scale
from maxmargin.runtime.chunks import prediction_chunks
from maxmargin.states.shapes import NOT_NEGATIVE, NOT_STORED, POSITIVE, Since

TARGET_TRANSFORMS = ("log", "sqrt")
STANDARDISING = ("standard", "robust", "quantile")  # the scales that also standardise a target
MAX_LOG, MAX_ROOT = math.log(MAX_TARGET), math.sqrt(MAX_TARGET)


class TargetScale(NamedTuple):
    """A regressor learns (t − shift) / divisor, where t is the target, log(target + offset) or
    √target."""

    shift: float = 0.0
    divisor: Annotated[float, POSITIVE] = 1.0
    log_offset: float | None = None  # None if no logarithm is taken
    is_root: Annotated[bool, Since(3)] = False
    # The variance of t's residuals turns the target at the mean of t into the target's mean.
    variance: Annotated[float, NOT_NEGATIVE, Since(3)] = 0.0
    # No answer is beyond these bounds.
    lower: Annotated[float | None, Since(3)] = None
    upper: Annotated[float | None, Since(3)] = None

    @property
    def transform(self) -> str | None:
        return "sqrt" if self.is_root else None if self.log_offset is None else "log"

    @classmethod
    def fit(cls, targets: RegressionTargets, scale: Scale, transform: str | None) -> Self:
        """A target that has one sign in training keeps it."""
        values, offset = targets.values, None
        if transform == "log":
            offset = (
                0.0 if values.all() else float(values[values > 0].min(initial=values.max() or 1))
            )
        lower = 0.0 if values.min() >= 0 else None
        upper = 0.0 if lower is None and values.max() <= 0 else None
        plain = cls(log_offset=offset, is_root=transform == "sqrt", lower=lower, upper=upper)
        if scale not in STANDARDISING:
            return plain
        shift, divisor = fit_scale("standard", plain.apply(values)[:, None], targets.row_weights)
        return plain._replace(shift=float(shift[0]), divisor=float(divisor[0]))

    def apply(self, labels: Labels) -> Floats:
        values = labels.astype(np.float64)
        if self.log_offset is not None:  # a row of weight 0 may have any target
            values = np.log(np.maximum(values + self.log_offset, np.finfo(float).tiny))
        elif self.is_root:
            values = np.sqrt(np.maximum(values, 0))
        return (values - self.shift) / self.divisor

    def restore(self, prediction: Prediction) -> Prediction:
        """Returns the prediction in the user's units. Decision values stay those of t, which add
        up."""
        if self == UNSCALED:
            return prediction
        labels, values, std = prediction.labels, prediction.decision_values, prediction.std
        labels, slope = labels * self.divisor + self.shift, np.array(1.0)
        if self.log_offset is not None:
            slope = np.exp(np.minimum(labels + self.variance / 2, MAX_LOG))
            labels = slope - self.log_offset
        elif self.is_root:
            labels = labels.clip(0, MAX_ROOT) ** 2 + self.variance
            slope = 2 * np.sqrt(labels)
        return Prediction(
            labels=self.clip(labels),
            decision_values=None if values is None else values * self.divisor + self.shift,
            std=None if std is None else std * self.divisor * slope,
        )

    def clip(self, values: Floats) -> Floats:
        values = values if self.lower is None else np.maximum(values, self.lower)
        return values if self.upper is None else np.minimum(values, self.upper)

    def to_onnx(self, graph: Graph, t: str) -> tuple[str, str | float]:
        """Returns the answers for these values of t, and their derivative by t."""
        slope: str | float = 1.0
        if self.log_offset is not None:
            slope = graph("Exp", graph("Min", graph("Add", t, self.variance / 2), MAX_LOG))
            t = graph("Sub", slope, float(self.log_offset))
        elif self.is_root:
            t = graph("Min", graph("Max", t, 0.0), MAX_ROOT)
            t = graph("Add", graph("Mul", t, t), float(self.variance))
            slope = graph("Mul", graph("Sqrt", t), 2.0)
        for operator, bound in (("Max", self.lower), ("Min", self.upper)):
            t = t if bound is None else graph(operator, t, float(bound))
        return t, slope


UNSCALED = TargetScale()


def check_target_transform(transform: str, targets: Targets, place: Callable[[int], str]) -> None:
    require_choice("target_transform", transform, TARGET_TRANSFORMS)
    if not isinstance(targets, RegressionTargets):
        raise InvalidInputError(
            'target_transform is for regression. Leave it out, or use the estimator type "svr".',
            code="invalid_parameter",
        )
    if len(negative := np.flatnonzero(targets.values < 0)):
        lacked = "logarithm" if transform == "log" else "square root"
        raise InvalidInputError(
            f"The target of {place(targets.rows.item(negative[0]))} is "
            f"{targets.values[negative[0]]:g}, which has no {lacked}. Leave target_transform out.",
            code="negative_value",
        )


@dataclass(frozen=True)
class Pipeline:
    preprocessor: Annotated[Preprocessor, "preprocessing"]
    estimator: Annotated[Estimator[Any], NOT_STORED]  # `model_file` knows all of its classes
    target_scale: TargetScale

    @property
    def row_cost(self) -> float:
        return self.preprocessor.row_cost + self.estimator.row_cost

    def encode(self, data: Data, notices: list[Notice]) -> Matrix:
        """Returns the rows as the estimator sees them."""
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
