"""Fits and predicts generated problems on the GPU, and on all the CPU's cores.

python -m benchmarks.gpu [PROBLEM ...]
"""

import statistics
import sys
import time
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from benchmarks.generated import Problem, overlapping, regression, ten_classes
from maxmargin.kernels.device import cuda
from maxmargin.runtime.threads import usable_cpus

PROBLEMS = {
    "ten-classes": partial(ten_classes, 50_000),
    "overlapping": partial(overlapping, 300_000),
    "regression": partial(regression, 100_000),
}
REPEATS = 3
MEMORY_MB = 8000  # so that the CPU lacks nothing
MAX_DUAL_DIFFERENCE = 1e-4


def seconds(work: Callable[[], object]) -> float:
    started = time.perf_counter()
    work()
    return time.perf_counter() - started


def compare(name: str, problem: Problem) -> bool:
    """Says whether the two devices agree."""
    models = {
        device: problem.estimator(**problem.settings, device=device, memory_mb=MEMORY_MB)
        for device in ("cuda", "cpu")
    }
    works: dict[str, Callable[[Any], object]] = {
        "fit": lambda model: model.fit(problem.x, problem.y),
        "prediction": lambda model: model.predict(problem.queries),
    }
    for title, work in works.items():
        turns = [[seconds(partial(work, m)) for m in models.values()] for _ in range(REPEATS)]
        there, here = map(statistics.median, zip(*turns, strict=True))
        print(
            f"{name}, {title}: GPU {there:.3f} s (at first {turns[0][0]:.3f} s), "
            f"CPU {here:.3f} s: {here / there:.1f}×",
            flush=True,
        )
    duals = np.array([[m.optimality["dual"] for m in model.machines_] for model in models.values()])
    difference = np.abs(duals[0] / duals[1] - 1).max()
    converged = all(model.optimality_["converged"] for model in models.values())
    print(f"{name}: converged {converged}; a machine's duals differ by at most {difference:.0e}")
    return converged and difference <= MAX_DUAL_DIFFERENCE


def main() -> None:
    started = time.perf_counter()
    name = cuda.gpu().name
    print(f"{name}, opened in {time.perf_counter() - started:.1f} s; {usable_cpus()} CPUs")
    agreements = [compare(name, PROBLEMS[name]()) for name in sys.argv[1:] or PROBLEMS]
    sys.exit(0 if all(agreements) else "The devices disagree.")


if __name__ == "__main__":
    main()
