"""Whether a fit keeps to its memory budget, and gives the same answer within it."""

from dataclasses import dataclass
from functools import partial
from typing import Any

from benchmarks.data import Folders
from benchmarks.kernel_models import Machines, examine, machines_of
from benchmarks.kernel_work import OBJECTIVE_SLACK, Fit
from benchmarks.race import US
from benchmarks.timing import MEMORY_MB, Clock, finish

SPARE_MB = 300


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
