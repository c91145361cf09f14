"""The memory that answers take, for a model of many classes and one of many features."""

import io
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import httpx
import numpy as np

from benchmarks.load.processes import MB, sampled
from benchmarks.server import maxmargin
from benchmarks.serving import start_job

N_ROWS = 60_000
N_FEATURES = 4_000_000
SVC = {"type": "svc"}  # or so many whole numbers would be taken for a quantity


def measured(client: httpx.Client, what: str, path: str, body: Any = None) -> str:
    with sampled() as peaks:
        started = time.perf_counter()
        with client.stream("GET" if body is None else "POST", path, json=body) as answer:
            size = sum(map(len, answer.raise_for_status().iter_raw()))
        seconds = time.perf_counter() - started
    return f"{what}: {size / MB:.1f} MB in {seconds:.1f} s, with {peaks}"


def clusters(n_classes: int, rows_each: int) -> tuple[Any, Any]:
    y = np.repeat(np.arange(n_classes), rows_each)
    centres = np.column_stack(np.divmod(y, 10))
    return (centres + np.random.default_rng(0).normal(0, 0.2, centres.shape)).round(4), y


def succeeded(job: Any) -> None:
    if job["status"] != "succeeded":
        raise RuntimeError(job)


def many_classes(folder: Path) -> Iterator[str]:
    with maxmargin() as client:
        succeeded(
            start_job(client, "many", *clusters(100, 10), 600, estimator=SVC, validation="none")
        )
        x, model = clusters(100, N_ROWS // 100)[0], "/v1/models/many"
        rows = x.tolist()
        tensor = {"name": "x", "shape": list(x.shape), "datatype": "FP64", "data": rows}
        yield measured(client, "labels of 60,000 rows", f"{model}/predict", {"instances": rows})
        yield measured(client, "the same by /v2", "/v2/models/many/infer", {"inputs": [tensor]})
        with_scores = {"instances": rows, "scores": True}
        yield measured(client, "with their scores", f"{model}/predict", with_scores)
        explained = {"instances": rows[::60]}
        yield measured(client, "1,000 rows explained", f"{model}/explain", explained)

        np.savez(file := io.BytesIO(), x=x)
        request = {"dataset": client.post("/v1/datasets", content=file.getvalue()).json()["id"]}
        with sampled("worker") as peaks:
            succeeded(client.post(f"{model}/score?wait=600", json=request).json())
        yield f"a score job of 60,000 rows: {peaks.process:,.0f} MB in the worker"
        with sampled("worker") as peaks:
            succeeded(start_job(client, "more", *clusters(400, 10), 600, estimator=SVC))
        yield f"training 400 classes of 10 rows: {peaks.process:,.0f} MB in the worker"


def many_features(folder: Path) -> Iterator[str]:
    with maxmargin() as client:
        lines = [f"{row % 2} {row + 1}:1 {N_FEATURES - row % 2}:1" for row in range(100)]
        request = {"x": lines, "estimator": {"kernel": "linear"}, "validation": "none"}
        model, row = "/v1/models/wide", {"instances": lines[:1]}
        succeeded(client.post(f"{model}/train?wait=600", json=request).json())
        yield measured(client, "a prediction, which loads it", f"{model}/predict", row)
        yield measured(client, "a row explained", f"{model}/explain", row)
        for part in ("", "/preprocessing", "/machines?top=10", "/machines?include=weights"):
            yield measured(client, f"GET {{ref}}{part}", model + part)
        page = f"{model}/preprocessing?offset={N_FEATURES // 2}&limit=1000"
        yield measured(client, "a page of preprocessing", page)
