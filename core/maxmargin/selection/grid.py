"""The search over candidates that the user has listed."""

import itertools
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from maxmargin.data.checks import invalid_parameter
from maxmargin.data.label_sets import has_label_sets
from maxmargin.data.targets import as_labels
from maxmargin.errors import InvalidInputError, listed
from maxmargin.estimators.base import Estimator
from maxmargin.estimators.parameters import plain
from maxmargin.monitor import Monitor
from maxmargin.selection import budget
from maxmargin.selection.folds import EncodedFolds
from maxmargin.selection.search import Rounds, SearchStrategy
from maxmargin.selection.sweep import Sweeper
from maxmargin.selection.trials import Params, Round, Trial, as_sweeps, key_of, listed_trial

MAX_CHECKED_ROWS = 100
# A candidate with one of these faults is wrong in itself, rather than unsuited to the rows.
MISTAKES = ("invalid_parameter", "unknown_label")


def every_combination(grid: Mapping[str, Sequence[Any]]) -> list[Params]:
    return [dict(zip(grid, values, strict=True)) for values in itertools.product(*grid.values())]


@dataclass(kw_only=True)
class Grid(SearchStrategy):
    candidates: list[Params]
    build: Callable[[Params], Estimator[Any]] | None = None  # by default, from `estimator`

    @cached_property
    def options(self) -> list[Params]:
        listing = [plain(params) for params in self.candidates]
        if not listing or not all(isinstance(params, dict) for params in listing):
            expected = 'one or more sets of parameters, as in [{"C": 1}]'
            raise invalid_parameter("candidates", expected, listing)
        distinct = list({key_of(params): params for params in listing}.values())
        self._check(list(map(self.candidate, distinct)))
        return distinct

    def rounds(self, monitor: Monitor, limit: float) -> Rounds:
        # A larger γ takes longer, and workers finish together if the long sweeps start first.
        yield Round(as_sweeps(sorted(self.options, key=lambda params: -_gamma(params))), 1.0)
        return None

    def listing(self, trials: list[Trial], winner: Trial | None) -> list[dict[str, Any]]:
        by_key = {key_of(trial["params"]): trial for trial in trials}
        return [listed_trial(by_key[key]) for key in map(key_of, self.options) if key in by_key]

    def _sweeper(self, folds: EncodedFolds, metric: str) -> Sweeper:
        return replace(super()._sweeper(folds, metric), budget=budget.FOR_A_GRID)

    def _build(self, params: Params) -> Estimator[Any]:
        return self.build(params) if self.build else super()._build(params)

    def _check(self, estimators: list[Estimator[Any]]) -> None:
        labels, n_rows = self.examples.labels, len(self.examples.rows)
        if len(tasks := {estimator.task for estimator in estimators}) != 1:
            raise InvalidInputError(
                f"The candidates must share a task, but are for {listed(sorted(tasks))}.",
                code="invalid_parameter",
            )
        rows = np.arange(min(2, n_rows))
        if has_label_sets(labels):
            rows = np.arange(min(MAX_CHECKED_ROWS, n_rows))
        elif tasks == {"classification"}:  # a row of each class keeps a large grid quick
            rows = np.unique(as_labels(labels, n_rows), return_index=True)[1]
        shape, labels = (len(rows), self.examples.data.shape[1]), self.examples.labels_at(rows)
        for estimator in estimators:
            try:
                estimator.check(shape, labels)
            except InvalidInputError as error:
                if error.code in MISTAKES:
                    raise


def _gamma(params: Params) -> float:
    return gamma if isinstance(gamma := params.get("gamma"), int | float) else 0
