"""One-row predictions, while others upload, predict in bulk and submit."""

import json
import multiprocessing
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from http.client import HTTPConnection
from itertools import count
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any

import httpx
import numpy as np

from benchmarks.load.uploads import TARGET, large_csv, upload
from benchmarks.server import maxmargin
from benchmarks.serving import noisy_classes, start_job

PREDICT = "/v1/models/quick/predict"
PROBES_PER_SECOND = 100
N_SUBMISSIONS = 16
BULK_ROWS = 17_000  # of 30 numbers, which is 10 MB of JSON
ROUNDS = 3


def probe(port: int, body: bytes, parent: Connection) -> None:
    """Each latency counts from when its request was due, so a stall delays all that it should."""
    connection, latencies = HTTPConnection("127.0.0.1", port), []
    parent.send("ready")
    started = time.perf_counter()
    for number in count():
        due = started + number / PROBES_PER_SECOND
        time.sleep(max(0, due - time.perf_counter()))
        connection.request("POST", PREDICT, body)
        answer = connection.getresponse()
        if answer.status != 200 or not answer.read():
            raise RuntimeError(f"A prediction got the status {answer.status}.")
        latencies.append(time.perf_counter() - due)
        if parent.poll() and time.perf_counter() < due + 1 / PROBES_PER_SECOND:
            break
    parent.send(latencies)


def burden(client: httpx.Client, path: Path, dataset: str, bulk: bytes) -> None:
    """The worker starts on the first of the jobs meanwhile."""

    def submit(number: int) -> Any:
        request = {"dataset": dataset, "target": TARGET, "search": "none"}
        return client.post(f"/v1/models/m{number}/train", json=request).raise_for_status().json()

    with ThreadPoolExecutor(2 + N_SUBMISSIONS) as threads:
        uploading = threads.submit(upload, client, path)
        predicting = threads.submit(client.post, PREDICT, content=bulk)
        jobs = list(threads.map(submit, range(N_SUBMISSIONS)))
        uploading.result()
        predicting.result().raise_for_status()
    for job in jobs:
        client.post(f"/v1/jobs/{job['id']}/cancel").raise_for_status()


def run(folder: Path) -> Iterator[str]:
    path, (x, y) = large_csv(folder), noisy_classes(BULK_ROWS, 30)
    bulk, row = (json.dumps({"instances": rows.tolist()}).encode() for rows in (x, x[:1]))
    context = multiprocessing.get_context("spawn")  # so that the probe waits for no other thread
    with maxmargin() as client:
        start_job(client, "quick", x[:1000], y[:1000], 60)
        client.post(PREDICT, content=row).raise_for_status()
        dataset = upload(client, path)
        for _ in range(ROUNDS):
            ours, theirs = context.Pipe()
            prober = context.Process(target=probe, args=(client.base_url.port, row, theirs))
            prober.start()
            theirs.close()
            ours.recv()
            try:
                burden(client, path, dataset, bulk)
            finally:
                ours.send("stop")
            latencies = 1000 * np.array(ours.recv())
            prober.join()
            yield (
                f"{len(latencies):,} predictions: median {np.median(latencies):.1f} ms, 99th "
                f"percentile {np.percentile(latencies, 99):.1f} ms (target 50), longest "
                f"{latencies.max():.1f} ms"
            )
