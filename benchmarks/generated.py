"""Large generated problems, for machines that have no data sets at hand."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from maxmargin import SVC
from maxmargin.estimators.kernel_machine import SupportVectorMachine

N_QUERIES = 10_000


class Problem(NamedTuple):
    estimator: Callable[..., SupportVectorMachine[Any]]
    settings: dict[str, Any]
    x: Any
    y: Any
    queries: Any


def _held_out(estimator: Any, settings: dict[str, Any], x: Any, y: Any) -> Problem:
    return Problem(estimator, settings, x[N_QUERIES:], y[N_QUERIES:], x[:N_QUERIES])


def _wavy(n_rows: int) -> tuple[Any, Any]:
    """Eight columns, and a noisy target that bends in all of them."""
    random = np.random.default_rng(0)
    x = random.normal(size=(n_rows + N_QUERIES, 8))
    target = np.sin(x @ random.normal(size=(8, 4)) / 2).sum(axis=1)
    return x, target / target.std() + 0.65 * random.normal(size=len(x))


def overlapping(n_rows: int) -> Problem:
    """Two classes that no model tells apart in a fifth of the rows."""
    x, target = _wavy(n_rows)
    return _held_out(SVC, {"C": 10, "gamma": 0.125}, x, target > 0)


def ten_classes(n_rows: int, n_features: int = 3072) -> Problem:
    """Like small photographs: a few strong directions, and most rows become support vectors."""
    random, n_factors = np.random.default_rng(0), 64
    y = random.integers(10, size=n_rows + N_QUERIES)
    factors = random.normal(size=(len(y), n_factors)) + random.normal(size=(10, n_factors))[y] / 4
    loadings = (
        random.normal(size=(n_factors, n_features)) / np.arange(1, n_factors + 1)[:, None] ** 0.5
    )
    x = random.standard_normal((len(y), n_features), np.float32)
    x += factors.astype(np.float32) @ loadings.astype(np.float32)
    return _held_out(SVC, {"C": 3}, x, y)
