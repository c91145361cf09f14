"""Measures goals, intervals, drift, and the cost of explanations and importance.

python -m benchmarks.decisions FOLDER... [--only NAME...]
"""

import argparse
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any
from unittest import mock

import httpx
import numpy as np
import polars as pl
from sklearn.ensemble import HistGradientBoostingClassifier

from benchmarks.accuracy.sets import SETS
from benchmarks.data import Folders
from benchmarks.server import maxmargin
from benchmarks.serving import noisy_classes
from maxmargin import SVC, SVR, Monitor
from maxmargin.selection.automatic import Automatic
from maxmargin.selection.strategy import Strategy
from maxmargin.training.training import Training
from maxmargin.validation.examples import Examples

CALL, SALE = 10, 100
Figures = Iterator[tuple[str, str]]


def split(table: pl.DataFrame, n_training: int, n_test: int, seed: int) -> list[pl.DataFrame]:
    order = np.random.default_rng(seed).permutation(len(table))
    return [table[order[:n_training]], table[order[n_training:][:n_test]]]


def post(client: httpx.Client, path: str, **body: Any) -> Any:
    answer = client.post(f"/v1/models/m/{path}", json=body).raise_for_status().json()
    assert answer.get("status", "succeeded") == "succeeded", answer
    return answer


def upload(client: httpx.Client, table: pl.DataFrame) -> str:
    return str(client.post("/v1/datasets", content=table.write_csv()).json()["id"])


def train(client: httpx.Client, table: pl.DataFrame, **request: Any) -> None:
    post(client, "train?wait=600", dataset=upload(client, table), target="y", **request)


def calls(client: httpx.Client, table: pl.DataFrame) -> Any:
    answer = post(client, "predict", instances=table.drop("y").to_dicts())
    return np.array(answer["predictions"]) == "yes"


def costs(client: httpx.Client, folders: Folders) -> Figures:
    for seed in range(3):
        training, test = split(SETS["bank-full"].read(folders), 12_000, 10_000, seed)
        goal = {"costs": {"false_positive": CALL, "false_negative": SALE - CALL}}
        train(client, training, goal=goal, search="best", time_limit_s=120)
        gains = SALE * (test["y"] == "yes").to_numpy() - CALL
        features = pl.concat([training, test]).drop("y")
        are_categories = [dtype == pl.String for dtype in features.dtypes]
        x = features.with_columns(pl.col(pl.String).rank("dense") - 1).to_numpy()
        boosting = HistGradientBoostingClassifier(
            categorical_features=are_categories, random_state=0
        )
        boosting.fit(x[: len(training)], (training["y"] == "yes").to_numpy())
        theirs = gains[np.argsort(-boosting.decision_function(x[len(training) :]))].cumsum().max()
        ours = gains @ calls(client, test)
        yield f"Earnings, split {seed}", f"{ours:,} against {theirs:,}: {ours / theirs:.1%}"


def recall(client: httpx.Client, folders: Folders) -> Figures:
    for seed, search in ((0, "best"), (0, "none"), (1, "none"), (2, "none")):
        training, test = split(SETS["bank-full"].read(folders), 12_000, 10_000, seed)
        train(client, training, goal={"min_recall": 0.8}, search=search, time_limit_s=120)
        found = calls(client, test.filter(y="yes")).mean()
        yield f"Test recall, split {seed}, search {search}", f"{found:.3f}"


def intervals(client: httpx.Client, folders: Folders) -> Figures:
    for kind, n_rows, transform in (
        ("svr", 15_000, None),
        ("svr", 4000, "log"),
        ("rvr", 2000, None),
    ):
        training, test = split(SETS["housing"].read(folders), n_rows, 5000, 0)
        train(client, training, estimator={"type": kind}, search="none", target_transform=transform)
        answer = post(client, "predict", instances=test.drop("y").to_dicts(), interval=0.9)
        (low, high), truth = np.array(answer["intervals"]).T, test["y"].to_numpy()
        inside = ((low <= truth) & (truth <= high))[np.argsort(answer["predictions"])]
        quartiles = ", ".join(f"{share:.1%}" for share in inside.reshape(4, -1).mean(axis=1))
        yield f"Coverage, {kind}, {n_rows:,} rows, {transform}", f"{inside.mean():.1%}; {quartiles}"


def drift(client: httpx.Client, folders: Folders) -> Figures:
    training, test = split(SETS["bank-full"].read(folders), 12_000, 10_000, 0)
    train(client, training, search="none")
    files = {
        "A fresh sample": test,
        "balance in cents": test.with_columns(pl.col("balance") * 100),
        "Three empty columns": test.with_columns(age=None, job=None, pdays=None),
        "One age of 4,000": test.with_columns(test["age"].clone().scatter(3, 4000)),
    }
    for name, table in files.items():
        warnings = post(client, "score?wait=600", dataset=upload(client, table))["warnings"]
        yield name, " ".join(notice["detail"] for notice in warnings) or "No warning"


def explanations(client: httpx.Client, folders: Folders) -> Figures:
    table = SETS["adult"].read(folders)
    train(client, table, validation="none")
    times = []
    for row in table.drop("y").head(21).to_dicts():
        started = time.perf_counter()
        post(client, "explain", instances=[row], by="columns")
        times.append(time.perf_counter() - started)
    n_vectors = client.get("/v1/models/m").json()["n_support_vectors"]
    yield f"A row by columns, {n_vectors:,} vectors", f"{1000 * np.median(times):.0f} ms"


def importance(client: httpx.Client, folders: Folders) -> Figures:
    jobs: list[tuple[type[Strategy], Any, int, int]] = [
        (Strategy, SVC(), 1000, 10),
        (Strategy, SVC(), 8000, 40),
        (Strategy, SVC(), 30_000, 20),
        (Strategy, SVC(kernel="linear"), 30_000, 20),
        (Strategy, SVR(), 3000, 800),
        (Automatic, SVC(), 3000, 20),
    ]
    for kind, estimator, n_rows, n_columns in jobs:
        x, y = noisy_classes(n_rows, n_columns)
        examples = Examples(x, y, np.ones(n_rows), np.arange(n_rows))
        job = Training(examples, estimator, "standard", strategy=kind)
        work = "Training" if kind is Strategy else "Search"
        times = []
        for plan in (job._plan_importance, lambda *_: None) * 3:
            with mock.patch.object(job, "_plan_importance", plan):
                started = time.perf_counter()
                job.run(Monitor())
                times.append(time.perf_counter() - started)
        whole, without = np.reshape(times, (-1, 2)).min(axis=0)
        name = f"Importance in {work} of {estimator!r}, {n_rows:,} × {n_columns}"
        yield name, f"{1 - without / whole:.0%} of {whole:.2f} s"


TRIALS = {one.__name__: one for one in (costs, recall, intervals, drift, explanations, importance)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folders", nargs="+", type=Path)
    parser.add_argument("--only", nargs="+", choices=TRIALS, default=list(TRIALS))
    args = parser.parse_args()
    with maxmargin() as client:
        for name in args.only:
            for cells in TRIALS[name](client, args.folders):
                print(f"| {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
