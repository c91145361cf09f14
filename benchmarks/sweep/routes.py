"""Each route that does work, by HTTP, the client and the commands, beside the library's call."""

import io
import subprocess
import sys
import tempfile
import time
import uuid
from collections.abc import Iterator
from functools import partial
from itertools import product
from pathlib import Path
from typing import Any

import httpx
import numpy as np
import polars as pl
from scipy import sparse

import maxmargin
from benchmarks import server
from benchmarks.sweep.estimators import DENSE_COLUMNS, DENSITY, SPARSE_COLUMNS
from benchmarks.sweep.timings import SIZES, Call, Timing, drawn, in_turns
from maxmargin.client import Client

ROWS_PER_SIZE = 3  # since a route is timed against our own fit
EXPLAINED_ROWS, N_VECTORS = 100, 50
PLAIN: dict[str, Any] = {"search": "none"}


def on_sizes(seed: int, sizes: list[str], only: str) -> Iterator[Timing]:
    with server.maxmargin() as http, tempfile.TemporaryDirectory() as folder:
        for size, is_sparse in product(sizes, (False, True)):
            n_rows, file = (
                ROWS_PER_SIZE * SIZES[size],
                Path(folder) / ("a.npz" if is_sparse else "a.csv"),
            )
            x, y = drawn(
                seed, n_rows, *(SPARSE_COLUMNS, 2, DENSITY) if is_sparse else (DENSE_COLUMNS,)
            )
            shape = f"{n_rows:,} × {x.shape[1]:,}{', sparse' * is_sparse}"
            with Client(str(http.base_url), on_warning=lambda _: None) as client:
                for route, calls in _calls(http, client, file, x, y).items():
                    if only in route:
                        bare = (taken := in_turns(calls)).pop("library")
                        for side, seconds in taken.items():
                            yield Timing(f"{route}, {side}: {shape}", seconds, "library", bare)


def _calls(
    http: httpx.Client, client: Client, file: Path, x: Any, y: Any
) -> dict[str, dict[str, Call]]:
    fields, frame = dict(PLAIN), x
    if sparse.issparse(x):
        parts = {
            name: getattr(x, name) for name in ("format", "shape", "data", "indices", "indptr")
        }
        np.savez(file, y=y, **parts)
        rows = [{"indices": row.indices.tolist(), "values": row.data.tolist()} for row in x]
    else:
        (frame := pl.DataFrame(x)).with_columns(y=y).write_csv(file)
        fields["target"], rows = "y", x.tolist()
    table, local = maxmargin.read_table(file), maxmargin.train(file, **fields)
    remote, dataset = client.train("timed", file, **fields), {"dataset": client.upload(file)["id"]}
    local.save(saved := file.with_suffix(".maxmargin"))
    target, some = ["--target", "y"] * ("target" in fields), frame[:EXPLAINED_ROWS]
    content, archive = file.read_bytes(), saved.read_bytes()

    def send(path: str, method: str = "POST", **options: Any) -> httpx.Response:
        return http.request(method, f"/v1/{path}", **options).raise_for_status()

    def job(action: str, ref: str = remote.ref, **body: Any) -> str:
        ended = send(f"models/{ref}/{action}?wait=600", json=dataset | body).json()
        assert ended["status"] == "succeeded", ended
        return str(ended["id"])

    def command(*words: Any) -> None:
        _run(*server.OUR_PROGRAM, *words, "--url", http.base_url)

    bodies = [
        http.build_request("POST", "/", json={"instances": part}).content
        for part in (rows, rows[:EXPLAINED_ROWS])
    ]
    return {
        "upload": {
            "library": partial(maxmargin.read_table, file),
            "HTTP": partial(send, "datasets", content=content),
            "client": lambda: client.upload(file, name=uuid.uuid4().hex),
        },
        "train": {
            "library": partial(maxmargin.train, table, **fields),
            "HTTP": partial(job, "train", "other", **fields),
            "client": partial(client.train, "other", file, **fields),
            "command": partial(command, "train", "other", file, "--search", "none", *target),
        },
        "predict": {
            "library": partial(local.predict, frame),
            "HTTP": partial(send, f"models/{remote.ref}/predict", content=bodies[0]),
            "client": partial(remote.predict, frame),
        },
        "score": {
            "library": lambda: local.score(table).write_csv(),
            "HTTP": lambda: send(f"jobs/{job('score')}/result", "GET"),
            "client": partial(remote.score, file),
            "command": partial(command, "predict", remote.ref, file),
        },
        "explain": {
            "library": partial(local.explain, some),
            "HTTP": partial(send, f"models/{remote.ref}/explain", content=bodies[1]),
            "client": partial(remote.explain, some),
        },
        "export": {
            "library": lambda: local.save(io.BytesIO()),
            "HTTP": partial(send, f"models/{remote.ref}/export?format=maxmargin", "GET"),
            "client": lambda: remote.export(io.BytesIO()),
            "command": partial(command, "export", remote.ref, "-"),
        },
        "import": {
            "library": partial(maxmargin.load, saved),
            "HTTP": partial(send, "models/moved/import", content=archive),
            "client": partial(client.import_file, "moved", saved),
            "command": partial(command, "import", "moved", saved),
        },
        "compress": {
            "library": partial(local.compress, N_VECTORS, table),
            "HTTP": partial(job, "compress", n_vectors=N_VECTORS),
            "client": partial(remote.compress, N_VECTORS),
        },
    }


def _run(*words: Any) -> None:
    """The status 3 only says that the new version is held."""
    ended = subprocess.run(list(map(str, words)), capture_output=True, check=False)
    assert ended.returncode in (0, 3), ended.stderr


def start_up(seed: int) -> Iterator[Timing]:
    def python(code: str) -> Call:
        return partial(_run, sys.executable, "-c", code)

    with server.maxmargin() as http:
        x, y = drawn(seed, SIZES["usual"], DENSE_COLUMNS)
        body = {"x": x.tolist(), "y": y.tolist()}

        def first_progress() -> None:
            job = http.post("/v1/models/timed/train", json=body).raise_for_status().json()
            while http.get(f"/v1/jobs/{job['id']}").json()["progress"]["stage"] == "queued":
                time.sleep(0.005)
            http.post(f"/v1/jobs/{job['id']}/cancel")

        peer = "from sklearn.svm import SVC"
        listing = f"import httpx; httpx.get('{http.base_url}/v1/models')"
        for work, ours, name, theirs in (
            (
                "import maxmargin",
                python("import maxmargin"),
                "import sklearn",
                python("import sklearn"),
            ),
            ("from maxmargin import SVC", python("from maxmargin import SVC"), peer, python(peer)),
            (
                "from maxmargin.svm import SVC",
                python("from maxmargin.svm import SVC"),
                peer,
                python(peer),
            ),
            (
                "maxmargin models",
                partial(_run, *server.OUR_PROGRAM, "models", "--url", http.base_url),
                "a script with httpx",
                python(listing),
            ),
            (
                "a job's first progress",
                first_progress,
                "an upload",
                partial(http.post, "/v1/datasets", json=body["x"]),
            ),
        ):
            taken = in_turns({"ours": ours, "peer": theirs})
            yield Timing(work, taken["ours"], name, taken["peer"])
