"""Where rows are in the user's file: their lines, and their ids."""

from typing import Any

from pydantic import BaseModel, Field

from maxmargin.data.matrices import Indices
from maxmargin_service.backend import Backend
from maxmargin_service.datasets import catalog
from maxmargin_service.datasets.contents import Contents
from maxmargin_service.errors import InvalidRequestError
from maxmargin_service.offload.reply import Reply, schema_reply
from maxmargin_service.tables.contents import TableContents
from maxmargin_service.tables.row_lines import line_numbers
from maxmargin_service.web.schemas import Page

MAX_IDS = 3


class RowPlace(BaseModel):
    row: int = Field(description="Its position in the data set, from 0")
    line: int | None = Field(description="In a text file or a sheet, from 1")
    ids: dict[str, str | None] = Field(description="Its cells in the columns that name the rows")


def lines_of(backend: Backend, dataset_id: str) -> Indices | None:
    with backend.database.reading() as session:
        packed = catalog.get(session, dataset_id).description.get("row_lines")
    return None if packed is None else line_numbers(packed)


def id_columns(contents: Contents | None) -> dict[str, int]:
    """The places, by name, of the columns that number the rows or give each a text of its own."""
    if not isinstance(contents, TableContents):
        return {}
    return {
        column.name: at
        for at, column in enumerate(contents.columns)
        if column.is_id or (column.type == "text" and column.n_distinct == contents.shape[0])
    }


def locate(backend: Backend, dataset_id: str, rows: list[int]) -> Reply:
    with backend.database.reading() as session:
        dataset = catalog.get(session, dataset_id)
        n_rows, is_table = dataset.description["n_rows"], dataset.kind == "table"
    if max(rows) >= n_rows:
        raise InvalidRequestError(
            f"There is no row {max(rows)}: the data set has {n_rows}, from 0."
        )
    lines, ids = lines_of(backend, dataset_id), dict[str, list[Any]]()
    if is_table and isinstance(table := catalog.load(backend, dataset_id), TableContents):
        for name, at in list(id_columns(table).items())[:MAX_IDS]:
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
