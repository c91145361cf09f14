"""Fits generated problems on 1, 2, 4, ... threads, which must all give the same model.

python -m benchmarks.threads [PROBLEM ...]
"""

import sys
import time
from functools import partial

import numpy as np

from benchmarks.generated import Problem, overlapping, ten_classes
from maxmargin.runtime.threads import usable_cpus

PROBLEMS = {
    "overlapping": partial(overlapping, 200_000),
    "ten-classes": partial(ten_classes, 40_000),
}


def scale(name: str, problem: Problem) -> bool:
    """Says whether the models are the same. Prediction shows what the cores can give at best,
    since it has no serial part."""
    counts = [2**power for power in range(usable_cpus().bit_length())]
    times, models = {}, []
    for threads in [counts[-1], *reversed(counts)]:  # the first only brings memory into use
        started = time.perf_counter()
        model = problem.estimator(**problem.settings, threads=threads).fit(problem.x, problem.y)
        fit_s = time.perf_counter() - started
        model.predict(problem.queries[:100])
        started = time.perf_counter()
        model.predict(np.tile(problem.queries[:1536], (threads, 1)))
        times[threads] = fit_s, (time.perf_counter() - started) / threads
        models.append(np.append(model.dual_coef_, model.intercept_).tobytes())
    for threads in counts:
        fit, prediction = np.divide(times[1], times[threads])
        print(
            f"{name}, {threads} threads: {times[threads][0]:.2f} s, {fit:.1f}× "
            f"(prediction {prediction:.1f}×)",
            flush=True,
        )
    return len(set(models)) == 1


def main() -> None:
    are_same = [scale(name, PROBLEMS[name]()) for name in sys.argv[1:] or PROBLEMS]
    sys.exit(0 if all(are_same) else "The models differ.")


if __name__ == "__main__":
    main()
