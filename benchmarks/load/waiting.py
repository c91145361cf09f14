"""The API's CPU time while 1,000 clients wait for jobs."""

import resource
import socket
import time
from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path

import httpx

from benchmarks.load.processes import process_of
from benchmarks.server import maxmargin
from benchmarks.serving import noisy_classes, start_job

N_CLIENTS = 1000
SETTLE_S, MEASURE_S = 6, 8


def share_of_a_core(client: httpx.Client, paths: list[str]) -> float:
    api = process_of("api")
    with ExitStack() as connections:
        for path in paths:
            connection = socket.create_connection(("127.0.0.1", client.base_url.port))
            connections.enter_context(connection)
            connection.sendall(f"GET {path} HTTP/1.1\r\nHost: localhost\r\n\r\n".encode())
        time.sleep(SETTLE_S)
        return float(api.cpu_percent(MEASURE_S)) / 100


def run(folder: Path) -> Iterator[str]:
    _, most = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (min(most, 4 * N_CLIENTS), most))
    with maxmargin() as client:
        x, y = noisy_classes(300_000, 30)
        fit = start_job(
            client, "busy", x, y, 2, estimator={"C": 1000, "tol": 1e-9}, validation="none"
        )["id"]
        # Of the same model, so that they cannot pass the fit.
        request = {"x": [[0], [1]], "y": [0, 1], "search": "none"}
        queued = [
            client.post("/v1/models/busy/train", json=request).raise_for_status().json()["id"]
            for _ in range(N_CLIENTS)
        ]
        cases = {
            "?wait= on one running job": [f"/v1/jobs/{fit}?wait=600"] * N_CLIENTS,
            "?wait= on a queued job each": [f"/v1/jobs/{job}?wait=600" for job in queued],
            "events of one running job": [f"/v1/jobs/{fit}/events"] * N_CLIENTS,
            "after all have left": [],
        }
        for case, paths in cases.items():
            yield f"{case}: {share_of_a_core(client, paths):.1%} of a core (target 10%)"
        for job in (queued[0], fit):  # which is refused if the job has ended
            client.post(f"/v1/jobs/{job}/cancel").raise_for_status()
