"""Step sizes for the primal solvers, from the data's scale.

The objective is divided by the total cost, which makes it ½·decay·‖w‖² plus a mean of hinges. After
t visits, of which v found a violated margin, a row moves w with the step

    1 / (annealing · (norm + (n_active − 1)·shared) / learning_rate + decay·t/2)

where annealing = (1 + v/timescale)^power, and n_active rows of a batch have a loss. The step starts
at a size that moves a typical margin by about the learning rate, and ends as the 2/(λt) of a
strongly convex problem: the steps' sum diverges, and that of their squares does not.
"""

from typing import NamedTuple

import numpy as np

from maxmargin.runtime.pool import ThreadPool
from maxmargin.solvers.linear.design import Design
from maxmargin.solvers.linear.result import squared_norm

POWER_ITERATIONS = 4


class Rates(NamedTuple):
    """The defaults make constant steps and a plain average."""

    norm: float  # a row's mean squared length
    learning_rate: float = 1.0
    bias_step: float = 1.0
    shared: float = 0.0  # how much one row of a batch can move the margin of another
    decay: float = 0.0
    timescale: float = 1.0  # in violations
    min_batches: float = 0.0  # the shortest timescale, in units of n_active
    power: float = 0.0
    favours_recent: bool = False  # whether the average weighs an iterate by t²


def descent_rates(
    design: Design,
    pool: ThreadPool,
    batch_size: int,
    learning_rate: float,
    mean_norm: float,
    total_cost: float,
) -> Rates:
    return Rates(
        norm=mean_norm or 1.0,
        learning_rate=2 * learning_rate,  # the width of the margin
        bias_step=0.1,
        shared=_largest_variance(design, pool) if batch_size > 1 else 0.0,
        decay=1 / total_cost,
        timescale=300,
        min_batches=30,
        power=0.6,
        favours_recent=True,
    )


def _largest_variance(design: Design, pool: ThreadPool) -> float:
    """The rows' largest variance along any direction, by power iteration."""
    factors = np.random.default_rng(0).normal(size=(len(design), 1))
    variance = 0.0
    for _ in range(POWER_ITERATIONS):
        direction = design.zeros(1)
        design.add_rows(factors, direction, pool)
        if not (length := squared_norm(design, direction) ** 0.5):
            break
        factors = design.products(direction / length, pool)
        variance = float(np.square(factors).mean())
    return variance
