"""Scores the default model on data that is no ordinary table: wide rows, text and images."""

import time
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np
from sklearn import datasets
from sklearn.metrics import accuracy_score, r2_score, roc_auc_score

import maxmargin
from benchmarks.accuracy.sets import csv_reader
from benchmarks.data import Data, Folders, load


def _quarters(x: Any, y: Any, n_splits: int = 1) -> Iterator[Data]:
    for seed in range(n_splits):
        test, training = np.split(np.random.default_rng(seed).permutation(len(y)), [len(y) // 4])
        yield Data(x[training], y[training], x[test], y[test])


def _few_of_many(_: Folders) -> Iterator[Data]:
    rng = np.random.default_rng(0)
    x = rng.normal(size=(400, 2000))
    y = x[:, :5].sum(axis=1) + rng.normal(size=400) / 2 > 0
    return _quarters(x, y.astype(int), n_splits=3)


def _xor(_: Folders) -> Iterator[Data]:
    x = np.random.default_rng(0).normal(size=(2500, 50))
    return _quarters(x, (x[:, 0] * x[:, 1] > 0).astype(int))


def _friedman(_: Folders) -> Iterator[Data]:
    return _quarters(*datasets.make_friedman1(2500, 100, noise=1, random_state=0))


def _molecules(folders: Folders) -> Iterator[Data]:
    data = load(folders, "bbbp.morgan")
    return _quarters(data.x, data.y)


def _images(name: str, folders: Folders) -> Iterator[Data]:
    yield load(folders, name)


def _banking(folders: Folders) -> Iterator[Data]:
    training, test = (
        csv_reader(f"banking77-{part}.csv", "category")(folders) for part in ("train", "test")
    )
    y, test_y = (np.array(part["y"].to_list()) for part in (training, test))
    yield Data(training.drop("y"), y, test.drop("y"), test_y)


# Each has its splits and its metric.
SHAPES: dict[str, tuple[Callable[[Folders], Iterator[Data]], str]] = {
    "five-of-2000": (_few_of_many, "AUC"),
    "xor-of-50": (_xor, "AUC"),
    "friedman-of-100": (_friedman, "R²"),
    "bbbp": (_molecules, "AUC"),
    "usps": (partial(_images, "usps"), "Accuracy"),
    "banking77": (_banking, "Accuracy"),
    "fashion-mnist": (partial(_images, "fashion-mnist"), "Accuracy"),
}


def measure(name: str, folders: Folders, threads: int) -> dict[str, str]:
    read, metric = SHAPES[name]
    estimator, results = {"type": "svr" if metric == "R²" else "svc"}, []
    for x, y, test_x, test_y in read(folders):
        started = time.perf_counter()
        model: Any = maxmargin.train(x, y, estimator=estimator, threads=threads, progress=False)
        seconds = time.perf_counter() - started
        if metric == "AUC":
            score = roc_auc_score(test_y == model.classes_[1], model.predict_proba(test_x)[:, 1])
        else:
            score = (r2_score if metric == "R²" else accuracy_score)(test_y, model.predict(test_x))
        results.append((score, seconds))
    score, seconds = np.mean(results, axis=0)
    return {
        "Data": name,
        "Training": f"{len(y):,} × {x.shape[1]:,}",
        "Metric": metric,
        "Default": f"{score:.4f}",
        "Seconds": f"{seconds:.1f}",
    }
