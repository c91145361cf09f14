"""Trains on a whole set of images through a running service, and scores it on the test set.

    python examples/images.py FOLDER

FOLDER holds Fashion-MNIST's four idx files, as they are published.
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


def read_images(folder: Path) -> tuple[Images, Images]:
    """The training set and the test set."""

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


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("folder", type=Path)
    parser.add_argument("--url", default="http://127.0.0.1:8000", help="the service")
    arguments = parser.parse_args()
    try:
        training, test = read_images(arguments.folder)
    except FileNotFoundError as error:
        parser.error(f"{error.filename} is missing.")

    client = Client(arguments.url)
    request = {
        "dataset": client.upload("images", training),
        "scale": {"divide": 255},
        "estimator": {"type": "svc", "C": 10},
        "validation": "none",  # the test set is scored below
    }
    job = client.train("images", request)
    ref = f"images@{job['version']}"
    model = client.call(f"/v1/models/{ref}")
    started = time.perf_counter()
    accuracy = np.mean(client.predict(ref, test.pixels) == test.labels)
    print(
        f"{ref}: {accuracy:.2%} of {len(test.labels):,} test images, in "
        f"{time.perf_counter() - started:.1f} s. The fit took {job['fit_seconds']:.1f} s on "
        f"{len(training.labels):,}, with {model['n_support_vectors']:,} support vectors and a "
        f"relative gap of {model['optimality']['relative_gap']:.1e}."
    )


if __name__ == "__main__":
    main()
