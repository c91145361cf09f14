"""A job on the service."""

import io
import sys
import uuid
from collections.abc import Iterator
from pathlib import Path
from typing import Any, BinaryIO, Self

import orjson

from maxmargin.client.progress import job_bar
from maxmargin.client.transport import Json, ServiceError, Transport, segment

ENDED = ("succeeded", "failed", "cancelled")
SHOWN_WAIT_S, UNSHOWN_WAIT_S = 0.25, 20


class JobFailedError(ServiceError):
    """A job failed, or was cancelled. `job` is its last state."""

    job: Json


class Job:
    """`state` is the job as the service last gave it."""

    def __init__(self, transport: Transport, state: Json, *, shown: bool) -> None:
        self._transport, self._shown = transport, shown
        self.state: Json = state
        self.id: str = state["id"]
        self._path = f"/v1/jobs/{segment(self.id)}"

    @classmethod
    def start(cls, transport: Transport, path: str, body: Json, *, shown: bool) -> Self:
        options: Json = {
            "body": body,
            "may_repeat": True,
            "headers": {"Idempotency-Key": uuid.uuid4().hex},
        }
        try:
            return cls(transport, transport.json("POST", path, **options), shown=shown)
        except KeyboardInterrupt:  # the key finds the job, should the request have got through
            cls(transport, transport.json("POST", path, **options), shown=shown)._give_up()
            raise

    def __repr__(self) -> str:
        return "<Job {id}: {kind} of {model}, {status}>".format_map(self.state)

    def refresh(self, wait_s: float = 0) -> Json:
        """Its state, once it has ended or that time has passed."""
        return self._keep(self._transport.json("GET", self._path, {"wait": wait_s}))

    def _keep(self, state: Json) -> Json:
        self.state = state
        return state

    def wait(self, *, cancel_on_interrupt: bool = True) -> Self:
        """Until it has succeeded, and else it raises `JobFailedError`. Ctrl-C cancels the job."""
        try:
            self._follow()
        except KeyboardInterrupt:
            if cancel_on_interrupt:
                self._give_up()
            raise
        self._transport.warn(self.state["warnings"])
        if self.state["status"] != "succeeded":
            cause = self.state["error"] or {"code": "cancelled", "detail": "The job was cancelled."}
            error = JobFailedError(cause["detail"], code=cause["code"])
            error.job = self.state
            raise error
        return self

    def _follow(self) -> None:
        warned: list[Json] = []
        with job_bar(shown=self._shown) as bar:
            while self.state["status"] not in ENDED:
                progress = self.refresh(SHOWN_WAIT_S if self._shown else UNSHOWN_WAIT_S)["progress"]
                bar.set_description_str(progress["stage"], refresh=False)
                if self._shown and not warned:  # at the end it would be too late
                    warned = [one for one in self.state["warnings"] if one["code"] == "long_job"]
                    for notice in warned:
                        bar.write(notice["detail"], file=sys.stderr)
                bar.update(min(1, progress["fraction"]) - bar.n)

    def _give_up(self) -> None:
        try:
            self.cancel()
        except ServiceError as error:
            if error.status != 409:  # which says that it has just ended
                raise

    def cancel(self) -> Json:
        return self._keep(self._transport.json("POST", f"{self._path}/cancel", may_repeat=True))

    def events(self) -> Iterator[Json]:
        """Its state now, and at each change until it ends."""
        with self._transport.open("GET", f"{self._path}/events") as response:
            for line in response.iter_lines():
                if line.startswith("data:"):
                    yield self._keep(orjson.loads(line.removeprefix("data:")))

    def settings(self) -> Json:
        """Its request, less any rows that came in it."""
        asked: Json = self._transport.json("GET", f"{self._path}/settings")
        return asked

    def history(self) -> list[Json]:
        return self._transport.items(f"{self._path}/history", {})

    def drift(self) -> list[Json]:
        return self._transport.items(f"{self._path}/drift", {})

    def metrics(self) -> Json:
        """Of an evaluation or a comparison."""
        figures: Json = self._transport.json("GET", f"{self._path}/metrics")
        return figures

    def download(self, target: str | Path | BinaryIO, format: str = "csv") -> None:  # noqa: A002
        """Its table, as "csv" or "parquet"."""
        self._transport.download(f"{self._path}/result", {"format": format}, target)

    def table(self) -> Any:
        """Its table, as a polars frame."""
        import polars as pl

        self.download(content := io.BytesIO(), "parquet")
        return pl.read_parquet(content.getvalue())
