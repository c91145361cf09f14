"""Compares RVC and RVR with fastrvm, which must be installed, on three LIBSVM data sets.

    python benchmarks/relevance_vectors.py DATA_FOLDER

The folder holds heart_scale, svmguide1, svmguide1.t and abalone, plain or as .xz. Both sides get
the same standardised rows, RBF kernel and limit on threads, and their fits alternate.
"""

import argparse
import importlib
import lzma
import math
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from sklearn.datasets import load_svmlight_file
from sklearn.model_selection import RepeatedKFold
from sklearn.preprocessing import StandardScaler
from threadpoolctl import threadpool_limits

from maxmargin.data.matrices import Floats
from maxmargin.estimators.rvm import RVC, RVR

DATA_SETS = {"heart_scale": "RVC", "svmguide1": "RVC", "abalone": "RVR"}
N_FOLDS = 5  # for a set without a test file
FEWEST_ANSWERS = 2000  # a small set is reshuffled, or a few rows would decide its score


class Split(NamedTuple):
    x: Floats
    y: Floats
    test_x: Floats
    test_y: Floats


class Result(NamedTuple):
    score: float  # accuracy in percent, or RMSE
    n_vectors: float
    seconds: float


def read(path: Path) -> tuple[Floats, Floats] | None:
    packed = path.with_name(f"{path.name}.xz")
    if not (path.exists() or packed.exists()):
        return None
    with path.open("rb") if path.exists() else lzma.open(packed) as file:
        x, y = load_svmlight_file(file)
    return x.toarray(), y


def splits(folder: Path, name: str) -> Iterator[Split]:
    if (rows := read(folder / name)) is None:
        raise SystemExit(f"{folder} has neither {name} nor {name}.xz.")
    x, y = rows
    if test := read(folder / f"{name}.t"):
        parts = [Split(x, y, *test)]
    else:
        shuffles = math.ceil(FEWEST_ANSWERS / len(y))
        folds = RepeatedKFold(n_splits=N_FOLDS, n_repeats=shuffles, random_state=0).split(x)
        parts = [Split(x[kept], y[kept], x[held], y[held]) for kept, held in folds]
    for part in parts:
        scale = StandardScaler().fit(part.x).transform
        yield part._replace(x=scale(part.x), test_x=scale(part.test_x))


def measure(model: Any, split: Split, vectors: Callable[[Any], Any]) -> Result:
    started = time.perf_counter()
    model.fit(split.x, split.y)
    seconds = time.perf_counter() - started
    predicted = model.predict(split.test_x)
    if hasattr(model, "classes_"):
        score = 100 * np.mean(predicted == split.test_y)
    else:
        score = np.sqrt(np.mean((predicted - split.test_y) ** 2))
    return Result(float(score), len(vectors(model)), seconds)


def compare(folder: Path, name: str, repeats: int, threads: int) -> tuple[Result, Result]:
    """Ours and the peer's: the median over the repeats, then the mean over the splits."""
    kind = DATA_SETS[name]
    peer = getattr(importlib.import_module("fastrvm"), kind)
    medians = []
    for split in splits(folder, name):
        gamma, runs = 1 / split.x.shape[1], []
        for _ in range(repeats):
            ours = (RVC if kind == "RVC" else RVR)(gamma=gamma, threads=threads)
            theirs = peer(gamma=gamma, fit_intercept=True)
            with threadpool_limits(threads):
                first = measure(ours, split, lambda model: model.support_)
                runs.append([first, measure(theirs, split, lambda model: model.relevance_)])
        medians.append(np.median(runs, axis=0))
    own, other = np.mean(medians, axis=0)
    return Result(*own), Result(*other)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--only", choices=DATA_SETS, nargs="+", default=list(DATA_SETS))
    parser.add_argument("--repeats", type=int, default=1)
    parser.add_argument("--threads", type=int, default=2)
    arguments = parser.parse_args()
    print("| Data | Score: ours, fastrvm | Vectors: ours, fastrvm, ratio | Seconds: likewise |")
    print("|---|---|---|---|")
    for name in arguments.only:
        ours, peer = compare(arguments.folder, name, arguments.repeats, arguments.threads)
        if DATA_SETS[name] == "RVC":
            score = f"accuracy {ours.score:.2f}%, {peer.score:.2f}%"
        else:
            score = f"RMSE {ours.score:.3f}, {peer.score:.3f}"
        print(
            f"| {name} | {score} "
            f"| {ours.n_vectors:.1f}, {peer.n_vectors:.1f}, {ours.n_vectors / peer.n_vectors:.2f} "
            f"| {ours.seconds:.3f}, {peer.seconds:.3f}, {ours.seconds / peer.seconds:.2f} |",
            flush=True,
        )


if __name__ == "__main__":
    main()
