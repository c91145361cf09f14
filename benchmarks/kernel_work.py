"""The work done with kernel machines: a fit, a batch of predictions, and a grid search."""

from dataclasses import dataclass, replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from benchmarks.data import Array, Data, Folders, load, with_two_classes
from benchmarks.kernel_models import (
    PEERS,
    SPARSE_PEERS,
    Machines,
    Setting,
    as_given_to,
    examine,
    machines_of,
)
from benchmarks.race import US, Verdict, Work
from benchmarks.timing import THREADS, Clock

OBJECTIVE_SLACK = 1e-4
FAR_SHORT = 0.01
SCORE_SLACK = 0.001 + 1e-9
N_FOLDS = 5


@dataclass(frozen=True)
class KernelWork(Work):
    data: str
    setting: Setting
    n_rows: int | None = None
    is_sparse: bool = False  # we then take it as CSR, and the peers try both forms
    odd_or_even: bool = False  # two classes, made of the labels
    jitter: float = 0  # noise, which takes pixels off their levels

    @property
    def peers(self) -> list[str]:
        return PEERS + SPARSE_PEERS * self.is_sparse

    def load(self, folders: Folders) -> Data:
        data = load(folders, self.data, self.n_rows)
        if self.odd_or_even:
            data = with_two_classes(data)
        if self.jitter:
            noise = np.random.default_rng(0).standard_normal(data.x.shape, np.float32)
            data = data._replace(x=data.x + self.jitter * noise)
        return data

    def given_to(self, side: str, x: Array) -> Any:
        return sparse.csr_array(x) if side == US and self.is_sparse else as_given_to(side, x)


@dataclass(frozen=True)
class Fit(KernelWork):
    weighted: bool = False

    def perform(self, side: str, folders: Folders, clock: Clock) -> Machines:
        x, y, _, _ = self.load(folders)
        x, estimator = self.given_to(side, x), self.setting.estimator(side)
        weights = np.random.default_rng(0).uniform(0.5, 2, len(y)).astype(x.dtype)
        with clock.timed():
            estimator.fit(x, y, **({"sample_weight": weights} if self.weighted else {}))
        return machines_of(side, estimator, len(y))

    def fell_short(self, folders: Folders, ours: Machines, theirs: Machines) -> bool:
        mine, other = examine(self.setting, self.load(folders), [ours, theirs])
        return mine.dual - other.dual > FAR_SHORT * abs(mine.dual)

    def judge(self, folders: Folders, ours: Machines, theirs: Machines) -> Verdict:
        data = self.load(folders)
        mine, other = examine(self.setting, data, [ours, theirs])
        lead = (mine.dual - other.dual) / abs(other.dual)
        return Verdict(
            lead >= -OBJECTIVE_SLACK and abs(mine.score - other.score) <= SCORE_SLACK,
            f"dual {lead:+.0e}; {mine.score:.2%} and {other.score:.2%}",
            None if self.is_sparse else self._needed_values(data.y, ours) * data.x.shape[1],
        )

    def _needed_values(self, y: Array, machines: Machines) -> float:
        """The distinct values between a support vector and the rows of its machines."""
        is_whole = self.setting.against_rest or self.setting.epsilon is not None
        groups = np.zeros(len(y), int) if is_whole else np.unique(y, return_inverse=True)[1]
        sizes, matrix = np.bincount(groups), machines.coefficients
        needs = np.zeros((len(y), len(sizes)), bool)  # a row's values against a whole group
        for rows in np.split(matrix.indices, matrix.indptr[1:-1]):
            needs[np.ix_(rows, np.unique(groups[rows]))] = True
        counts = np.array([needs[groups == group].sum(axis=0) for group in range(len(sizes))])
        return float((counts * sizes).sum() - (counts * counts.T).sum() / 2)


