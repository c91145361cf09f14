"""Measures the service over loopback: one-row requests beside other servers, and two latencies.

    python -m benchmarks.serving FASHION_MNIST_FOLDER [--mlserver PATH_TO_ITS_COMMAND]

It needs wrk. MLServer pins old libraries, so give it an environment of its own, with
mlserver-sklearn. All servers hold an RBF model fitted on the same rows, in one process.
"""

import argparse
import io
import json
import re
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any, NamedTuple

import httpx
import numpy as np
from numpy.typing import NDArray

from benchmarks.server import free_port, maxmargin, running
from examples.images import read_images

CONNECTIONS = 32
FIT_PEER = """
import sys, joblib, numpy, sklearn.svm
data = numpy.load(sys.argv[1])
joblib.dump(sklearn.svm.SVC(C=10).fit(data["x"], data["y"]), sys.argv[2])
"""


class Workload(NamedTuple):
    name: str
    x: NDArray[Any]
    y: NDArray[Any]


def noisy_classes(n_rows: int, n_features: int) -> tuple[NDArray[Any], NDArray[Any]]:
    random = np.random.default_rng(0)
    x = random.normal(size=(n_rows, n_features))
    return x, (x[:, :5].sum(axis=1) + random.normal(size=n_rows) > 0).astype(int)


def start_job(client: httpx.Client, name: str, x: Any, y: Any, wait: int, **request: Any) -> Any:
    file = io.BytesIO()
    np.savez(file, x=x, y=y)
    dataset = client.post("/v1/datasets", content=file.getvalue()).raise_for_status().json()["id"]
    path = f"/v1/models/{name}/train?wait={wait}"
    request.setdefault("search", "none")
    return client.post(path, json={"dataset": dataset, **request}).raise_for_status().json()


def requests_per_second(url: httpx.URL, body: Any, seconds: int, folder: Path) -> float:
    script = folder / "request.lua"
    script.write_text(
        'wrk.method = "POST"\nwrk.headers["Content-Type"] = "application/json"\n'
        f"wrk.body = [==[{json.dumps(body)}]==]\n"
    )
    command = ["wrk", "-t1", f"-c{CONNECTIONS}", f"-d{seconds}s", "-s", str(script), str(url)]
    report = subprocess.check_output(command, text=True)
    if "Non-2xx" in report or not (rate := re.search(r"Requests/sec:\s*([\d.]+)", report)):
        sys.exit(report)
    return float(rate[1])


@contextmanager
def mlserver(command: Path, workload: Workload, folder: Path) -> Iterator[httpx.Client]:
    np.savez(folder / "rows.npz", x=workload.x, y=workload.y)
    fit = [str(command.with_name("python")), "-c", FIT_PEER, "rows.npz", "model.joblib"]
    subprocess.run(fit, cwd=folder, check=True)
    port = free_port()
    ports = {"http_port": port, "grpc_port": free_port(), "metrics_port": free_port()}
    settings = {"host": "127.0.0.1", **ports, "parallel_workers": 0, "debug": False}
    model = {
        "name": "peer",
        "implementation": "mlserver_sklearn.SKLearnModel",
        "parameters": {"uri": "model.joblib"},
    }
    (folder / "settings.json").write_text(json.dumps(settings))
    (folder / "model-settings.json").write_text(json.dumps(model))
    with running([command, "start", "."], port, "/v2/models/peer/ready", folder) as client:
        yield client


@contextmanager
def granian(workload: Workload, folder: Path) -> Iterator[httpx.Client]:
    from skl2onnx import to_onnx
    from sklearn.svm import SVC

    fitted, row = SVC(C=10).fit(workload.x, workload.y), workload.x[:1].astype(np.float32)
    model = to_onnx(fitted, row, options={"zipmap": False})
    (folder / "model.onnx").write_bytes(model.SerializeToString())
    shutil.copy(Path(__file__).with_name("bare_server.py"), folder)
    command = [
        sys.executable,
        "-m",
        "granian",
        "--port",
        str(port := free_port()),
        "bare_server:app",
    ]
    with running(command, port, "/", folder) as client:
        yield client


