"""Fits 10,000 generated rows with each kernel that LIBSVM lacks, beside scikit-learn on its matrix.

python -m benchmarks.further_kernels
"""

import time
from collections.abc import Callable
from typing import Any

import numpy as np
from sklearn import svm
from sklearn.metrics import pairwise

from maxmargin import SVC

N_ROWS, WIDTHS = 10_000, (20, 200)
CHECKED_TOLERANCE = 1e-4  # at the default, each side alone can be 5e-3 from the optimum


def tanimoto(x: Any, _: float) -> Any:
    products = x @ x.T
    either = np.add.outer(products.diagonal(), products.diagonal())
    either -= products
    return np.divide(products, either, out=either)


def intersection(x: Any, _: float) -> Any:
    """min(a, b) = (a + b − |a − b|) / 2"""
    halves = x.sum(axis=1) / 2
    return np.add.outer(halves, halves) - pairwise.manhattan_distances(x) / 2


MATRICES: dict[str, Callable[[Any, float], Any]] = {
    "laplacian": lambda x, gamma: pairwise.laplacian_kernel(x, gamma=gamma),
    "exponential": lambda x, gamma: np.exp(-gamma * pairwise.euclidean_distances(x)),
    "chi2": lambda x, gamma: pairwise.chi2_kernel(x, gamma=gamma),
    "intersection": intersection,
    "tanimoto": tanimoto,
    "cosine": lambda x, _: pairwise.cosine_similarity(x),
}


def histograms(width: int) -> tuple[Any, Any]:
    """Two overlapping classes of rows that each add up to 1."""
    random = np.random.default_rng(0)
    y = random.integers(2, size=N_ROWS)
    x = random.gamma(np.exp(random.normal(size=(2, width)) * 2 / width**0.5)[y])
    return x / x.sum(axis=1, keepdims=True), y


def main() -> None:
    for width in WIDTHS:
        x, y = histograms(width)
        for name, matrix in MATRICES.items():
            started = time.perf_counter()
            ours = SVC(kernel=name).fit(x, y)
            our_s = time.perf_counter() - started
            svm.SVC(kernel="precomputed").fit(gram := matrix(x, ours.gamma_), y)
            peer_s = time.perf_counter() - started - our_s
            peer = svm.SVC(kernel="precomputed", tol=CHECKED_TOLERANCE).fit(gram, y)
            ours.set_params(tol=CHECKED_TOLERANCE).fit(x, y)
            gap = np.abs(ours.decision_function(x[:500]) - peer.decision_function(gram[:500])).max()
            print(
                f"{name}, {width} columns: {our_s:.2f} s, against {peer_s:.2f} s: "
                f"{peer_s / our_s:.1f}×. Decision values differ by {gap:.0e}",
                flush=True,
            )


if __name__ == "__main__":
    main()
