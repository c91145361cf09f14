"""Trains on a whole set of images through a running service, and scores it on the test set.

    python examples/images.py FOLDER                 an RBF support vector machine
    python examples/images.py FOLDER --methods all   the ladder from nearest neighbours up to that

FOLDER holds MNIST's or Fashion-MNIST's four idx files, or CIFAR-10's binary batches, as published.
"""

import argparse
import gzip
import io
import json
import sys
import time
import urllib.error
import urllib.request
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

PREDICTION_BATCH = 5000
CIFAR_RECORD = 1 + 3 * 32 * 32
LINEAR = {"type": "svc", "kernel": "linear", "C": 0.01}
LADDER: dict[str, dict[str, Any]] = {
    "1-nn": {"type": "knn", "k": 1},
    "least-squares": {"type": "least_squares", "ridge": 0.01},
    "perceptron": {"type": "perceptron", "averaged": True, "max_iter": 10},
    "linear-sgd": {**LINEAR, "solver": "sgd"},
    "linear-dual": {**LINEAR, "solver": "dual_cd"},
    "weston-watkins": {**LINEAR, "multiclass": "weston_watkins"},
    "rbf": {"type": "svc", "C": 10},
}
RBF_FOR_PHOTOGRAPHS = {"type": "svc", "C": 3, "gamma": 0.005}


class Images(NamedTuple):
    pixels: NDArray[np.uint8]  # a row for each image
    labels: NDArray[np.uint8]


def read_idx(folder: Path, name: str) -> NDArray[np.uint8]:
    path = folder / name
    content = (
        path.read_bytes() if path.exists() else gzip.decompress(Path(f"{path}.gz").read_bytes())
    )
    n_axes = content[3]
    shape = np.frombuffer(content, ">u4", count=n_axes, offset=4)
    return np.frombuffer(content, np.uint8, offset=4 + 4 * n_axes).reshape(shape)


def read_cifar(folder: Path, names: list[str]) -> Images:
    records = np.concatenate([np.fromfile(folder / f"{name}.bin", np.uint8) for name in names])
    records = records.reshape(-1, CIFAR_RECORD)
    return Images(records[:, 1:].copy(), records[:, 0].copy())


def is_cifar(folder: Path) -> bool:
    return (folder / "test_batch.bin").exists()


def read_images(folder: Path) -> tuple[Images, Images]:
    """The training set and the test set."""
    if is_cifar(folder):
        batches = [f"data_batch_{number}" for number in range(1, 6)]
        return read_cifar(folder, batches), read_cifar(folder, ["test_batch"])

    def part(prefix: str) -> Images:
        pixels = read_idx(folder, f"{prefix}-images-idx3-ubyte")
        return Images(
            pixels.reshape(len(pixels), -1), read_idx(folder, f"{prefix}-labels-idx1-ubyte")
        )

    return part("train"), part("t10k")


class Client:
    def __init__(self, url: str) -> None:
        self._url = url.rstrip("/")

    def open(self, path: str, body: bytes | None = None, kind: str = "application/json") -> Any:
        request = urllib.request.Request(self._url + path, body, {"Content-Type": kind})
        try:
            return urllib.request.urlopen(request)
        except urllib.error.HTTPError as error:
            sys.exit(json.load(error)["detail"])
        except urllib.error.URLError as error:
            sys.exit(f"No service answers at {self._url} ({error.reason}). Start it with make run.")

    def call(self, path: str, body: bytes | None = None, kind: str = "application/json") -> Any:
        with self.open(path, body, kind) as answer:
            return json.load(answer)

    def upload(self, name: str, images: Images) -> str:
        file = io.BytesIO()
        np.savez(file, x=images.pixels, y=images.labels)
        dataset = self.call(
            f"/v1/datasets?name={name}", file.getvalue(), "application/octet-stream"
        )
        return str(dataset["id"])

    def train(self, model: str, request: dict[str, Any]) -> Any:
        """Shows the job's progress until it ends. Ctrl-C cancels it."""
        job = self.call(f"/v1/models/{model}/train", json.dumps(request).encode())
        try:
            with self.open(f"/v1/jobs/{job['id']}/events") as events:
                for line in events:
                    if line.startswith(b"data:"):
                        show_progress(job := json.loads(line.removeprefix(b"data:")))
        except KeyboardInterrupt:
            job = self.call(f"/v1/jobs/{job['id']}/cancel", b"")
        print(file=sys.stderr)
        if job["status"] != "succeeded":
            sys.exit(job["error"]["detail"] if job["error"] else f"The job is {job['status']}.")
        return job

    def predict(self, ref: str, pixels: NDArray[np.uint8]) -> list[int]:
        labels = []
        for top in range(0, len(pixels), PREDICTION_BATCH):
            batch = io.BytesIO()
            np.save(batch, pixels[top : top + PREDICTION_BATCH])
            answer = self.call(f"/v1/models/{ref}/predict", batch.getvalue(), "application/x-npy")
            labels += answer["predictions"]
        return labels


def show_progress(job: Any) -> None:
    progress = job["progress"]
    line = f"{progress['stage']:<10} {progress['fraction']:4.0%} {progress['iterations']:>9,} steps"
    if progress["kkt_violation"] is not None:
        line += f", KKT violation {progress['kkt_violation']:.4f}"
    print(f"\r{line:<70}", end="", file=sys.stderr, flush=True)


def measure(
    client: Client, dataset: str, name: str, estimator: dict[str, Any], test: Images
) -> str:
    """A row of the table."""
    request = {
        "dataset": dataset,
        "scale": {"divide": 255},
        "estimator": estimator,
        "validation": "none",  # the test set is scored below
    }
    job = client.train(f"images-{name}", request)
    ref = f"{job['model']}@{job['version']}"
    model = client.call(f"/v1/models/{ref}")
    client.predict(ref, test.pixels[:1])  # loads the model
    started = time.perf_counter()
    accuracy = np.mean(client.predict(ref, test.pixels) == test.labels)
    seconds = time.perf_counter() - started
    return (
        f"| {name} | {accuracy:.2%} | {job['fit_seconds']:.1f} | {seconds:.2f} | "
        f"{model['n_support_vectors']:,} | {model['optimality']['stop_reason']} |"
    )


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("folder", type=Path)
    parser.add_argument("--url", default="http://127.0.0.1:8000", help="the service")
    parser.add_argument("--methods", nargs="+", choices=[*LADDER, "all"], default=["rbf"])
    arguments = parser.parse_args()
    try:
        training, test = read_images(arguments.folder)
    except FileNotFoundError as error:
        parser.error(f"{error.filename} is missing.")

    ladder = LADDER | ({"rbf": RBF_FOR_PHOTOGRAPHS} if is_cifar(arguments.folder) else {})
    client = Client(arguments.url)
    dataset = client.upload("images", training)
    rows = [
        measure(client, dataset, name, ladder[name], test)
        for name in (ladder if "all" in arguments.methods else arguments.methods)
    ]
    print(f"Trained on {len(training.labels):,} images, and tested on {len(test.labels):,}.\n")
    print("| Method | Accuracy | Fit, s | Prediction, s | Support vectors | Stop reason |")
    print("|---|---|---|---|---|---|", *rows, sep="\n")


if __name__ == "__main__":
    main()
