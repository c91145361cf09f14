"""What is listed about one decision function: its classes, its certificate and its vectors."""

from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from maxmargin.data.matrices import Floats, Indices
from maxmargin.fitted.multiclass import ClassPair
from maxmargin.solvers.certificate import Optimality
from maxmargin.states.shapes import NOT_NEGATIVE, Nullable

KINDS = ("on_margin", "inside_margin", "misclassified", "on_tube", "outside_tube")
COLUMNS = ("coefficients", "alphas", "margins", "slacks", "kinds")
# These describe the stored form of a machine's single numbers.
NUMBERS = {"intercept": float, "squared_norm": Nullable(NOT_NEGATIVE), "epsilon": float | None}


@dataclass(frozen=True, kw_only=True)
class Machine:
    """Each of `COLUMNS` has an entry for each of `rows`, or is None if the method lacks it."""

    intercept: float
    optimality: Optimality
    pair: ClassPair | None = None  # of a classifier's machine
    squared_norm: float | None = None  # of w, where the margin's width is 2/‖w‖
    epsilon: float | None = None  # half the height of a regressor's tube
    rows: Indices = field(default_factory=lambda: np.arange(0))  # of its vectors, ascending
    coefficients: Floats | None = None  # signed factors in the decision function, as α·y
    alphas: Floats | None = None
    margins: Floats | None = None  # y·f(x)
    slacks: Floats | None = None
    kinds: NDArray[np.int8] | None = None  # places in KINDS

    @property
    def norm(self) -> float | None:
        return float(self.squared_norm**0.5) if self.squared_norm else None

    @property
    def margin_width(self) -> float | None:
        return 2 / self.norm if self.norm else None

    def columns(self) -> dict[str, Any]:
        """Returns those of `COLUMNS` that are not None."""
        return {name: values for name in COLUMNS if (values := getattr(self, name)) is not None}

    def among(self, rows: Indices) -> Self:
        """Returns the machine with only the vectors in the ascending `rows`, numbered as they are
        there."""
        if len(rows) == rows[-1] + 1 > self.rows.max(initial=0):
            return self
        places, kept = self._find(rows)
        columns = {name: column[kept] for name, column in self.columns().items()}
        return replace(self, rows=places, **columns)

    def coefficients_at(self, rows: Indices) -> Floats:
        """Returns a coefficient for each of the ascending `rows`: 0 for one that is no vector."""
        coefficients = np.zeros(len(rows))
        if self.coefficients is not None:
            places, kept = self._find(rows)
            coefficients[places] = self.coefficients[kept]
        return coefficients

    def _find(self, rows: Indices) -> tuple[Indices, NDArray[np.bool_]]:
        """Returns the places in `rows` of its vectors that are there, and which those are."""
        places = rows.searchsorted(self.rows)
        kept = rows.take(places, mode="clip") == self.rows
        return places[kept], kept
