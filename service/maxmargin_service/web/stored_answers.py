"""Answers that are read from the database, where a row can hold megabytes of JSON.

The database measures the rows first, so that a child can read them if they are many or large.
"""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, TypeVar

from fastapi import Request, Response
from sqlalchemy import Select, Text, cast, func, literal, select
from sqlalchemy.orm import QueryableAttribute, Session
from starlette.concurrency import run_in_threadpool

from maxmargin_service.backend import Backend
from maxmargin_service.offload.reply import Reply
from maxmargin_service.web.offloading import answer_with

ROW_S = 5e-5
STORED_BYTE_S = 1e-8

Result = TypeVar("Result")


def seconds_to_read(
    session: Session, *, rows: Select[Any], documents: Sequence[QueryableAttribute[Any]]
) -> float:
    """Estimates the time roughly. `documents` are the JSON columns of `rows`."""
    lengths = (func.coalesce(func.length(cast(column, Text)), 0) for column in documents)
    size = sum(lengths, literal(0)).label("size")
    sizes = rows.with_only_columns(size, maintain_column_froms=True).subquery()
    n_rows, n_bytes = session.execute(select(func.count(), func.sum(sizes.c.size))).one()
    return float(n_rows * ROW_S + (n_bytes or 0) * STORED_BYTE_S)


async def stored_answer(
    request: Request, estimate: Callable[[Session], float], read: Callable[[Session], Reply]
) -> Response:
    """Answers with `read`, which must pickle, in the lane that `estimate` calls for."""
    backend = request.app.state.backend
    seconds = await run_in_threadpool(_in_session, backend, estimate)
    return await answer_with(request, seconds, partial(_in_session, backend, read))


def _in_session(backend: Backend, work: Callable[[Session], Result]) -> Result:
    with backend.database.reading() as session:
        return work(session)
