"""python -m benchmarks.accuracy FOLDER... [--only NAME...] [--sizes small full]"""

import argparse
import time
from pathlib import Path
from typing import Any

import httpx
import numpy as np
import polars as pl
from sklearn.metrics import r2_score, roc_auc_score

from benchmarks.accuracy.peers import as_numbers, peers
from benchmarks.accuracy.sets import SETS
from benchmarks.server import maxmargin

SMALL_ROWS = 4000
TEST_SHARE, MAX_TEST_ROWS = 0.25, 20_000
SPLITS_BELOW = {1000: 3, 2000: 2}  # rows, and how many splits are then averaged
SIDES = ("best", "boosting", "linear", "grid")

Scores = dict[str, float]


def ours(
    client: httpx.Client, training: pl.DataFrame, test: pl.DataFrame, **request: Any
) -> tuple[Scores, str]:
    """The held-out scores, as the service's own evaluation has them, and the winner."""

    def post(path: str, **content: Any) -> Any:
        return client.post(f"/v1/{path}", **content).raise_for_status().json()

    ids = [
        post("datasets?header=true", content=part.write_csv())["id"] for part in (training, test)
    ]
    started = time.perf_counter()
    request |= {"dataset": ids[0], "target": "y", "search": "best"}
    job = post("models/m/train?wait=600", json=request)
    seconds = time.perf_counter() - started
    assert job["status"] == "succeeded", job
    job = post("models/m/evaluate?wait=600", json={"dataset": ids[1]})
    result = client.get(f"/v1/jobs/{job['id']}/result").raise_for_status().json()
    metrics = {name: result.get(name) for name in ("roc_auc", "accuracy", "r2")}
    winner = client.get("/v1/models/m/metrics").json()["search"]["best"]
    choices = [
        str(value)
        for name, value in winner.items()
        if isinstance(value, str) or name == "n_components"
    ]
    return {name: value for name, value in metrics.items() if value is not None} | {
        "seconds": seconds
    }, " ".join(choices)


def theirs(model: Any, x: Any, y: Any, *, is_regression: bool) -> Scores:
    if is_regression:
        return {"r2": r2_score(y, model.predict(x))}
    scores = {"accuracy": float(np.mean(model.predict(x) == y))}
    if len(model.classes_) == 2:
        scores["roc_auc"] = roc_auc_score(y == model.classes_[1], model.decision_function(x))
    return scores


def compare(
    client: httpx.Client, name: str, table: pl.DataFrame, max_rows: int, limit: float
) -> str:
    is_regression = SETS[name].is_regression
    n_splits = next((count for size, count in SPLITS_BELOW.items() if len(table) < size), 1)
    (x, are_categories), y = as_numbers(table), np.array(table["y"].to_list())
    found: dict[str, list[Scores]] = {side: [] for side in SIDES}
    for seed in range(n_splits):
        order = np.random.default_rng(seed).permutation(len(table))
        test, training = np.split(order, [min(MAX_TEST_ROWS, int(TEST_SHARE * len(table)))])
        training, estimator = training[:max_rows], {"type": "svr" if is_regression else "svc"}
        scores, winner = ours(
            client, table[training], table[test], estimator=estimator, time_limit_s=limit
        )
        found["best"].append(scores)
        for side, model in peers(
            are_categories, len(training), is_regression=is_regression
        ).items():
            model.fit(x[training], y[training])
            found[side].append(theirs(model, x[test], y[test], is_regression=is_regression))

    def mean(side: str, metric: str) -> float:
        return float(np.mean([scores[metric] for scores in found[side]]))

    metric = next(name for name in ("roc_auc", "r2", "accuracy") if name in found["best"][0])
    cells = [name, f"{len(training):,} × {x.shape[1]:,}", metric]
    cells += [f"{mean(side, metric):.3f}" if found[side] else "" for side in SIDES]
    cells.append(f"{mean('best', metric) - mean('boosting', metric):+.3f}")
    lead = metric == "roc_auc" and f"{mean('best', 'accuracy') - mean('boosting', 'accuracy'):+.3f}"
    cells += [lead or "", f"{max(scores['seconds'] for scores in found['best']):.0f}", winner]
    return f"| {' | '.join(cells)} |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folders", nargs="+", type=Path)
    parser.add_argument("--only", nargs="+", choices=SETS, default=list(SETS))
    parser.add_argument("--sizes", nargs="+", choices=("small", "full"), default=("small", "full"))
    parser.add_argument("--seconds", type=float, default=120)
    args = parser.parse_args()
    titles = ["Data", "Training", "Metric", *SIDES, "Lead", "In accuracy", "Seconds", "Last winner"]
    print(f"| {' | '.join(titles)} |\n{'|---' * len(titles)}|")
    with maxmargin() as client:
        for size in args.sizes:
            for name in (name for name in args.only if size == "small" or SETS[name].at_full_size):
                table = SETS[name].read(args.folders)
                max_rows = SMALL_ROWS if size == "small" else len(table)
                print(compare(client, name, table, max_rows, args.seconds), flush=True)


if __name__ == "__main__":
    main()
