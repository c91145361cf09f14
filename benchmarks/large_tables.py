"""A large, noisy table: the exact model, its approximation and its compression.

    python -m benchmarks.large_tables FOLDER [--exact-only]

With another release's build first on PYTHONPATH, `--exact-only` gives that release's figures.
"""

import argparse
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
import polars as pl

import maxmargin
from benchmarks.data import find
from maxmargin.training.training import Training
from maxmargin.validation.examples import Examples

T = TypeVar("T")
N_TRAINING, N_TEST, N_CALIBRATED, N_VECTORS = 300_000, 20_000, 40_000, 1000
SETTINGS: dict[str, Any] = {"C": 10, "gamma": 0.125, "memory_mb": 4000}


def timed(title: str, work: Callable[[], T]) -> T:
    started = time.perf_counter()
    result = work()
    print(f"{title}: {time.perf_counter() - started:.3g} s", flush=True)
    return result


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--exact-only", action="store_true")
    arguments = parser.parse_args()
    table = pl.read_csv(find([arguments.folder], "flights.csv"))
    x = table.drop("late").select(pl.selectors.numeric()).to_numpy().astype(np.float64)
    x, y = np.ascontiguousarray((x - x.mean(axis=0)) / x.std(axis=0)), table["late"].to_numpy()

    def test(model: Any) -> None:
        model.predict(x[:1])
        predicted = timed("  prediction", lambda: model.predict(x[-N_TEST:]))
        print(f"  accuracy: {np.mean(predicted == y[-N_TEST:]):.2%}")

    def fit(title: str, n_rows: int, **more: Any) -> maxmargin.SVC:
        estimator = maxmargin.SVC(**SETTINGS, **more)
        return timed(title, lambda: estimator.fit(x[:n_rows], y[:n_rows]))

    fit("With probabilities, on fewer rows", N_CALIBRATED, probability=True)
    rows = np.arange(N_TRAINING)
    examples = Examples(x[rows], y[rows], np.ones(N_TRAINING), rows)
    training = Training(examples, maxmargin.SVC(**SETTINGS), validation="none")
    trained = training.run(maxmargin.Monitor())
    print(f"Exact: {trained.fit_seconds:.3g} s, {len(trained.model.estimator.support_):,} vectors")
    test(trained.model)
    if not arguments.exact_only:
        test(timed("Compressed", lambda: maxmargin.compress(trained.model, N_VECTORS, x[rows])))
        test(grown := fit("Approximate", N_TRAINING, n_components="auto"))
        print(f"  components: {grown.resolved_parameters()['n_components']:,}")


if __name__ == "__main__":
    main()