def compare_throughput(ours: httpx.Client, workload: Workload, options: Any) -> None:
    start_job(ours, "timed", workload.x, workload.y, 600, estimator={"C": 10}, validation="none")
    body = {"instances": [row := workload.x[0].tolist()]}
    tensor = {"name": "x", "shape": [1, len(row)], "datatype": "FP64", "data": row}
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        sides: list[tuple[httpx.URL, Any]] = [
            (ours.base_url.join("/v1/models/timed/predict"), body)
        ]
        sides.append((stack.enter_context(granian(workload, folder)).base_url, body))
        if options.mlserver:
            peer = stack.enter_context(mlserver(options.mlserver.absolute(), workload, folder))
            sides.append((peer.base_url.join("/v2/models/peer/infer"), {"inputs": [tensor]}))
        answers = [ours.post(url, json=sent).raise_for_status().json() for url, sent in sides]
        labels = [one.get("predictions") or one["outputs"][0]["data"] for one in answers]
        if labels.count(labels[0]) < len(labels):
            sys.exit(f"The servers disagree: {answers}")
        rates = [
            [requests_per_second(url, sent, options.seconds, folder) for url, sent in sides]
            for _ in range(options.repeats)
        ]
    rate, *others = np.median(rates, axis=0)
    cells = " | ".join(f"{other:,.0f} ({rate / other:.1f}×)" for other in others)
    print(f"| {workload.name} | {rate:,.0f} | {cells} |", flush=True)


def default_model_rate(client: httpx.Client, options: Any) -> float:
    """The table has 5,000 rows, of six numbers and four categories."""
    x, y = noisy_classes(5000, 10)
    rows = [
        {f"c{at}": f"kind {int(cell)}" if at % 3 == 0 else cell for at, cell in enumerate(row)}
        for row in x.round(2).tolist()
    ]
    client.post("/v1/models/table/train?wait=600", json={"x": rows, "y": y.tolist()})
    url, body = client.base_url.join("/v1/models/table/predict"), {"instances": rows[:1]}
    with tempfile.TemporaryDirectory() as folder:
        return statistics.median(
            requests_per_second(url, body, options.seconds, Path(folder))
            for _ in range(options.repeats)
        )


def round_trip_seconds(client: httpx.Client) -> float:
    x, y = noisy_classes(200, 10)
    table = "\n".join(",".join(map(str, row)) for row in np.column_stack([x, y]).tolist())
    times = []
    for _ in range(15):
        started = time.perf_counter()
        dataset = client.post("/v1/datasets", content=table).json()["id"]
        request = {"dataset": dataset, "target": "column_11", "search": "none"}
        job = client.post("/v1/models/small/train?wait=60", json=request).json()
        times.append(time.perf_counter() - started)
        if job["status"] != "succeeded":
            sys.exit(str(job))
    return statistics.median(times)


def latencies_during_a_fit(client: httpx.Client, seconds: int) -> tuple[float, float]:
    """The median and the 99th percentile, in milliseconds."""
    x, y = noisy_classes(300_000, 30)
    start_job(client, "quick", x[:1000], y[:1000], 60)
    job = start_job(client, "busy", x, y, 2, estimator={"C": 100}, validation="none")
    times, end = [], time.perf_counter() + seconds
    while (started := time.perf_counter()) < end:
        answer = client.post("/v1/models/quick/predict", json={"instances": [x[0].tolist()]})
        times.append(time.perf_counter() - started)
        answer.raise_for_status()
    client.post(f"/v1/jobs/{job['id']}/cancel").raise_for_status()  # so it was still running
    median, tail = 1000 * np.percentile(times, [50, 99])
    return median, tail


def main() -> None:
    parser = argparse.ArgumentParser(description="Measures the service beside other servers")
    parser.add_argument("folder", type=Path, help="Fashion-MNIST's four idx files")
    parser.add_argument("--mlserver", type=Path, help="its command")
    parser.add_argument("--seconds", type=int, default=5, help="of each run")
    parser.add_argument("--repeats", type=int, default=3)
    options = parser.parse_args()
    pixels, labels = (part[:10_000] for part in read_images(options.folder)[0])
    workloads = [
        Workload("1,000 rows of 30 features", *noisy_classes(1000, 30)),
        Workload("10,000 Fashion-MNIST images", pixels / 255, labels),
    ]

    with maxmargin() as ours:
        print("| Model fitted on | Maxmargin, requests/s | Granian with ONNX Runtime | MLServer |")
        print("|---|---|---|---|")
        for workload in workloads:
            compare_throughput(ours, workload, options)
        print(
            f"\nThe default model of a table: {default_model_rate(ours, options):,.0f} requests/s"
        )
        print(f"Upload, training and validation of 200 rows: {round_trip_seconds(ours):.2f} s")
        median, tail = latencies_during_a_fit(ours, 2 * options.seconds)
        print(f"One-row predictions during a fit: median {median:.1f} ms, p99 {tail:.1f} ms")


if __name__ == "__main__":
    main()
