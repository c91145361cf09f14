"""Times the RBF fit of Fashion-MNIST beside scikit-learn-intelex, on the same cores.

    python -m benchmarks.kernel_fit FOLDER

The two take turns, each run in a fresh process. A time counts only if plain float64 NumPy finds
our dual objective within 1e-4 of the peer's or above it, and the accuracy within 0.1 point.
"""

import argparse
import multiprocessing
import statistics
import sys
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from itertools import combinations
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from examples.images import read_images

C = 10
TOLERANCE = 1e-3
PEER = "scikit-learn-intelex"

Array = NDArray[Any]
Machine = tuple[Array, Array]  # support vectors, and their α·y


class Run(NamedTuple):
    seconds: float
    accuracy: float
    dual: float
    n_support_vectors: int


class Side(NamedTuple):
    make: Callable[[float], Any]
    machines: Callable[[Any], list[Machine]]


def our_classifier(gamma: float) -> Any:
    from maxmargin import SVC

    return SVC(C=C, gamma=gamma, tol=TOLERANCE)


def our_machines(fitted: Any) -> list[Machine]:
    return [(fitted.support_vectors_[row != 0], row[row != 0]) for row in fitted.dual_coef_]


def peer_classifier(gamma: float) -> Any:
    from sklearnex.svm import SVC

    return SVC(C=C, gamma=gamma, tol=TOLERANCE, cache_size=4000)


def peer_machines(fitted: Any) -> list[Machine]:
    """LIBSVM's layout: class a's coefficients against b > a are in row b − 1, and b's in row a."""
    members = np.split(np.arange(len(fitted.support_)), np.cumsum(fitted.n_support_)[:-1])
    machines = []
    for a, b in combinations(range(len(members)), 2):
        beta = np.append(fitted.dual_coef_[b - 1, members[a]], fitted.dual_coef_[a, members[b]])
        rows = np.append(members[a], members[b])[beta != 0]
        machines.append((fitted.support_vectors_[rows], beta[beta != 0]))
    return machines


SIDES = {
    "maxmargin": Side(our_classifier, our_machines),
    PEER: Side(peer_classifier, peer_machines),
}


def dual_objective(machine: Machine, gamma: float) -> float:
    vectors, beta = (part.astype(np.float64) for part in machine)
    norms = (vectors**2).sum(axis=1)
    kernel = np.exp(-gamma * (norms[:, None] + norms - 2 * vectors @ vectors.T))
    return float(np.abs(beta).sum() - beta @ kernel @ beta / 2)


def run(side: str, folder: Path, n_rows: int | None) -> Run:
    training, test = read_images(folder)
    x, y = training.pixels[:n_rows] / np.float32(255), training.labels[:n_rows].astype(np.int32)
    gamma = float(1 / (x.shape[1] * x.var(dtype=np.float64)))
    classifier = SIDES[side].make(gamma)
    started = time.perf_counter()
    classifier.fit(x, y)
    seconds = time.perf_counter() - started
    accuracy = np.mean(classifier.predict(test.pixels / np.float32(255)) == test.labels)
    dual = sum(dual_objective(machine, gamma) for machine in SIDES[side].machines(classifier))
    return Run(seconds, float(accuracy), dual, len(classifier.support_))


def main() -> None:
    parser = argparse.ArgumentParser(description="Times the RBF fit beside " + PEER)
    parser.add_argument("folder", type=Path, help="Fashion-MNIST's four idx files")
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--rows", type=int, help="train on the first rows only")
    arguments = parser.parse_args()

    runs: dict[str, list[Run]] = {side: [] for side in SIDES}
    for side in list(SIDES) * arguments.repeats:
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as fresh:
            result = fresh.submit(run, side, arguments.folder, arguments.rows).result()
        runs[side].append(result)
        print(
            f"{side:<21} {result.seconds:6.2f} s  accuracy {result.accuracy:.2%}  "
            f"dual {result.dual:.2f}  {result.n_support_vectors} support vectors",
            flush=True,
        )
    ours, peer = runs["maxmargin"][0], runs[PEER][0]
    if ours.dual < peer.dual * (1 - 1e-4) or abs(ours.accuracy - peer.accuracy) > 0.001:
        sys.exit("The two models differ, so the times do not count.")
    seconds = {side: statistics.median(r.seconds for r in own) for side, own in runs.items()}
    print(f"{seconds[PEER] / seconds['maxmargin']:.1f} times as fast as {PEER}, by median times")


if __name__ == "__main__":
    main()
