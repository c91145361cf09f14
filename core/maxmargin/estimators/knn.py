"""The k-nearest-neighbours classifier."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Annotated, Any

import numpy as np

from maxmargin.data.classes import ClassTargets
from maxmargin.data.matrices import Floats, Indices, Matrix
from maxmargin.errors import InvalidInputError
from maxmargin.estimators.base import Prediction
from maxmargin.estimators.classifier import Classifier
from maxmargin.estimators.parameters import DECLARED, with_parameters
from maxmargin.fitted.solution import Solution
from maxmargin.formulations.fit import Fit
from maxmargin.runtime.chunks import chunks
from maxmargin.runtime.threads import map_chunks
from maxmargin.solvers.neighbours.search import NeighbourSearch
from maxmargin.states.arrays import Array, MatrixOf
from maxmargin.states.shapes import Where

TIE_BREAK = 1e-9  # of the vote: more than its rounding, and less than any real difference
MIN_SHARED_COST = 2e7  # multiply-adds; less work is done before a second thread has started


@dataclass(frozen=True)
class _Voters:
    x: Annotated[Matrix, MatrixOf("voters", "features")]
    codes: Annotated[Indices, Array("whole", "voters", low=0, below="classes")]
    weights: Annotated[
        Floats, Where(Array("real", "voters", low=1e-300), len, "of one row or more")
    ]
    k: Annotated[int, Where(int, lambda k: 0 < k < 2**31, "above 0")]
    p: Annotated[float, Where(float, lambda p: p >= 1, "1 or more")]

    @cached_property
    def search(self) -> NeighbourSearch:
        return NeighbourSearch(self.x, self.p)

    @cached_property
    def n_needed(self) -> int:
        """Returns how many rows hold k copies, even if they are the lightest."""
        held = np.cumsum(np.sort(self.weights))
        return min(len(held), 1 + int(np.searchsorted(held, self.k)))

    def shares(self, queries: Matrix, n_classes: int) -> Floats:
        """Returns each class's share of the vote. Its nearest voter's rank breaks ties."""
        _, rows = self.search.nearest(queries, self.n_needed)
        votes = np.diff(np.minimum(self.weights[rows].cumsum(axis=1), self.k), axis=1, prepend=0)
        places = (np.arange(len(rows))[:, None], self.codes[rows])
        totals, nearest = np.zeros((len(rows), n_classes)), np.full((len(rows), n_classes), np.inf)
        np.add.at(totals, places, votes)
        np.minimum.at(nearest, places, votes.cumsum(axis=1) - votes)
        shares: Floats = (totals - TIE_BREAK * np.where(totals > 0, nearest, 0)) / self.k
        return shares


@with_parameters
class KNN(Classifier):
    """The k nearest training rows vote. A tie goes to the class with the nearest of them.

    A row's weight counts as that many copies. Of rows at one distance, the earlier is the nearer.
    """

    type_name = "knn"

    k: int = DECLARED
    p: float = DECLARED
    positive_class: Any = DECLARED
    threads: int | None = DECLARED

    _voters: Annotated[_Voters, "voters"] = field(init=False)

    def _check_rows(self, targets: ClassTargets, n_features: int) -> None:
        if (total := targets.row_weights.sum()) < self.k * (1 - 1e-12):
            raise InvalidInputError(
                f"k is {self.k}, but there are only {total:.6g} rows to vote, counting a weight as "
                "that many copies. Lower k, give more rows, or scale the weights up.",
                code="too_few_rows",
            )

    def _fit(self, fit: Fit[ClassTargets]) -> Solution:
        x, targets, monitor = fit.x, fit.targets, fit.monitor
        monitor.begin_fit(1)
        # Copies, since the caller may go on to change its arrays.
        weights = targets.row_weights.copy()
        self._voters = _Voters(x.copy(), targets.codes, weights, int(self.k), float(self.p))
        monitor.raise_if_cancelled()
        monitor.report(0, 1.0, 0, None)
        return Solution.without_machines(x)

    def answer(self, X: Any) -> Prediction:
        x = self._queries(X)
        voters = self._voters
        threads = self._threads if x.shape[0] * self.row_cost > MIN_SHARED_COST else 1
        height = min(voters.search.batch_size(voters.n_needed), max(16, -(-x.shape[0] // threads)))
        parts = map_chunks(
            lambda part: voters.shares(x[part], len(self.classes_)),
            chunks(x.shape[0], height),
            threads,
        )
        scores = np.concatenate(parts)
        return self._decided(Prediction(self.classes_[scores.argmax(axis=1)], scores=scores))

    @property
    def row_cost(self) -> float:
        return self._voters.search.row_cost
