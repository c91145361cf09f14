"""Drives a strategy that chooses among candidates by their validation scores."""

import math
from abc import ABC, abstractmethod
from collections.abc import Generator
from dataclasses import dataclass
from functools import partial
from typing import Any, ClassVar, NamedTuple, TypeAlias

from maxmargin.errors import InvalidInputError, Notice, advised, quoted
from maxmargin.monitor import Monitor
from maxmargin.scoring.criteria import choose_metric
from maxmargin.selection import budget
from maxmargin.selection.folds import EncodedFolds
from maxmargin.selection.strategy import Choice, RunSweeps, Strategy
from maxmargin.selection.sweep import Sweeper
from maxmargin.selection.trials import Round, Sweep, Trial, ranked
from maxmargin.validation.folds import CrossValidation
from maxmargin.validation.reports import Report

REFIT_SHARE = 0.25  # of a time limit
# Warm starts and shared kernel values make a candidate cost this share of a fit of its own.
WARM_SHARE = 0.3


class Verdict(NamedTuple):
    winner: Trial | None
    is_whole: bool  # whether the time sufficed
    reserve: float  # the seconds that the final fit needs


# It is sent the trials of each round that it yields. Without a verdict, the best score wins.
Rounds: TypeAlias = Generator[Round, list[Trial], Verdict | None]


@dataclass(kw_only=True)
class SearchStrategy(Strategy, ABC):
    metric: str | None = None  # by default the goal's, or accuracy, rmse or micro_f1

    preferred_metrics: tuple[str, ...] = ()
    # With it, `finish` finds `choice.winner["out_of_fold"]`. Such trials stay in one process.
    keeps_predictions: ClassVar[bool] = False

    @abstractmethod
    def rounds(self, monitor: Monitor, limit: float) -> Rounds: ...

    @abstractmethod
    def listing(self, trials: list[Trial], winner: Trial | None) -> list[dict[str, Any]]:
        """Returns the candidates as the model's metrics list them."""

    def prepare(self, validation: CrossValidation) -> None:
        if not validation.count():
            cause = "A search chooses by validation scores, and there are no rows to validate on."
            remedy = (
                "Give folds, a hold-out or a second data set in validation, or leave search out."
            )
            raise InvalidInputError.of(advised("no_validation", cause, remedy))
        estimators = list(map(self.candidate, self.options))
        labels = (validation.second or self.examples).labels
        asked = self.metric or (self.goal.metric if self.goal else None)
        metric = choose_metric(asked, estimators, self.targets, labels, self.preferred_metrics)
        folds = EncodedFolds(validation, self.candidate(self.fallback))
        self.sweeper = self._sweeper(folds, self.goal.score if self.goal and not asked else metric)

    def _sweeper(self, folds: EncodedFolds, metric: str) -> Sweeper:
        return Sweeper(
            folds, self.candidate, metric, budget.FOR_AUTOMATIC, self.goal, self.keeps_predictions
        )

    def describe(self, monitor: Monitor) -> list[Any]:
        """The time limit counts, since the results of a search that it cut short are saved too."""
        return [type(self).__name__, self.sweeper.metric, monitor.time_limit_s]

    def choose(
        self, monitor: Monitor, limit: float, end: float, run_sweeps: RunSweeps | None = None
    ) -> Choice:
        drive = partial(self._drive, monitor, limit, end, run_sweeps or self.sweeper.run_sweeps)
        trials, (winner, is_whole, reserve) = monitor.journal.once(drive)
        monitor.deadline += max(0, reserve - monitor.seconds_left)  # if the search overran
        self.sweeper.folds.release()
        if winner is None and is_whole:
            raise _all_failed(trials, self.sweeper.metric)
        params = winner["params"] if winner else self.fallback
        listing = self.listing(trials, winner)
        return Choice(
            params,
            winner,
            Report.from_state(winner["scores"]) if winner and winner["scores"] else None,
            {"metric": self.sweeper.metric, "best": params, "candidates": listing},
            WARM_SHARE * sum(trial["n_rows"] * trial.get("n_folds", 1) for trial in trials),
            [] if is_whole else [_cut_short(winner)],
        )

    def _drive(
        self, monitor: Monitor, limit: float, end: float, run_sweeps: RunSweeps
    ) -> tuple[list[Trial], Verdict]:
        """Unless the strategy plans by the clock, a round that runs out of time is its last."""
        has_plan = self.time_limit_s is not None
        reserve = 0 if has_plan or math.isinf(limit) else REFIT_SHARE * limit
        rounds, start, trials, verdict = self.rounds(monitor, limit), 0.0, [], None
        try:
            asked = next(rounds)
            while True:
                with monitor.reserving(reserve + asked.reserve):
                    trials += (latest := run_sweeps(asked.sweeps, monitor, start, end * asked.end))
                if not (is_whole := has_plan or _are_whole(asked.sweeps, latest)):
                    break
                start, asked = end * asked.end, rounds.send(latest)
        except StopIteration as stop:
            verdict, is_whole = stop.value, True
        best = next(iter(ranked(trials, self.sweeper.metric)), None)
        return trials, verdict or Verdict(best, is_whole, reserve)


def _are_whole(sweeps: list[Sweep], trials: list[Trial]) -> bool:
    """A sample's trials count as dropped anyway, and the next round finds the time gone."""
    n_asked = sum(len(path) for sweep in sweeps for path in sweep["paths"])
    cut_short = sweeps[0]["most_rows"] is None and any(trial["dropped"] for trial in trials)
    return len(trials) == n_asked and not cut_short


def _all_failed(trials: list[Trial], metric: str) -> InvalidInputError:
    for trial in trials:
        if error := trial["error"]:
            detail = f"Every candidate failed, as did {trial['params']}: {error['detail']}"
            return InvalidInputError(detail, code=error["code"])
    return InvalidInputError(
        f"The metric {quoted(metric)} is undefined on the validation rows. Choose another.",
        code="invalid_metric",
    )


def _cut_short(winner: Trial | None) -> Notice:
    outcome = "The model is the best of the candidates that were scored by then"
    if winner is None:
        outcome = "No candidate had been scored, so the model is untuned"
    elif winner["dropped"]:
        outcome += ", and its validation scores are from fewer rows or folds"
    cause = f"The time limit ended the search early. {outcome}."
    return advised("search_cut_short", cause, "Allow more time for the rest.")
