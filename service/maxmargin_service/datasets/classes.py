"""Lists the classes that a column would give as a target."""

import numpy as np
from pydantic import BaseModel

from maxmargin.errors import InvalidRequestError
from maxmargin.tables import labels
from maxmargin.tables.contents import TableContents
from maxmargin.tables.features import ColumnFinder
from maxmargin_service.backend import Backend
from maxmargin_service.datasets import catalog
from maxmargin_service.offload.reply import Reply, schema_reply
from maxmargin_service.web.schemas import Label, Page


class ClassCount(BaseModel):
    label: Label
    n_rows: int


def count_classes(backend: Backend, dataset_id: str, column: str, limit: int) -> Reply:
    if not isinstance(table := catalog.load(backend, dataset_id).contents, TableContents):
        raise InvalidRequestError("This data set is a matrix, so it has no columns to name.")
    target = labels.from_column(table, ColumnFinder(table)(column, "column"), as_text=False)
    classes, counts = np.unique(target.labels, return_counts=True)
    order = np.argsort(-counts, kind="stable")[:limit].tolist()
    items = [ClassCount(label=classes.item(at), n_rows=counts.item(at)) for at in order]
    return schema_reply(Page(total=len(classes), items=items))
