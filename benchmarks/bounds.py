"""What must hold whatever the peers do: the memory budget, and how the costs grow."""

from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from benchmarks.data import Array, Folders
from benchmarks.kernel_models import Machines, examine, machines_of
from benchmarks.kernel_work import OBJECTIVE_SLACK, Fit
from benchmarks.race import US
from benchmarks.timing import MEMORY_MB, THREADS, Clock, Run, finish

SPARE_MB = 300
SIZES = (20_000, 200_000)
N_FEATURES = 20
GROWTH_SLACK = 1.5  # for the larger size's falling out of the CPU's caches


@dataclass(frozen=True)
class MemoryBudget:
    title: str
    fit: Fit
    memory_mb: float

    @property
    def data(self) -> str:
        return self.fit.data

    def measure(self, folders: Folders, repeats: int | None) -> dict[str, Any]:
        tight, ample = (
            finish(partial(self._perform, folders, budget))
            for budget in (self.memory_mb, MEMORY_MB)
        )
        data = self.fit.load(folders)
        mine, other = examine(self.fit.setting, data, [tight.outcome, ample.outcome])
        allowed, change = (
            2 * data.x.nbytes / 2**20 + self.memory_mb + SPARE_MB,
            mine.dual / other.dual - 1,
        )
        return {
            "title": self.title,
            "holds": tight.peak_mb <= allowed and abs(change) <= OBJECTIVE_SLACK,
            "finding": (
                f"Peak {tight.peak_mb:,.0f} MB of {allowed:,.0f} allowed. {tight.seconds:.1f} s "
                f"against {ample.seconds:.1f} s at {MEMORY_MB:,} MB; dual {change:+.0e}"
            ),
        }

    def _perform(self, folders: Folders, memory_mb: float, clock: Clock) -> Machines:
        x, y, _, _ = self.fit.load(folders)
        estimator = self.fit.setting.estimator(US, memory_mb)
        with clock.timed():
            estimator.fit(x, y)
        return machines_of(US, estimator, len(y))


@dataclass(frozen=True)
class Growth:
    """On generated rows. A prediction's model stays the same, and its batch grows."""

    title: str
    kernel: str
    predicts: bool = False
    data: None = None

    def measure(self, folders: Folders, repeats: int | None) -> dict[str, Any]:
        small, large = (self._median(size, repeats or 3) for size in SIZES)
        allowed, rows = large.outcome / small.outcome, SIZES[1] / SIZES[0]
        growth = large.seconds / small.seconds
        return {
            "title": self.title,
            "holds": growth <= GROWTH_SLACK * allowed and large.peak_mb <= rows * small.peak_mb,
            "finding": (
                f"{small.seconds:.3f} s to {large.seconds:.2f} s: {growth:.1f}× the time for "
                f"{allowed:.0f}× the work. Peak {small.peak_mb:,.0f} MB to {large.peak_mb:,.0f} MB"
            ),
        }

    def _median(self, n_rows: int, repeats: int) -> Run:
        runs = sorted(finish(partial(self._perform, n_rows)) for _ in range(repeats))
        return runs[repeats // 2]

    def _perform(self, n_rows: int, clock: Clock) -> int:
        """Returns the size of the work."""
        from maxmargin import SVC

        svc, (x, y) = SVC(kernel=self.kernel, threads=THREADS), _two_clouds(n_rows)
        if self.predicts:
            svc.fit(*_two_clouds(SIZES[0])).predict(x[:1])
        with clock.timed():
            svc.predict(x) if self.predicts else svc.fit(x, y)
        return n_rows * (1 if self.predicts or self.kernel == "linear" else len(svc.support_))


def _two_clouds(n_rows: int) -> tuple[Array, Array]:
    """They overlap in about one row of twenty."""
    rng = np.random.default_rng(0)
    y = rng.integers(2, size=n_rows)
    return rng.normal(size=(n_rows, N_FEATURES)) + 0.75 * y[:, None], y
