"""A CSV of 1,000,000 × 20, uploaded, beside Polars reading it and writing Parquet."""

import statistics
import time
from collections.abc import Iterator
from pathlib import Path

import httpx
import numpy as np
import polars as pl

from benchmarks.load.processes import MB, sampled
from benchmarks.server import maxmargin

N_ROWS, N_COLUMNS = 1_000_000, 20
DECIMALS = 14  # which makes the file about 300 MB
REPEATS = 3
TARGET = "label"


def large_csv(folder: Path) -> Path:
    """18 columns of numbers, one of categories and a label."""
    if not (path := folder / "large.csv").exists():
        random = np.random.default_rng(0)
        x = random.normal(size=(N_ROWS, N_COLUMNS - 2))
        table = pl.DataFrame(x).with_columns(
            region=random.choice(["north", "south", "east", "west"], N_ROWS),
            label=np.where(x[:, 0] + random.normal(size=N_ROWS) > 0, "yes", "no"),
        )
        table.write_csv(path, float_precision=DECIMALS)
    return path


def upload(client: httpx.Client, path: Path) -> str:
    with path.open("rb") as file:
        answer = client.post("/v1/datasets", content=iter(lambda: file.read(MB), b""))
    return str(answer.raise_for_status().json()["id"])


def run(folder: Path) -> Iterator[str]:
    path, times, peer_times = large_csv(folder), [], []
    size_mb = path.stat().st_size / MB
    with maxmargin("--workers", "0") as client:
        for _ in range(REPEATS):
            started = time.perf_counter()
            dataset = upload(client, path)
            times.append(time.perf_counter() - started)
            started = time.perf_counter()
            pl.read_csv(path).write_parquet(folder / "peer.parquet")
            peer_times.append(time.perf_counter() - started)
        seconds, peer_seconds = statistics.median(times), statistics.median(peer_times)
        yield (
            f"{size_mb:.0f} MB in {seconds:.1f} s, {seconds / peer_seconds:.1f}× the "
            f"{peer_seconds:.1f} s of Polars (target 4×)"
        )
        with sampled() as peaks:  # apart from the timings, since sampling takes CPU time
            upload(client, path)
        largest = max(peaks.process, peaks.child)
        yield f"{peaks}; the largest process is {largest / size_mb:.1f}× the file (target 3×)"
        with sampled() as peaks:
            started = time.perf_counter()
            request = {"dataset": dataset, "target": TARGET, "search": "none"}
            client.post("/v1/models/large/train", json=request).raise_for_status()
            seconds = time.perf_counter() - started
        yield f"a training on it is accepted in {seconds:.2f} s, with {peaks}"
