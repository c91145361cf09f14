"""Finds rows in the user's file: their lines, and their ids."""

from typing import Any

from pydantic import BaseModel, Field

from maxmargin.errors import InvalidRequestError
from maxmargin.tables.contents import TableContents
from maxmargin_service.backend import Backend
from maxmargin_service.datasets import catalog
from maxmargin_service.offload.reply import Reply, schema_reply
from maxmargin_service.web.schemas import Page

MAX_IDS = 3


class RowPlace(BaseModel):
    row: int = Field(description="Its position in the data set, from 0")
    line: int | None = Field(description="Its line in a text file or a sheet, from 1")
    ids: dict[str, str | None] = Field(description="Its cells in the columns that name the rows")


def locate(backend: Backend, dataset_id: str, rows: list[int]) -> Reply:
    dataset = catalog.load(backend, dataset_id)
    if max(rows) >= (n_rows := dataset.shape[0]):
        raise InvalidRequestError(
            f"There is no row {max(rows)}: the data set has {n_rows}, from 0."
        )
    lines, ids = dataset.lines, dict[str, list[Any]]()
    if isinstance(table := dataset.contents, TableContents):
        for name, at in list(dataset.id_columns.items())[:MAX_IDS]:
            ids[name] = table.column(at).stored.gather(rows).to_list()
    items = [
        RowPlace(
            row=row,
            line=None if lines is None else lines.item(row),
            ids={name: cells[at] for name, cells in ids.items()},
        )
        for at, row in enumerate(rows)
    ]
    return schema_reply(Page(total=len(items), items=items))
