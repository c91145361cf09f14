"""A job on the service."""

import io
import sys
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import groupby
from typing import Any, Self

import orjson

from maxmargin.client.transport import Json, ServiceError, Transport, segment
from maxmargin.errors import Notice, printable
from maxmargin.runtime.file_formats import TABLE_FORMATS, format_of
from maxmargin.runtime.files import Target
from maxmargin.runtime.progress import job_bar, show_stage

ENDED = ("succeeded", "failed", "cancelled")
SHOWN_WAIT_S, UNSHOWN_WAIT_S = 0.25, 20
RECONNECT_WAIT_S = 1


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
            with _giving_up(transport, "Find it with `maxmargin jobs`.") as hurried:
                cls(hurried, hurried.json("POST", path, **options), shown=shown).cancel()
            raise

    def __repr__(self) -> str:
        return "<Job {id}: {kind} of {model}, {status}>".format_map(self.state)

    def refresh(self, wait_s: float = 0) -> Json:
        """Returns its state, once it has ended or that time has passed."""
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
                remedy = f"Run `maxmargin jobs {self.id} --cancel`."
                with _giving_up(self._transport, remedy) as hurried:
                    self._keep(hurried.json("POST", f"{self._path}/cancel"))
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
                if self._shown and not warned:  # at the end it would be too late
                    warned = [one for one in self.state["warnings"] if one["code"] == "long_job"]
                    for notice in warned:
                        bar.write(printable(notice["detail"]), file=sys.stderr)
                show_stage(
                    bar, progress["stage"], progress["fraction"], progress.get("seconds_left")
                )

    def cancel(self) -> Json:
        """Asks the service to stop the job, and returns its state."""
        return self._keep(self._transport.json("POST", f"{self._path}/cancel", may_repeat=True))

    def delete(self) -> None:
        """Removes it with its result, once it has ended."""
        self._transport.json("DELETE", self._path)

    def events(self) -> Iterator[Json]:
        """Yields the job's state now, and at each change until it ends."""
        return (state for state, _ in groupby(self._states()))

    def _states(self) -> Iterator[Json]:
        """After a cut, a plain request waits for the service, or raises what is wrong."""
        while True:
            for line in self._transport.lines(f"{self._path}/events"):
                if line.startswith("data:"):
                    yield self._keep(orjson.loads(line.removeprefix("data:")))
                    if self.state["status"] in ENDED:
                        return
            yield self.refresh(RECONNECT_WAIT_S)
            if self.state["status"] in ENDED:
                return

    def settings(self) -> Json:
        """Returns its request, less any rows that came in it."""
        asked: Json = self._transport.json("GET", f"{self._path}/settings")
        return asked

    def history(self) -> list[Json]:
        """Lists the job's progress over time."""
        return self._transport.items(f"{self._path}/history", {})

    def drift(self) -> list[Json]:
        """Lists how far each column of the job's data has moved since training."""
        return self._transport.items(f"{self._path}/drift", {})

    def metrics(self) -> Json:
        """Returns the metrics of an evaluation or a comparison."""
        figures: Json = self._transport.json("GET", f"{self._path}/metrics")
        return figures

    def download(self, target: Target, format: str | None = None) -> None:  # noqa: A002
        """Saves its table as "csv" or "parquet". By default the target's name decides."""
        query = {"format": format or format_of(target, TABLE_FORMATS)}
        self._transport.download(f"{self._path}/result", query, target)

    def table(self) -> Any:
        """Returns its table, as a polars frame."""
        import polars as pl

        self.download(content := io.BytesIO(), "parquet")
        return pl.read_parquet(content.getvalue())


@contextmanager
def _giving_up(transport: Transport, remedy: str) -> Iterator[Transport]:
    """A cancel after Ctrl-C gets one short try, and its failure does not hide the interrupt."""
    try:
        yield transport.hurried()
    except ServiceError as error:
        if error.status != 409:  # which says that the job has just ended
            detail = f"The job was not cancelled ({error.code}), and may go on. {remedy}"
            transport.warn([Notice(code="not_cancelled", detail=detail)])
