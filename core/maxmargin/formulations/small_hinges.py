"""All of a small classifier's hinge machines in one call, and likewise each fold of them.

One by one, they would spend far longer in Python than in their steps.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Self

import numpy as np

from maxmargin.data.classes import ClassTargets
from maxmargin.data.matrices import Floats, Indices, Matrix
from maxmargin.fitted.machine import Machine
from maxmargin.fitted.multiclass import ClassPair
from maxmargin.fitted.probabilities import HeldOutValues
from maxmargin.formulations.hinge import hinge_dual
from maxmargin.formulations.subproblem_passes import all_sides
from maxmargin.kernels.space import KernelSpace
from maxmargin.monitor import Monitor
from maxmargin.solvers.certificate import certify
from maxmargin.solvers.dual.margins import hinge_primal, support_columns
from maxmargin.solvers.dual.small import End, solve_small

MAX_CELLS = 1e7  # in all machines' kernel matrices; no time limit can end the call


@dataclass(frozen=True)
class SmallHinges:
    x: Matrix
    space: KernelSpace
    pairs: Sequence[ClassPair]
    tol: float
    # These have an entry for each row of each machine, with `edges` between the machines.
    costs: Floats
    rows: Indices
    signs: Floats
    edges: Indices

    @classmethod
    def of(
        cls,
        x: Matrix,
        space: KernelSpace,
        targets: ClassTargets,
        pairs: Sequence[ClassPair],
        costs: Floats,
        tol: float,
    ) -> Self | None:
        """Returns None unless the machines are small enough."""
        if targets.is_multilabel or not targets.counts.all():
            return None
        counts = targets.counts.tolist()
        sizes = [len(costs) if two is None else counts[one] + counts[two] for one, two in pairs]
        if sum(size * size for size in sizes) > MAX_CELLS:
            return None
        rows, signs, edges = all_sides(targets.codes, pairs, sum(sizes))
        return cls(x, space, pairs, tol, costs[rows], rows, signs, edges)

    def machines(self, monitor: Monitor) -> list[Machine] | None:
        """Returns None where they must be fitted one by one after all."""
        monitor.raise_if_cancelled()
        if monitor.seconds_left <= 0 or (solved := self._solve(self.costs)) is None:
            return None
        ends, beta, values = solved
        monitor.journal.next_step()  # as the other way takes one, and later steps go by number
        monitor.begin_fit(len(ends))
        for number, end in enumerate(ends):
            monitor.report(number, 1, end.steps, end.violation)
        margins, machines = self.signs * values, []
        columns = support_columns(self.rows, beta, margins, self.tol)
        among_support = pairwise(np.flatnonzero(beta).searchsorted(self.edges).tolist())
        parts = zip(self.pairs, ends, pairwise(self.edges.tolist()), among_support, strict=True)
        for pair, end, (first, last), (start, stop) in parts:
            squared_norm = dual = primal = None
            if self.space.kernel.conditionally_positive_definite:
                squared_norm, dual = max(0.0, end.quadratic), -end.quadratic / 2 - end.along_linear
                primal = hinge_primal(squared_norm, margins[first:last], self.costs[first:last])
            machine = Machine(
                pair=pair,
                intercept=0.0 - end.level,
                squared_norm=squared_norm,
                **{name: column[start:stop] for name, column in columns.items()},
                optimality=certify("tolerance", end.steps, end.violation, dual, primal),
            )
            machines.append(machine)
        return machines

    def held_out_values(self, folds: list[Indices], row_weights: Floats) -> HeldOutValues | None:
        """A row that costs nothing teaches nothing, but its gradient still gives its value."""
        fold_of, values = np.full(len(row_weights), -1), np.empty(len(self.rows))
        for number, held_out in enumerate(folds):
            fold_of[held_out] = number
        fold_of = fold_of[self.rows]
        for number in range(len(folds)):
            is_held = fold_of == number
            if (solved := self._solve(self.costs * ~is_held)) is None:
                return None
            np.copyto(values, solved[2], where=is_held)
        machines, held = np.arange(len(self.pairs)).repeat(np.diff(self.edges)), fold_of >= 0
        positive, weights = (self.signs[held] + 1) / 2, row_weights[self.rows[held]]
        return HeldOutValues(machines[held], values[held], positive, weights)

    def _solve(self, costs: Floats) -> tuple[list[End], Floats, Floats] | None:
        """Also returns each variable's β and decision value."""
        problem = hinge_dual(self.rows, self.signs, costs)
        variables = problem.at(np.zeros(len(costs)), np.empty(len(costs)))
        if (ends := solve_small(self.space, problem, variables, self.edges, self.tol)) is None:
            return None
        levels = np.array([end.level for end in ends]).repeat(self.edges[1:] - self.edges[:-1])
        return ends, variables.beta, variables.gradient + self.signs - levels
