"""How far a regressor's rows are beyond its training data, where nothing vouches for its answers.

Whoever may predict can find where intervals widen and warnings start. So both follow from a
rounded range, which does not give away the least and the greatest training value.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from maxmargin.data.matrices import Floats, Indices, Matrix, is_sparse
from maxmargin.preprocessing.profile import MAX_FLOAT, SPANS, Profile
from maxmargin.runtime.chunks import row_chunks

MIN_STEPS = 8  # of the grid in a column's span, which has fewer than twice as many
WARNING_DISTANCE = 0.2  # in spans
MAX_DISTANCE = 1e50  # so that its square times a target is finite


@dataclass(frozen=True)
class RegressorProfile(Profile):
    """It warns sooner, since a class may hold far from the data, but a number seldom does."""

    scaled_columns: Indices

    @cached_property
    def _extent(self) -> Floats:
        """Returns the low ends, high ends and spans of the ranges, moved outwards to a grid."""
        with np.errstate(over="ignore"):
            # The limits know which columns share a unit, and which have no known range.
            spans = np.abs(self.limits / SPANS - self.ranges / SPANS).min(axis=0)
            steps = np.ldexp(1.0, np.frexp(spans / MIN_STEPS)[1] - 1)
            # A step of 1 would tell the extremes of a count.
            known = np.vstack([self.ranges, self.edges[self.scaled_columns].T])
            grid = np.where((known % 1).any(axis=0), steps, np.maximum(steps, 2))
            low, high = (
                np.floor(self.ranges[0] / grid) * grid,
                np.ceil(self.ranges[1] / grid) * grid,
            )
            extent = np.array([low, high, np.maximum(high - low, MIN_STEPS * steps)])
        extent[:2] = np.where(np.abs(self.limits) == MAX_FLOAT, self.limits, extent[:2])
        return np.asarray(extent.clip(-MAX_FLOAT, MAX_FLOAT))

    @cached_property
    def rounded_limits(self) -> Floats:
        with np.errstate(over="ignore"):
            limits = self._extent[:2] + WARNING_DISTANCE * self._extent[2] * [[-1], [1]]
        return np.asarray(limits.clip(-MAX_FLOAT, MAX_FLOAT))

    def distances(self, numbers: Matrix) -> Floats:
        """Returns, for each row, by how many spans its furthest value is beyond the range."""
        distances = np.zeros(n_rows := numbers.shape[0])
        if is_sparse(numbers):
            rows = np.repeat(np.arange(n_rows), np.diff(numbers.indptr))
            np.fmax.at(distances, rows, _beyond(numbers.data, self._extent[:, numbers.indices]))
        else:
            for part in row_chunks(n_rows, cells=numbers.shape[1]):
                beyond = _beyond(numbers[part], self._extent)
                distances[part] = np.fmax.reduce(beyond, axis=1, initial=0)
        # The data ends about half a step before the rounded range does.
        distances[distances > 0] += 0.5 / MIN_STEPS
        return distances.clip(max=MAX_DISTANCE)


def _beyond(values: Floats, extent: Floats) -> Floats:
    low, high, spans = extent
    with np.errstate(over="ignore"):
        return np.asarray(np.maximum(low - values, values - high) / spans)
