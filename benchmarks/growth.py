"""How time and memory grow with the rows, on generated data."""

import io
from abc import ABC, abstractmethod
from dataclasses import dataclass
from functools import partial
from typing import Any, ClassVar, NamedTuple

import numpy as np

from benchmarks import server
from benchmarks.data import Array, Folders
from benchmarks.load.processes import sampled
from benchmarks.timing import THREADS, Clock, finish, peak_mb

SIZES = (20_000, 200_000)
WARM_UP_ROWS = 200
N_FEATURES = 20
SLACK = 1.5  # for the larger size's falling out of the CPU's caches


class Cost(NamedTuple):
    seconds: float
    peak_mb: float
    work: int


@dataclass(frozen=True)
class Growth(ABC):
    title: str
    data: ClassVar[None] = None

    def measure(self, folders: Folders, repeats: int | None) -> dict[str, Any]:
        """Memory is counted from what a few rows take, so that a fixed part hides no growth."""
        least, small, large = (self._median(size, repeats or 3) for size in (WARM_UP_ROWS, *SIZES))
        work, rows = large.work / small.work, SIZES[1] / SIZES[0]
        time = large.seconds / small.seconds
        small_mb, large_mb = (own.peak_mb - least.peak_mb for own in (small, large))
        return {
            "title": self.title,
            "holds": time <= SLACK * work and large_mb <= SLACK * rows * small_mb,
            "finding": (
                f"{small.seconds:.3f} s to {large.seconds:.2f} s: {time:.1f}× the time for "
                f"{work:.0f}× the work. Memory {small_mb:,.0f} MB to {large_mb:,.0f} MB"
            ),
        }

    def _median(self, n_rows: int, repeats: int) -> Cost:
        runs = [finish(partial(self._perform, n_rows)) for _ in range(repeats)]
        return sorted(Cost(run.seconds, *run.outcome) for run in runs)[repeats // 2]

    @abstractmethod
    def _perform(self, n_rows: int, clock: Clock) -> tuple[float, int]:
        """Returns the peak memory, and the size of the work."""


@dataclass(frozen=True)
class FitGrowth(Growth):
    kernel: str

    def _perform(self, n_rows: int, clock: Clock) -> tuple[float, int]:
        from maxmargin import SVC

        svc, (x, y) = SVC(kernel=self.kernel, threads=THREADS), _two_clouds(n_rows)
        with clock.timed():
            svc.fit(x, y)
        return peak_mb(), n_rows * (1 if self.kernel == "linear" else len(svc.support_))


class PredictionGrowth(Growth):
    """The model stays the same, and its batch grows."""

    def _perform(self, n_rows: int, clock: Clock) -> tuple[float, int]:
        svc = finish(self._fit).outcome  # elsewhere, or its peak would hide this one
        x, _ = _two_clouds(n_rows)
        svc.predict(x[:1])
        with clock.timed():
            svc.predict(x)
        return peak_mb(), n_rows

    def _fit(self, clock: Clock) -> Any:
        from maxmargin import SVC

        with clock.timed():
            return SVC(threads=THREADS).fit(*_two_clouds(SIZES[0]))


class UploadGrowth(Growth):
    """Through HTTP. The memory is that of the API and its children together."""

    def _perform(self, n_rows: int, clock: Clock) -> tuple[float, int]:
        with server.maxmargin("--workers", "0") as client:
            client.post("/v1/datasets", content=_as_csv(WARM_UP_ROWS)).raise_for_status()
            table = _as_csv(n_rows)
            with sampled() as peaks, clock.timed():
                answer = client.post("/v1/datasets", content=table).raise_for_status()
        return peaks.together, answer.json()["n_rows"]


def _two_clouds(n_rows: int) -> tuple[Array, Array]:
    """They overlap in about one row of twenty."""
    rng = np.random.default_rng(0)
    y = rng.integers(2, size=n_rows)
    return rng.normal(size=(n_rows, N_FEATURES)) + 0.75 * y[:, None], y


def _as_csv(n_rows: int) -> bytes:
    file = io.BytesIO()
    np.savetxt(file, np.column_stack(_two_clouds(n_rows)), "%.6g", ",")
    return file.getvalue()
