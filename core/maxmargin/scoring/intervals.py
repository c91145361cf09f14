"""Conformal prediction intervals, from a regressor's errors on held-out rows.

Each error is divided by the usual error at its prediction. An interval is that usual error, times
the quantile of those ratios that a new row stays under with the asked probability.

Beyond the training data no error was measured. There the usual error is the largest known, plus
what the target would change by if it went on as a parabola across its whole spread.
"""

import math
from dataclasses import dataclass, replace
from typing import Annotated, Self

import numpy as np

from maxmargin.data.checks import invalid_parameter, is_finite_number
from maxmargin.data.matrices import Floats
from maxmargin.errors import InvalidInputError
from maxmargin.states.shapes import NOT_NEGATIVE, POSITIVE, Items, Since, Stored, Where

MAX_BINS, MIN_ROWS_IN_BIN = 10, 50
USUAL = 0.8  # the quantile of a bin's errors that stands for them
LEAST_USUAL = 0.01  # of the largest, so that a bin without errors cannot divide by 0
USUAL_IN_STDS = 1.28  # that quantile, for normal errors
MAX_RATIOS = 500
SPREAD_IN_STDS = 4  # the range itself would give away the greatest target


@dataclass(frozen=True)
class Residuals(Stored):
    # The usual error is known at each of these ascending predictions.
    predictions: Annotated[list[float], Where(Items(float, "error bins"), len, "one or more")]
    usual: Annotated[list[float], Items(POSITIVE, "error bins")]
    # The ratios ascend, and are evenly spaced among those of all rows.
    ratios: Annotated[list[float], Where([float], len, "one or more")]
    n_rows: Annotated[int, Where(int, lambda count: count > 0, "above 0")]
    spread: Annotated[float, NOT_NEGATIVE, Since(3)] = 0.0  # of the targets

    @classmethod
    def fit(cls, truth: Floats, predicted: Floats) -> Self:
        errors, order = np.abs(predicted - truth), np.argsort(predicted, kind="stable")
        bins = np.array_split(order, np.clip(len(order) // MIN_ROWS_IN_BIN, 1, MAX_BINS))
        centres, tied = np.unique(
            [np.median(predicted[rows]) for rows in bins], return_inverse=True
        )
        sums = np.bincount(tied, [np.quantile(errors[rows], USUAL) for rows in bins])
        usual: Floats = sums / np.bincount(tied)
        usual = np.maximum(usual, LEAST_USUAL * usual.max() or 1)
        if len(centres) > 1 and (top := predicted.max()) > centres[-1]:  # errors go on growing
            slope = max(0, (usual[-1] - usual[0]) / (centres[-1] - centres[0]))
            usual = np.append(usual, usual[-1] + slope * (top - centres[-1]))
            centres = np.append(centres, top)
        ratios = np.sort(errors / np.interp(predicted, centres, usual))
        count = min(len(ratios), MAX_RATIOS)
        kept = ratios[-(-np.arange(1, count + 1) * len(ratios) // count) - 1]
        spread = SPREAD_IN_STDS * float(truth.std())
        return cls(centres.tolist(), usual.tolist(), kept.tolist(), len(ratios), spread)

    def widened(self, rmse: float) -> Self:
        """Returns the residuals of a copy that strays from the model by this much."""
        return replace(self, usual=np.hypot(self.usual, USUAL_IN_STDS * rmse).tolist())

    def intervals(self, predicted: Floats, level: float, distances: Floats | float = 0.0) -> Floats:
        """Returns a low and a high end for each prediction, whose row is this many spans beyond
        the training range."""
        if not (is_finite_number(level) and 0 < level < 1):
            raise invalid_parameter("interval", "between 0 and 1, such as 0.9", level)
        if (rank := math.ceil((self.n_rows + 1) * level - 1e-9)) > self.n_rows:
            most = math.floor(1e6 * self.n_rows / (self.n_rows + 1)) / 1e6
            raise InvalidInputError(
                f"The model was validated on {self.n_rows:,} rows, which vouch for an interval of "
                f"at most {most:g}. Ask for less, or validate on more rows.",
                code="too_few_rows",
            )
        ratio = self.ratios[-(-max(1, rank) * len(self.ratios) // self.n_rows) - 1]
        reach = ratio * np.interp(predicted, self.predictions, self.usual)
        if np.any(distances):
            largest, top = max(self.usual), self.predictions[-1]
            spread = max(self.spread, top - self.predictions[0], largest)
            # An answer that has itself run away, as an exponential does, is as doubtful.
            change = spread * distances * (2 + distances)
            change = np.maximum(change, np.minimum(distances, 1) * np.abs(predicted - top))
            reach = np.where(distances, ratio * largest + max(ratio, level) * change, reach)
        return np.column_stack([predicted - reach, predicted + reach])
