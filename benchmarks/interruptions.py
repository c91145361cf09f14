"""How soon a training heeds a time limit or a cancel, what checkpoints cost, and what a crash does.

python -m benchmarks.interruptions limits|checkpoints [CASE ...]
"""

import sys
import tempfile
import threading
import time
from contextlib import suppress
from pathlib import Path
from typing import Any
from unittest import mock

import numpy as np

from maxmargin import (
    KNN,
    RVC,
    SVC,
    SVR,
    LeastSquares,
    Monitor,
    NuSVC,
    NuSVR,
    OneClassSVM,
    Perceptron,
    journal,
)
from maxmargin.data.splits import Folds
from maxmargin.errors import CancelledError
from maxmargin.selection.automatic import Automatic
from maxmargin.training.training import Training
from maxmargin.validation.examples import Examples

LIMIT_S = 1.0
# The estimator, its classes (0 for regression), rows and features.
CASES: dict[str, tuple[Any, int, int, int]] = {
    "svc": (SVC(C=10), 2, 200_000, 8),
    "svc-wide": (SVC(), 10, 40_000, 400),
    "svc-narrow": (SVC(gamma=50), 2, 100_000, 8),
    "probability": (SVC(probability=True), 3, 60_000, 8),
    "platt": (SVC(solver="platt"), 2, 100_000, 8),
    "svr": (SVR(), 0, 100_000, 8),
    "nu_svc": (NuSVC(), 2, 100_000, 20),
    "nu_svc-wide": (NuSVC(), 10, 40_000, 400),
    "nu_svr": (NuSVR(), 0, 100_000, 8),
    "one_class": (OneClassSVM(), 2, 200_000, 8),
    "linear": (SVC(kernel="linear", multiclass="weston_watkins"), 10, 100_000, 200),
    "sgd": (SVC(kernel="linear", solver="sgd", tol=1e-9, max_iter=400), 2, 200_000, 100),
    "components": (SVC(n_components=3000), 2, 50_000, 20),
    "indefinite": (SVC(kernel="sigmoid", n_components=3000), 2, 20_000, 20),
    "perceptron": (Perceptron(), 10, 200_000, 100),
    "least_squares": (LeastSquares(), 10, 10_000, 3000),
    "rvc": (RVC(), 2, 10_000, 8),
    "knn": (KNN(), 2, 200_000, 20),
    "knn-p3": (KNN(p=3), 2, 100_000, 20),
    "search-svc": (SVC(), 2, 200_000, 8),
    "search-nu_svc": (NuSVC(), 2, 100_000, 20),
    "search-knn": (KNN(), 2, 200_000, 20),
}


def training(case: str, validation: Any) -> Training:
    estimator, n_classes, n_rows, n_features = CASES[case]
    rng = np.random.default_rng(0)
    x = rng.standard_normal((n_rows, n_features), np.float32)
    y = np.sin(2 * x[:, 0]) + x[:, 1] * x[:, 2] + x[:, 3] + 0.5 * rng.normal(size=n_rows)
    if n_classes:
        y = np.digitize(y, np.quantile(y, np.arange(1, n_classes) / n_classes))
    labels = None if estimator.task == "novelty" else y
    examples = Examples(x, labels, np.ones(n_rows), np.arange(n_rows))
    if case.startswith("search"):
        return Training(examples, estimator, validation=Folds(3), strategy=Automatic)
    return Training(examples, estimator, validation=validation)


def limits(case: str) -> str:
    work, started = training(case, Folds(3)), time.monotonic()
    work.run(Monitor(LIMIT_S))
    limited, monitor = time.monotonic() - started, Monitor()
    timer, started = threading.Timer(LIMIT_S, monitor.cancel), time.monotonic()
    timer.start()
    with suppress(CancelledError):
        work.run(monitor)
    waited = time.monotonic() - started - LIMIT_S
    return f"a limit of {LIMIT_S:g} s took {limited:.2f} s; a cancel took {waited:.2f} s"


class Store:
    """A file, and when it was written."""

    def __init__(self, path: Path) -> None:
        self.path, self.times, self.largest = path, [time.monotonic()], 0

    def load(self) -> bytes | None:
        return self.path.read_bytes() if self.path.exists() else None

    def save(self, state: bytes) -> None:
        self.largest = max(self.largest, self.path.write_bytes(state))
        self.times.append(time.monotonic())


def checkpoints(case: str) -> str:
    """Times the journal's share of an unbroken run, and then a run from its last checkpoint."""
    work, spent, record = (
        training(case, "none" if case != "knn" else Folds(3)),
        [0.0],
        journal.Journal.record,
    )

    def timed(*given: Any, **named: Any) -> None:
        began = time.monotonic()
        record(*given, **named)
        spent[0] += time.monotonic() - began

    with tempfile.TemporaryDirectory() as folder:
        store = Store(Path(folder, "checkpoint"))
        with mock.patch.object(journal.Journal, "record", timed):
            work.run(Monitor(checkpoints=store))
        times = np.array([*store.times, time.monotonic()])
        work.run(Monitor(checkpoints=Store(store.path)))
    whole, gaps = times[-1] - times[0], np.diff(times)
    catching_up = time.monotonic() - times[-1] - gaps[-1]
    return (
        f"{whole:.1f} s, {spent[0] / whole:.2%} of it on {len(gaps) - 1} saves of up to "
        f"{store.largest / 1e6:.1f} MB, at most {gaps.max():.1f} s apart; "
        f"resuming added {catching_up:.1f} s"
    )


if __name__ == "__main__":
    measure = {"limits": limits, "checkpoints": checkpoints}[sys.argv[1]]
    for name in sys.argv[2:] or CASES:
        print(f"{name}: {measure(name)}", flush=True)
