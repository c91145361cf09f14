"""Measures models of text and of several labels through the service, beside scikit-learn.

    python -m benchmarks.text FOLDER [TRIAL ...]

It needs wrk, and for embeddings the Hugging Face hub.
"""

import argparse
import io
import lzma
import statistics
import tempfile
import time
from collections.abc import Callable, Iterator
from datetime import datetime
from pathlib import Path
from typing import Any

import httpx
import numpy as np
import polars as pl
from scipy import sparse
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.multiclass import OneVsRestClassifier
from sklearn.pipeline import make_pipeline, make_union
from sklearn.svm import LinearSVC

from benchmarks.data import find
from benchmarks.server import maxmargin
from benchmarks.serving import requests_per_second
from maxmargin import SVC, Monitor
from maxmargin.data.classes import classify_rows
from maxmargin.data.tables import Table
from maxmargin.preprocessing.columns.text import Texts
from maxmargin.validation.examples import Examples, encode

RUNS = 3


class Session:
    def __init__(self, client: httpx.Client, folder: Path) -> None:
        self.client, self._folder = client, folder

    def read(self, name: str) -> bytes:
        path = find([self._folder], name)
        return lzma.decompress(path.read_bytes()) if path.suffix == ".xz" else path.read_bytes()

    def upload(self, content: bytes | str) -> Any:
        return self.client.post("/v1/datasets", content=content).raise_for_status().json()

    def train(self, **request: Any) -> tuple[Any, Any]:
        """Returns a plain fit's job with its `seconds`, and the validation scores."""
        request["search"] = "none"
        job = (
            self.client.post("/v1/models/m/train?wait=600", json=request).raise_for_status().json()
        )
        assert job["status"] == "succeeded", job
        began, ended = (datetime.fromisoformat(job[f"{at}_at"]) for at in ("started", "finished"))
        scores = self.client.get("/v1/models/m/metrics").json()["validation"]
        return job | {"seconds": (ended - began).total_seconds()}, scores


def in_turns(*sides: Callable[[], object]) -> list[float]:
    """Each side's median seconds."""
    seconds: list[list[float]] = [[] for _ in sides]
    for _ in range(RUNS):
        for side, taken in zip(sides, seconds, strict=True):
            started = time.perf_counter()
            side()
            taken.append(time.perf_counter() - started)
    return list(map(statistics.median, seconds))


def banking(session: Session) -> Iterator[str]:
    content = session.read("banking77-train.csv")
    test = {"dataset": session.upload(session.read("banking77-test.csv"))["id"]}
    request = {"dataset": session.upload(content)["id"], "target": "category"}
    job, scores = session.train(**request, validation=test)
    yield f"TF-IDF: accuracy {scores['accuracy']:.4f}; the job took {job['seconds']:.1f} s"
    with tempfile.TemporaryDirectory() as folder:
        url, body = (
            session.client.base_url.join("/v1/models/m/predict"),
            {"instances": ["Where is the card that I ordered last week?"]},
        )
        yield f"one text: {requests_per_second(url, body, 5, Path(folder)):,.0f} requests/s"

    texts, labels = (column.to_list() for column in pl.read_csv(content))
    words = TfidfVectorizer(ngram_range=(1, 2), sublinear_tf=True)
    fragments = TfidfVectorizer(analyzer="char_wb", ngram_range=(2, 5), sublinear_tf=True)
    peer = make_pipeline(make_union(words, fragments), LinearSVC())
    resolved = session.client.get("/v1/models/m").json()["estimator"]

    def ours() -> None:
        rows, y = np.arange(len(texts)), np.array(labels)
        examples = Examples(Table({"text": Texts.from_cells(texts)}), y, np.ones(len(y)), rows)
        x = encode(examples, classify_rows(y, None, None), "standard", [], Monitor()).x
        SVC(kernel="linear", multiclass="ovr", loss=resolved["loss"]).fit(x, y)

    our_s, peer_s = in_turns(ours, lambda: peer.fit(texts, labels))
    yield f"features and fit: {our_s:.2f} s, against {peer_s:.2f} s: {peer_s / our_s:.1f}×"


def embeddings(session: Session) -> Iterator[str]:
    frame = pl.read_csv(session.read("banking77-train.csv"))
    test = {"dataset": session.upload(session.read("banking77-test.csv"))["id"]}
    for name, rows in (
        ("all rows", frame),
        (
            "10 rows a class",
            frame.sample(fraction=1, shuffle=True, seed=0)
            .group_by("category", maintain_order=True)
            .head(10),
        ),
    ):
        request = {"dataset": session.upload(rows.write_csv())["id"], "target": "category"}
        job, scores = session.train(**request, text={"text": "embedding"}, validation=test)
        yield f"{name}: accuracy {scores['accuracy']:.4f}; the job took {job['seconds']:.1f} s"


def spam(session: Session) -> Iterator[str]:
    dataset = session.upload(session.read("sms-spam.tsv"))
    _, scores = session.train(dataset=dataset["id"], target="column_1")
    yield f"F1 of spam {scores['per_class'][1]['f1']:.4f}, on {dataset['n_rows']} rows"


def molecules(session: Session) -> Iterator[str]:
    dataset = session.upload(session.read("bbbp.morgan"))["id"]
    _, scores = session.train(dataset=dataset, estimator={"kernel": "tanimoto"})
    yield f"AUC {scores['roc_auc']:.4f}"


def _with_labels(session: Session, name: str, n_labels: int, **fields: Any) -> tuple[Any, Any]:
    training, test = (
        session.upload(session.read(f"{name}-{part}.arff")) for part in ("train", "test")
    )
    names = [column["name"] for column in training["columns"]]
    request = {"dataset": training["id"], "target": names[-n_labels:], **fields}
    return session.train(**request, validation={"dataset": test["id"]})


def emotions(session: Session) -> Iterator[str]:
    yield f"micro-F1 {_with_labels(session, 'emotions', 6)[1]['micro_f1']:.4f}"


def bibtex(session: Session) -> Iterator[str]:
    estimator: dict[str, Any] = {"kernel": "linear", "loss": "squared_hinge", "C": 0.1}
    job, scores = _with_labels(session, "bibtex", 159, estimator=estimator)
    yield f"micro-F1 {scores['micro_f1']:.4f}; the job's fit took {job['fit_seconds']:.2f} s"
    lines = [
        line for line in io.StringIO(session.read("bibtex-train.arff").decode()) if line[0] == "{"
    ]
    cells = [
        (row, int(entry.split()[0]))
        for row, line in enumerate(lines)
        for entry in line.strip("{}\r\n").split(",")
    ]
    flags = sparse.csr_array((np.ones(len(cells)), np.array(cells, np.int32).T))
    x, y = flags[:, :-159], flags[:, -159:].toarray().astype(int)
    peer = OneVsRestClassifier(LinearSVC(C=0.1))
    our_s, peer_s = in_turns(lambda: SVC(**estimator).fit(x, y), lambda: peer.fit(x, y))
    yield f"fit: {our_s:.2f} s, against {peer_s:.2f} s: {peer_s / our_s:.1f}×"


TRIALS = {
    trial.__name__: trial for trial in (banking, embeddings, spam, molecules, emotions, bibtex)
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("trials", nargs="*", help=f"of {', '.join(TRIALS)}; by default all")
    options = parser.parse_args()
    with maxmargin() as client:
        for name in options.trials or TRIALS:
            for line in TRIALS[name](Session(client, options.folder)):
                print(f"{name}: {line}", flush=True)


if __name__ == "__main__":
    main()
