"""Stochastic steps over rows that may come in batches, with a state that can be stored."""

from dataclasses import dataclass
from typing import Annotated

import numpy as np
from scipy import sparse

from maxmargin.data.matrices import Floats, Indices, Matrix, to_dense
from maxmargin.linalg.centred import sample_mean
from maxmargin.solvers.context import SolverContext
from maxmargin.solvers.linear.design import Design
from maxmargin.solvers.linear.iterates import Iterates
from maxmargin.solvers.linear.losses import Loss
from maxmargin.solvers.linear.primal_steps import PrimalSteps
from maxmargin.solvers.linear.result import uncentred
from maxmargin.states.arrays import Array, MatrixOf
from maxmargin.states.shapes import NOT_NEGATIVE, POSITIVE, Converted, Where


def _compact(values: Floats) -> Matrix:
    """Makes it sparse if it is mostly zeros, as are the weights for a pair of classes of text."""
    return sparse.csr_array(values) if np.count_nonzero(values) < values.size / 2 else values


WEIGHTS = Converted(MatrixOf("outputs", "inputs"), _compact, to_dense)
CENTRE = Converted(MatrixOf(1, "inputs"), lambda it: _compact(it[None]), lambda it: to_dense(it)[0])


@dataclass(frozen=True)
class Checkpoint:
    """A run as if it had made one pass over all its rows, so that new rows get their fair say."""

    weights: Annotated[Floats, WEIGHTS]  # of the last iterate
    intercepts: Annotated[Floats, Array("real", "outputs")]
    mean_weights: Annotated[Floats, WEIGHTS]
    mean_intercepts: Annotated[Floats, Array("real", "outputs")]
    centre: Annotated[Floats, CENTRE]
    mean_norm: Annotated[float, NOT_NEGATIVE]
    total_cost: Annotated[float, POSITIVE]
    visits: Annotated[int, Where(int, lambda visits: 0 < visits < 2**53, "above 0")]
    violations: Annotated[float, NOT_NEGATIVE]

    def design(self, x: Matrix, rows: Indices) -> Design:
        """The design of further rows, about the centre of old and new together."""
        share = len(rows) / (self.visits + len(rows))
        return Design(x, rows, self.centre + share * (sample_mean(x, rows) - self.centre))


class OnlineRun:
    """The steps and iterates for a batch of rows. The totals also cover `earlier`'s rows."""

    def __init__(
        self,
        loss: Loss,
        design: Design,
        context: SolverContext,
        earlier: Checkpoint | None,
        seed: int,
        batch_size: int = 1,
        *,
        favours_recent: bool,
    ) -> None:
        # A heavy row is visited often, rather than with long steps.
        counts = np.maximum(1, np.rint(loss.costs / loss.costs.mean())).astype(np.intp)
        order = np.repeat(np.arange(len(design)), counts)
        self._design = design
        self.pass_length = self.visits = len(order)
        self.total_cost = float(loss.costs.sum())
        self.mean_norm = float(design.norms[order].mean())
        self.iterates = Iterates.zeros(design, loss.n_outputs)
        if earlier is not None:
            self.visits += earlier.visits
            self.total_cost += earlier.total_cost
            self.mean_norm += (earlier.mean_norm - self.mean_norm) * earlier.visits / self.visits
            self.iterates = self._resume(earlier, favours_recent)
        row_weights = loss.costs / counts * (self.visits / self.total_cost)
        state = context.random_state(seed, self.visits)
        self.steps = PrimalSteps(design, loss, row_weights, order, batch_size, state)

    def _resume(self, earlier: Checkpoint, favours_recent: bool) -> Iterates:
        design, t = self._design, float(earlier.visits)
        mass = t * (t + 1) * (2 * t + 1) / 6 if favours_recent else t
        return Iterates(
            design.vectors(earlier.weights),
            earlier.intercepts + (earlier.weights * design.centre).sum(axis=1),
            design.vectors(-mass * earlier.mean_weights),
            mass * (earlier.mean_intercepts + (earlier.mean_weights * design.centre).sum(axis=1)),
            mass,
            t,
            earlier.violations,
        )

    def checkpoint(self, solution: tuple[Floats, Floats] | None = None) -> Checkpoint:
        """`solution` is weights and intercepts to go on from, instead of the iterates."""
        design, iterates = self._design, self.iterates
        return Checkpoint(
            *(solution or uncentred(design, iterates.vectors, iterates.biases)),
            *(solution or uncentred(design, *iterates.average())),
            centre=design.centre,
            mean_norm=self.mean_norm,
            total_cost=self.total_cost,
            visits=self.visits,
            violations=iterates.violations * self.visits / max(1, iterates.visits),
        )
