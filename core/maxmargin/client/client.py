"""The service as a whole."""

import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

import httpx

from maxmargin.client import uploads
from maxmargin.client.job import Job
from maxmargin.client.remote_model import RemoteModel
from maxmargin.client.transport import Json, Transport, issue_warning, segment
from maxmargin.data.frames import column_labels, plain_cells
from maxmargin.errors import Notice
from maxmargin.runtime.files import scratch_file
from maxmargin.runtime.progress import is_watched

if TYPE_CHECKING:
    from maxmargin.model import Model

DEFAULT_URL = "http://localhost:8000"


class Client:
    """`data` is a file's path, a pandas or polars frame, an array, a sparse matrix, or a data set
    as `upload` returned it. A method's further keywords are the fields or the query of its route.

    Parameters
    ----------
    url
        By default `MAXMARGIN_URL`, or else the local service.
    api_key
        By default `MAXMARGIN_API_KEY`.
    progress
        Whether to draw progress bars. By default they show on a terminal and in a notebook.
    retry_s
        For how long a request is tried again while the service is busy or away.
    timeout_s
        For how long the service may be silent, beyond a request's `wait` and a second for each
        MB sent.
    on_warning
        Is given each of the service's warnings. By default they go to Python's `warnings`.
    """

    def __init__(
        self,
        url: str | None = None,
        api_key: str | None = None,
        *,
        progress: bool | None = None,
        retry_s: float = 60,
        timeout_s: float = 600,
        on_warning: Callable[[Notice], None] = issue_warning,
    ) -> None:
        url = url or os.environ.get("MAXMARGIN_URL") or DEFAULT_URL
        api_key = api_key or os.environ.get("MAXMARGIN_API_KEY")
        self.transport = Transport(url, api_key, retry_s, timeout_s, on_warning)
        self._shown = is_watched() if progress is None else progress

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        """Closes the connections to the service."""
        self.transport.http.close()

    def train(self, name: str, data: Any, y: Any = None, **fields: Any) -> RemoteModel:
        """Returns the new version once it is trained. `reading` has the options of `upload`."""
        return self.model_of(self.start("train", name, data, y, **fields))

    def compare(
        self, name: str, versions: Sequence[int | str], data: Any, y: Any = None, **fields: Any
    ) -> Json:
        """Scores a champion and a challenger on labelled rows, and says which is better."""
        return self.start("compare", name, data, y, versions=versions, **fields).wait().metrics()

    def start(
        self,
        action: str,
        ref: str,
        data: Any,
        y: Any = None,
        *,
        reading: Json | None = None,
        **fields: Any,
    ) -> Job:
        """Starts the job of a route such as "train", and does not wait for it."""
        if y is not None and column_labels(data) is not None:
            fields["target"] = uploads.target_name(data)
        if data is not None:
            dataset = data if isinstance(data, Mapping) else self.upload(data, y, **reading or {})
            fields = {"dataset": dataset["id"], **fields}
        return Job.start(
            self.transport, f"/v1/models/{segment(ref)}/{action}", fields, shown=self._shown
        )

    def model_of(self, job: Job) -> RemoteModel:
        """Returns the version that a job makes, once it has succeeded."""
        return RemoteModel(self, "{model}@{version}".format_map(job.wait().state), job)

    def push(
        self, name: str, model: Any, *, sample: Any = None, training_rows: bool = True
    ) -> RemoteModel:
        """Makes a version of a `Model`, or of an estimator or a pipeline, ours or scikit-learn's.

        A conversion must predict as the original does on `sample`, or else on made-up rows.
        Without `training_rows`, only the rows that prediction needs go to the service.
        """
        from maxmargin.exchange.sklearn.pipeline import convert
        from maxmargin.model import Model
        from maxmargin.model_file import write_archive

        with scratch_file("model.maxmargin") as path:
            local = model if isinstance(model, Model) else convert(model, sample)
            write_archive(local, path, training_rows=training_rows)
            return self.import_file(name, path, format="maxmargin")

    def pull(self, ref: str, *, training_rows: bool | None = None) -> "Model":
        """Returns a local copy, by way of the `maxmargin` format, which can run no code."""
        from maxmargin.model_file import read_archive

        with scratch_file("model.maxmargin") as path:
            self.model(ref).export(path, training_rows=training_rows)
            return read_archive(path)

    def import_file(
        self, name: str, path: str | Path, *, range_file: str | Path | None = None, **query: Any
    ) -> RemoteModel:
        """Makes a version of a file in the `maxmargin` or LIBSVM format."""
        with ExitStack() as opened:
            given = {"file": path, "range": range_file}
            files = {
                part: (part, opened.enter_context(Path(one).open("rb")))
                for part, one in given.items()
                if one is not None
            }
            made = self.transport.json(
                "POST", f"/v1/models/{segment(name)}/import", query, files=files
            )
        self.transport.warn(made["warnings"])
        return self.model(f"{made['name']}@{made['version']}")

    def model(self, ref: str) -> RemoteModel:
        """Returns the model `name`, `name@version` or `name@alias`, without asking the service."""
        return RemoteModel(self, ref)

    def models(self, **query: Any) -> list[Json]:
        """Lists the models."""
        return self.transport.items("/v1/models", query)

    def versions(self, name: str, **query: Any) -> list[Json]:
        """Lists a model's versions."""
        return self.transport.items(f"/v1/models/{segment(name)}/versions", query)

    def aliases(self, name: str) -> list[Json]:
        """Lists a model's aliases, each with its version, canary, shadow and log."""
        return self.transport.items(f"/v1/models/{segment(name)}/aliases", {})

    def history(self, name: str, **query: Any) -> list[Json]:
        """Lists the moves of a model's aliases, oldest first."""
        return self.transport.items(f"/v1/models/{segment(name)}/history", query)

    def outcomes(
        self, name: str, ids: Any, y: Any = None, *, data: Any = None, reading: Json | None = None
    ) -> Json:
        """Reports what came true for these ids. With `data`, `ids` and `y` name its columns."""
        if data is None:
            body = {"ids": list(map(str, ids)), "y": plain_cells(y)}
        else:
            dataset = data if isinstance(data, Mapping) else self.upload(data, **reading or {})
            body = {"dataset": dataset["id"], "ids": ids, "y": y}
        path = f"/v1/models/{segment(name)}/outcomes"
        return self._warned(self.transport.json("POST", path, body=body, may_repeat=True))

    def live(self, name: str, **query: Any) -> list[Json]:
        """Lists each version's real scores and drift, `since` and `until` a time."""
        return self.transport.items(f"/v1/models/{segment(name)}/live", query)

    def dataset_from_log(self, name: str, **query: Any) -> Json:
        """Makes a data set of the logged rows that have outcomes, which `train` takes."""
        return self._warned(self.request("POST", f"/v1/models/{segment(name)}/log", **query))

    def delete_log(self, name: str) -> None:
        """Removes a model's logged rows and outcomes."""
        self.request("DELETE", f"/v1/models/{segment(name)}/log")

    def make_key(self, name: str, role: str, models: Sequence[str] | None = None) -> Json:
        """Returns the `key`, which cannot be read again. The role is predict, read or admin."""
        body = {"name": name, "role": role, "models": models}
        return self._warned(self.request("POST", "/v1/keys", body))

    def named_keys(self) -> list[Json]:
        """Lists the named keys."""
        return self.transport.items("/v1/keys", {})

    def revoke_key(self, name: str) -> None:
        """Removes a key, which every machine then refuses within a second."""
        self.request("DELETE", f"/v1/keys/{segment(name)}")

    def rights(self) -> Json:
        """Returns the name, the role and the models of this client's key."""
        found: Json = self.request("GET", "/v1/key")
        return found

    def _warned(self, answer: Json) -> Json:
        self.transport.warn(answer["warnings"])
        return answer

    def delete_alias(self, name: str, alias: str) -> None:
        """Removes an alias, and keeps its version."""
        self.transport.json("DELETE", self.alias_path(name, alias))

    @staticmethod
    def alias_path(name: str, alias: str) -> str:
        """Returns the path of an alias's route."""
        return f"/v1/models/{segment(name)}/aliases/{segment(alias)}"

    def upload(self, data: Any, y: Any = None, **reading: Any) -> Json:
        """Returns the data set. One that the service already has is not sent again."""
        return uploads.upload(self.transport, data, y, reading, shown=self._shown)

    def datasets(self, **query: Any) -> list[Json]:
        """Lists the data sets."""
        return self.transport.items("/v1/datasets", query)

    def dataset(self, dataset_id: str) -> Json:
        """Returns a data set's description."""
        found: Json = self.request("GET", f"/v1/datasets/{segment(dataset_id)}")
        return found

    def find_rows(self, dataset_id: str, rows: Iterable[int]) -> list[Json]:
        """Returns the lines and ids that these rows have in the uploaded file."""
        path, query = f"/v1/datasets/{segment(dataset_id)}/rows", {"rows": ",".join(map(str, rows))}
        found: list[Json] = self.transport.json("GET", path, query)["items"]
        return found

    def classes(self, dataset_id: str, column: str, limit: int = 100) -> list[Json]:
        """Counts the classes that a column would give as a target, the commonest first."""
        path, query = (
            f"/v1/datasets/{segment(dataset_id)}/classes",
            {"column": column, "limit": limit},
        )
        return list(self.transport.json("GET", path, query)["items"])

    def delete_dataset(self, dataset_id: str) -> None:
        """Removes a data set."""
        self.request("DELETE", f"/v1/datasets/{segment(dataset_id)}")

    def jobs(self, **query: Any) -> list[Json]:
        """Lists the jobs."""
        return self.transport.items("/v1/jobs", query)

    def job(self, job_id: str) -> Job:
        """Returns the job with this id."""
        state = self.request("GET", f"/v1/jobs/{segment(job_id)}")
        return Job(self.transport, state, shown=self._shown)

    def delete_job(self, job_id: str) -> None:
        """Removes a job that has ended, with its result."""
        self.request("DELETE", f"/v1/jobs/{segment(job_id)}")

    def playground(self, **fields: Any) -> Any:
        """Fits a small model on points in a plane, and returns what the playground draws."""
        return self.request("POST", "/v1/playground", fields)

    def health(self, probe: str = "ready") -> Any:
        """Raises unless the service is "ready", or "live"."""
        return self.request("GET", f"/health/{segment(probe)}")

    def counters(self) -> str:
        """Returns the service's counters in Prometheus's text format."""
        request = self.transport.request("GET", "/metrics")
        return self.transport.send(request, httpx.Response.read).decode()

    def request(self, method: str, path: str, body: Any = None, **query: Any) -> Any:
        """Any route that speaks JSON, such as those of the Open Inference Protocol under /v2."""
        return self.transport.json(method, path, query, body=body)
