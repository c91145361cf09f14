"""How much of its time a run of steps has taken, as far as its variables tell.

A run first gathers its support vectors, while the gap hardly moves, and then closes the gap about
geometrically. On the problems measured, the root of the share gathered follows the first part's
time, and that part is about 70% of a run from zero.
"""

import math
from dataclasses import dataclass

from maxmargin.solvers.dual.extremes import Gradients
from maxmargin.solvers.dual.problem import Variables

GATHERING = 0.7
FROM_VARIABLES = 4000  # a smaller run is over before anyone looks


@dataclass
class RunProgress:
    """The run takes its machine from the fraction `start` to `end`."""

    start: float = 0.0
    end: float = 1.0
    is_from_zero: bool = False
    _first_gap: float = 0.0
    _gathered: float = 0.0

    def fraction(self, variables: Variables, gap: float, tol: float) -> float:
        self._first_gap = max(self._first_gap, gap)
        done = 1 - math.log(gap / tol) / math.log(self._first_gap / tol) if gap > tol else 1.0
        if self.is_from_zero and gap > tol:
            is_large = len(variables) >= FROM_VARIABLES
            gathered = math.sqrt(Gradients(variables).support_share()) if is_large else 1
            self._gathered = max(self._gathered, gathered)
            done = GATHERING * self._gathered + (1 - GATHERING) * done
        return self.start + (self.end - self.start) * done
