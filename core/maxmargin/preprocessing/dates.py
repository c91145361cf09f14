"""The calendar features of a date column: where in the year, the week and the day a date lies.

Each cycle is a sine and a cosine, so that December is next to January. Like one-hot columns they
are not scaled, and a pair weighs as much in a distance as one standardised column. The trend, the
count of days itself, is imputed and scaled with the numeric columns.
"""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from maxmargin.data.matrices import Floats
from maxmargin.data.tables import DateOrder, Dates


class Cycle(NamedTuple):
    period: float  # all in days
    least_span: float  # over less, the cycle cannot be told from the trend
    coarsest_step: float = np.inf


CYCLES = {
    "year": Cycle(365.2425, least_span=350),
    "week": Cycle(7.0, least_span=14, coarsest_step=27),  # monthly data has no real weekdays
    "day": Cycle(1.0, least_span=2),
}
SAME_PHASE = 0.98  # the length of the mean unit vector, as when every date is a Monday


@dataclass(frozen=True)
class DateEncoder:
    periods: dict[str, float]  # of the cycles that the training dates cover
    order: DateOrder | None  # in which the training file wrote day, month and year

    @classmethod
    def fit(cls, column: Dates) -> Self:
        days = np.unique(column.days[~np.isnan(column.days)])
        periods = {
            name: cycle.period
            for name, cycle in CYCLES.items()
            if len(days) > 2
            and days[-1] - days[0] >= cycle.least_span
            and np.diff(days).min() <= cycle.coarsest_step
            and abs(_turned(days, cycle.period).mean()) < SAME_PHASE
        }
        return cls(periods, column.order)

    @property
    def parts(self) -> list[str]:
        return ["days", *(f"{name}_{wave}" for name in self.periods for wave in ("sin", "cos"))]

    def waves(self, column: Dates) -> list[Floats]:
        """A missing date is 0 in both, equally far from every time of the cycle."""
        turns = (_turned(column.days, period) for period in self.periods.values())
        return [np.nan_to_num(wave) for turn in turns for wave in (turn.imag, turn.real)]


def _turned(days: Floats, period: float) -> NDArray[np.complex128]:
    with np.errstate(invalid="ignore"):
        turned: NDArray[np.complex128] = np.exp(2j * np.pi * (days % period / period))
    return turned