@dataclass(frozen=True)
class Predict(KernelWork):
    def perform(self, side: str, folders: Folders, clock: Clock) -> tuple[float, float]:
        x, y, test_x, test_y = self.load(folders)
        estimator = self.setting.estimator(side).fit(self.given_to(side, x), y)
        queries = self.given_to(side, test_x)
        estimator.predict(queries[:1])  # what is done once for a model belongs to loading it
        with clock.timed():
            labels = estimator.predict(queries)
        return float(np.mean(labels == test_y)), float(len(estimator.support_) * test_x.size)

    def judge(self, folders: Folders, ours: Any, theirs: Any) -> Verdict:
        return Verdict(
            ours[0] >= theirs[0] - SCORE_SLACK,
            f"{ours[0]:.2%} and {theirs[0]:.2%}",
            None if self.is_sparse else ours[1],
        )


class Best(NamedTuple):
    accuracy: float
    params: dict[str, float]


@dataclass(frozen=True)
class Grid(KernelWork):
    """Around the setting, in steps of 4 for C and 2 for γ. The best is then fitted on all rows."""

    reach: int = 2  # steps to either side
    peer_on_one_fold: bool = False

    @property
    def peer_multiple(self) -> int:
        return N_FOLDS if self.peer_on_one_fold else 1

    def perform(self, side: str, folders: Folders, clock: Clock) -> Best:
        x, y, _, _ = self.load(folders)
        steps = range(-self.reach, self.reach + 1)
        grid = {
            "C": [self.setting.C * 4.0**step for step in steps],
            "gamma": [self.setting.gamma * 2.0**step for step in steps],
        }
        search = self._our_search if side == US else self._peer_search
        return search(side, self.given_to(side, x), y, grid, clock)

    def _our_search(self, side: str, x: Array, y: Array, grid: Any, clock: Clock) -> Best:
        from maxmargin.data.splits import Folds
        from maxmargin.monitor import Monitor
        from maxmargin.selection.grid import Grid, every_combination
        from maxmargin.training import Training
        from maxmargin.validation.examples import Examples

        with clock.timed():
            search = Training(
                Examples(x, y, np.ones(len(y)), np.arange(len(y))),
                self.setting.estimator(side),
                scale="none",
                validation=Folds(N_FOLDS),
                strategy=partial(Grid, candidates=every_combination(grid)),
            )
            model = search.run(Monitor()).model
        return Best(model.metrics["validation"]["accuracy"], model.metrics["search"]["best"])

    def _peer_search(self, side: str, x: Array, y: Array, grid: Any, clock: Clock) -> Best:
        from joblib import parallel_config
        from sklearn.model_selection import GridSearchCV

        search = GridSearchCV(
            self.setting.estimator(side),
            grid,
            cv=_our_folds(y)[: N_FOLDS // self.peer_multiple],
            refit=not self.peer_on_one_fold,
            n_jobs=1 if side.startswith("intelex") else THREADS,  # LIBSVM itself uses one core
        )
        with parallel_config("threading"), clock.timed():
            search.fit(x, y)
        return Best(float(search.best_score_), search.best_params_)

    def judge(self, folders: Folders, ours: Best, theirs: Best) -> Verdict:
        accuracy, note = ours.accuracy, ""
        if self.peer_on_one_fold:
            x, y, _, _ = self.load(folders)
            rest, held_out = _our_folds(y)[0]
            best = replace(self.setting, C=theirs.params["C"], gamma=theirs.params["gamma"])
            accuracy = best.estimator(US).fit(x[rest], y[rest]).score(x[held_out], y[held_out])
            note = f" on one fold; the peer's time is {N_FOLDS} × that fold's"
        evidence = f"best {accuracy:.2%} and {theirs.accuracy:.2%}{note}"
        return Verdict(accuracy >= theirs.accuracy - SCORE_SLACK, evidence)


def _our_folds(y: Array) -> list[tuple[Array, Array]]:
    from maxmargin.data.classes import classify_rows
    from maxmargin.data.splits import Folds, shuffled_strata

    held_out = Folds(N_FOLDS).held_out(shuffled_strata(classify_rows(y, None, None), 0))
    return [(np.delete(np.arange(len(y)), rows), rows) for rows in held_out]
