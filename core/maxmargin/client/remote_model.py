"""A model on the service."""

import os
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, BinaryIO

import numpy as np

from maxmargin.client.job import Job
from maxmargin.client.rows import batches
from maxmargin.client.transport import Json, segment
from maxmargin.data.frames import column_labels
from maxmargin.data.label_sets import object_array
from maxmargin.errors import InvalidInputError

if TYPE_CHECKING:
    from maxmargin.client.client import Client

BY_ROW = ("predictions", "decision_values", "scores", "probabilities", "std", "intervals", "items")


class RemoteModel:
    """`ref` is a name, `name@version` or `name@alias`. Further keywords of a method are the fields
    or the query of its route."""

    def __init__(self, client: "Client", ref: str, job: Job | None = None) -> None:
        self._client, self._transport = client, client.transport
        self.ref, self.name = ref, ref.partition("@")[0]
        self.job = job  # that made it, if this client did
        self._path = f"/v1/models/{segment(ref)}"

    def __repr__(self) -> str:
        return f"<RemoteModel {self.ref}>"

    @property
    def version(self) -> int:
        selector = self.ref.partition("@")[2]
        return int(selector if selector.isdecimal() else self.describe(limit=1)["version"])

    def predict(self, rows: Any, **options: Any) -> np.ndarray[Any, Any]:
        """`rows` is a frame, an array, a sparse matrix, a list of rows, or a file's path."""
        if isinstance(rows, str | os.PathLike):
            labels = self.score(rows, **options)["prediction"].to_list()
        else:
            labels = self.answer(rows, **options).get("predictions", [])
        return object_array(labels) if labels and isinstance(labels[0], list) else np.array(labels)

    def predict_proba(self, rows: Any) -> np.ndarray[Any, Any]:
        """A column for each of the model's classes."""
        if (probabilities := self.answer(rows).get("probabilities")) is None:
            raise InvalidInputError(f"{self.ref} has no probabilities: train it with probability.")
        return np.array(probabilities)

    def answer(self, rows: Any, **options: Any) -> Json:
        """The whole answer of the route `predict`."""
        return self._ask("predict", rows, options)

    def explain(self, rows: Any, **options: Any) -> Json:
        return self._ask("explain", rows, options)

    def _ask(self, action: str, rows: Any, options: Json) -> Json:
        """All batches go to the version that answers the first."""
        joined, path, notices = dict[str, Any](), self._path, []
        for batch in batches(rows, by_name=self._goes_by_name(rows)):
            body = {"instances": batch, **options}
            answer = self._transport.json("POST", f"{path}/{action}", body=body, may_repeat=True)
            notices += answer["warnings"]
            for name in filter(joined.get, BY_ROW):
                joined[name] += answer[name]
            joined = joined or answer
            path = f"/v1/models/{segment(self.name)}@{answer['version']}"
        self._transport.warn(notices)
        return joined | {"warnings": notices}

    def _goes_by_name(self, rows: Any) -> bool:
        """A model of a matrix takes a frame's columns in order, unless they have its names."""
        labels = list(map(str, column_labels(rows) or ()))
        return not labels or "x0" in labels or self._first_feature != "x0"

    @cached_property
    def _first_feature(self) -> str:
        return str(self.describe(limit=1)["features"][0])

    def score(self, data: Any, *, reading: Json | None = None, **fields: Any) -> Any:
        """Predicts a whole data set in a job, and returns its table as a polars frame."""
        return self.start("score", data, reading=reading, **fields).wait().table()

    def evaluate(self, data: Any, y: Any = None, **fields: Any) -> Json:
        return self.start("evaluate", data, y, **fields).wait().metrics()

    def label_errors(self, data: Any, y: Any = None, **fields: Any) -> Any:
        """The rows whose labels the model contradicts most, as a polars frame."""
        return self.start("label-errors", data, y, **fields).wait().table()

    def update(self, data: Any, y: Any = None, **fields: Any) -> "RemoteModel":
        """The version that continues this one on further rows."""
        return self._client.model_of(self.start("update", data, y, **fields))

    def compress(self, n_vectors: int, data: Any = None, **fields: Any) -> "RemoteModel":
        """The version with at most this many vectors. Its metrics say how far it agrees."""
        return self._client.model_of(self.start("compress", data, n_vectors=n_vectors, **fields))

    def start(self, action: str, data: Any, y: Any = None, **fields: Any) -> Job:
        """Starts the job of a route such as "score", and does not wait for it."""
        return self._client.start(action, self.ref, data, y, **fields)

    def promote(self, alias: str = "production") -> Json:
        path, body = self._client.alias_path(self.name, alias), {"version": self.version}
        pointed: Json = self._transport.json("PUT", path, body=body)
        return pointed

    def export(self, target: str | Path | BinaryIO, format: str = "maxmargin") -> None:  # noqa: A002
        self._transport.download(f"{self._path}/export", {"format": format}, target)

    def delete(self, *, all_versions: bool = False) -> None:
        self._transport.json("DELETE", self._path, {"all": all_versions or None})

    def describe(self, **query: Any) -> Json:
        return self._get("", query)

    def metrics(self) -> Json:
        return self._get("/metrics", {})

    def curves(self) -> Json:
        return self._get("/curves", {})

    def preprocessing(self, **query: Any) -> Json:
        return self._get("/preprocessing", query)

    def feature_map(self) -> Json:
        return self._get("/feature-map", {})

    def importance(self, **query: Any) -> list[Json]:
        return self._transport.items(f"{self._path}/importance", query)

    def machines(self, **query: Any) -> list[Json]:
        return self._transport.items(f"{self._path}/machines", query)

    def support_vectors(self, **query: Any) -> list[Json]:
        return self._transport.items(f"{self._path}/support-vectors", query)

    def _get(self, part: str, query: Json) -> Json:
        answer: Json = self._transport.json("GET", self._path + part, query)
        return answer
