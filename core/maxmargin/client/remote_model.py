"""A model on the service."""

import io
import os
from collections.abc import Iterator, Mapping
from contextlib import suppress
from typing import TYPE_CHECKING, Any

import numpy as np
import orjson

from maxmargin.client import uploads
from maxmargin.client.job import Job
from maxmargin.client.rows import MAX_BATCH_ROWS, batches, renumbered
from maxmargin.client.transport import Json, ServiceError, segment, to_json
from maxmargin.data.frames import collected, column_labels
from maxmargin.errors import InvalidInputError
from maxmargin.runtime.file_formats import MODEL_FORMATS, TABLE_FORMATS, format_of
from maxmargin.runtime.files import Target
from maxmargin.runtime.html_page import HtmlPage

if TYPE_CHECKING:
    from maxmargin.client.client import Client

MAX_ROWS = {"predict": MAX_BATCH_ROWS, "explain": 1000}
TOO_LARGE, TOO_MANY_TERMS = 413, "Send fewer rows"  # explain says so with a 422
LACKS_MATRIX_NAMES = "instances[0] lacks the feature 'x0'"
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
        """Returns the number of the version that `ref` means now."""
        selector = self.ref.partition("@")[2]
        return int(selector if selector.isdecimal() else self.describe(limit=1)["version"])

    def predict(self, rows: Any, **options: Any) -> np.ndarray[Any, Any]:
        """`rows` is a frame, an array, a sparse matrix, a list of rows, or a file's path."""
        if isinstance(rows, str | os.PathLike):
            labels = self.score(rows, **options)["prediction"].to_list()
        else:
            labels = self.answer(rows, **options).get("predictions", [])
        are_objects = "min_probability" in options or (labels and isinstance(labels[0], list))
        return np.fromiter(labels, object, len(labels)) if are_objects else np.array(labels)

    def predict_top(self, rows: Any, top_k: int) -> list[list[Json]]:
        """Lists each row's likeliest classes, each as its `label` and `probability`."""
        return list(self.answer(rows, top_k=top_k)["top_k"])

    def predict_proba(self, rows: Any) -> np.ndarray[Any, Any]:
        """Returns a column for each of the model's classes."""
        if (probabilities := self.answer(rows).get("probabilities")) is None:
            raise InvalidInputError(f"{self.ref} has no probabilities: train it with probability.")
        return np.array(probabilities)

    def predict_interval(self, rows: Any, level: float = 0.9) -> np.ndarray[Any, Any]:
        """Returns a low and a high end for each row, which hold its target with this chance."""
        return np.array(self.answer(rows, interval=level)["intervals"])

    def decision_values(self, rows: Any) -> np.ndarray[Any, Any]:
        """Returns a column for each machine."""
        return np.array(self.answer(rows, decision_values=True)["decision_values"])

    def drift(self, data: Any, *, reading: Json | None = None) -> list[Json]:
        """Measures in a job, for each column, how far the data has moved from that of training."""
        return self.start("score", data, reading=reading).wait().drift()

    def answer(self, rows: Any, **options: Any) -> Json:
        """Returns the whole answer of the route `predict`."""
        return self._ask("predict", rows, options)

    def explain(self, rows: Any, **options: Any) -> Json:
        """Returns an explanation of each row under `items`."""
        return self._ask("explain", rows, options)

    def _ask(self, action: str, rows: Any, options: Json) -> Json:
        """A model of a matrix takes a frame's columns in order, unless they have its names.

        Only its refusal tells such a model, since a predict key may not read its description.
        """
        rows = collected(rows)
        n_rows = rows.shape[0] if hasattr(rows, "shape") else len(rows)
        if options.get("ids") is not None and (n_ids := len(options["ids"])) != n_rows:
            raise InvalidInputError(f"There are {n_rows:,} rows, but {n_ids:,} ids.")
        try:
            return self._joined(self._answers(action, batches(rows, by_name=True), options))
        except ServiceError as error:
            if column_labels(rows) is None or LACKS_MATRIX_NAMES not in error.detail:
                raise
        return self._joined(self._answers(action, batches(rows, by_name=False), options))

    def _joined(self, answers: Iterator[Json]) -> Json:
        joined: Json = {"warnings": []}
        for answer in answers:
            for name in filter(joined.get, (*BY_ROW, "top_k", "versions", "total", "warnings")):
                joined[name] += answer.pop(name)
            joined |= answer
        self._transport.warn(joined["warnings"])
        return joined

    def _answers(
        self, action: str, batched: Iterator[list[bytes]], options: Json
    ) -> Iterator[Json]:
        """Rows without ids all go to the version that answers first. A large batch is halved."""
        path, first_row, most, first = self._path, 0, MAX_ROWS[action], None
        ids = None if options.get("ids") is None else list(map(str, options["ids"]))
        for batch in batched:
            while part := batch[:most]:
                body = {"instances": list(map(orjson.Fragment, part)), **options}
                if ids is not None:
                    body["ids"] = ids[first_row : first_row + len(part)]
                try:
                    answer = self._transport.json(
                        "POST", f"{path}/{action}", body=body, may_repeat=True
                    )
                except ServiceError as error:
                    if len(part) > 1 and (
                        error.status == TOO_LARGE or TOO_MANY_TERMS in error.detail
                    ):
                        most = len(part) // 2
                        continue
                    detail = renumbered(error.detail, first_row)
                    raise ServiceError(detail, code=error.code, status=error.status) from None
                # The ref is kept while it can be, since only an alias logs and has a shadow.
                if ids is None and (first := first or answer["version"]) != answer["version"]:
                    path = f"/v1/models/{segment(self.name)}@{first}"
                    continue
                if ids is not None:
                    answer.setdefault("versions", [answer["version"]] * len(part))
                for notice in answer["warnings"]:
                    for field in filter(notice.get, ("detail", "cause")):
                        notice[field] = renumbered(notice[field], first_row)
                first_row, batch = first_row + len(part), batch[len(part) :]
                yield answer

    def score(self, data: Any, **fields: Any) -> Any:
        """Predicts a whole data set, and returns its table as a polars frame."""
        import polars as pl

        self.save_scores(data, content := io.BytesIO(), "parquet", **fields)
        return pl.read_parquet(content.getvalue())

    def save_scores(
        self,
        data: Any,
        target: Target,
        format: str | None = None,  # noqa: A002
        *,
        reading: Json | None = None,
        **fields: Any,
    ) -> None:
        """Saves that table as "csv" or "parquet". A job makes it, if the key may start one."""
        chosen = format or format_of(target, TABLE_FORMATS)
        if isinstance(data, Mapping) or self._client.rights()["role"] == "admin":
            self.describe(limit=1)  # so that a wrong name costs no upload
            self.start("score", data, reading=reading, **fields).wait().download(target, chosen)
            return
        with uploads.sending(data, None, reading or {}, shown=False) as (query, content):
            query |= {"fields": to_json(fields).decode(), "answer": chosen}
            path, options = f"{self._path}/predict-file", content.options
            self._transport.download(path, query, target, "POST", **options)

    def evaluate(self, data: Any, y: Any = None, **fields: Any) -> Json:
        """Returns the metrics on labelled rows, which a job computes."""
        return self.start("evaluate", data, y, **fields).wait().metrics()

    def label_errors(self, data: Any, y: Any = None, **fields: Any) -> Any:
        """Returns the rows whose labels the model contradicts most, as a polars frame."""
        return self.start("label-errors", data, y, **fields).wait().table()

    def update(self, data: Any, y: Any = None, **fields: Any) -> "RemoteModel":
        """Returns the version that continues this one on further rows."""
        return self._client.model_of(self.start("update", data, y, **fields))

    def compress(self, n_vectors: int, data: Any = None, **fields: Any) -> "RemoteModel":
        """Returns the version with at most this many vectors. Its metrics say how far it agrees."""
        return self._client.model_of(self.start("compress", data, n_vectors=n_vectors, **fields))

    def at_threshold(self, threshold: float, **fields: Any) -> "RemoteModel":
        """Returns the version that is this one with another threshold, and no new fit."""
        return self._client.model_of(self.start("threshold", None, threshold=threshold, **fields))

    def start(self, action: str, data: Any, y: Any = None, **fields: Any) -> Job:
        """Starts the job of a route such as "score", and does not wait for it."""
        return self._client.start(action, self.ref, data, y, **fields)

    def promote(self, alias: str = "production", **fields: Any) -> Json:
        """Points the alias at this version, with any of `force`, `canary`, `shadow` and `log`."""
        path, body = self._client.alias_path(self.name, alias), {"version": self.version, **fields}
        pointed: Json = self._transport.json("PUT", path, body=body)
        return pointed

    @property
    def held(self) -> list[Json]:
        """Lists the reasons why the bare name does not serve this version."""
        return list(self.describe(limit=1)["held"])

    def export(
        self,
        target: Target,
        format: str | None = None,  # noqa: A002
        *,
        training_rows: bool | None = None,
    ) -> None:
        """By default the target's name decides the format, and the training rows are left out
        where prediction needs none."""
        query = {
            "format": format or format_of(target, MODEL_FORMATS),
            "training_rows": training_rows,
        }
        self._transport.download(f"{self._path}/export", query, target)

    save = export  # as a local model calls it

    def delete(self, *, all_versions: bool = False) -> None:
        """Removes this version, or all versions of the model."""
        self._transport.json("DELETE", self._path, {"all": all_versions or None})

    def describe(self, **query: Any) -> Json:
        """Returns the version's estimator, columns, score and settings."""
        return self._get("", query)

    def metrics(self) -> Json:
        """Returns the scores of training and validation."""
        return self._get("/metrics", {})

    def curves(self) -> Json:
        """Returns the curves of training and validation."""
        return self._get("/curves", {})

    def preprocessing(self, **query: Any) -> Json:
        """Returns the fitted imputation, encoding and scaling of each column."""
        return self._get("/preprocessing", query)

    def feature_map(self) -> Json:
        """Returns what feature learning found."""
        return self._get("/feature-map", {})

    def importance(self, **query: Any) -> list[Json]:
        """Lists the columns with their importance."""
        return self._transport.items(f"{self._path}/importance", query)

    def effects(self, column: str | None = None, **query: Any) -> list[Json]:
        """Lists the mean prediction along the values of a column, or of the `top` ones."""
        return list(self._get("/effects", {"column": column, **query})["items"])

    def report(
        self, target: Target | None = None, data: Any = None, y: Any = None, **fields: Any
    ) -> HtmlPage:
        """Returns the model card in HTML, and writes it to any `target`. With labelled `data`, it
        also has the result of `evaluate`, whose fields it takes."""
        path, query = self._path, {}
        if data is not None or fields:
            job = self.start("evaluate", data, y, **fields).wait().state
            path, query = f"/v1/models/{segment(self.name)}@{job['version']}", {"job": job["id"]}
        self._transport.download(f"{path}/report", query, content := io.BytesIO())
        return HtmlPage(content.getvalue().decode()).saved(target)

    def _repr_html_(self) -> str | None:
        with suppress(ServiceError):  # as for a key that may only predict
            return self.report()
        return None

    def machines(self, **query: Any) -> list[Json]:
        """Lists the decision functions."""
        return self._transport.items(f"{self._path}/machines", query)

    def support_vectors(self, **query: Any) -> list[Json]:
        """Lists the support vectors."""
        return self._transport.items(f"{self._path}/support-vectors", query)

    def _get(self, part: str, query: Json) -> Json:
        answer: Json = self._transport.json("GET", self._path + part, query)
        return answer
