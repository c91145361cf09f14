"""Makes a data set of the logged rows that have outcomes."""

from typing import Any

import orjson
import polars as pl

from maxmargin import Model
from maxmargin.data.matrices import to_dense
from maxmargin.data.tables import NameIndex
from maxmargin.data.targets import Labels, label_text
from maxmargin.io.contents import Dataset, MatrixContents
from maxmargin.io.formats import read_file
from maxmargin.io.reading import ReadOptions, Request
from maxmargin.preprocessing.instances import is_sparse_row
from maxmargin_service.backend import Backend
from maxmargin_service.datasets import catalog, schemas
from maxmargin_service.errors import ConflictError
from maxmargin_service.inference import log_entries, predictor
from maxmargin_service.live import outcomes
from maxmargin_service.models import log_files
from maxmargin_service.models.resolver import LoadedVersion
from maxmargin_service.offload.reply import Reply, schema_reply

TARGET = "target"  # for a model whose labels had no column


def make_dataset(backend: Backend, loaded: LoadedVersion, window: outcomes.Window) -> Reply:
    """A table has the cells as callers wrote them, so that the next version reads those too."""
    known, model = outcomes.read_all(backend, loaded.name), loaded.model
    parts = [
        entries.select("at", "id", "row").join(known, on="id", how="semi")
        for entries in log_files.read(backend, loaded.name, "predictions")
    ]
    if not (parts and len(scored := outcomes.joined(pl.concat(parts), known, window))):
        raise ConflictError(
            f"No logged row of {loaded.name} has an outcome. Set log on its alias, send ids with "
            "the rows to predict, and post their outcomes.",
            code="no_outcomes",
        )
    rows, labels = log_entries.from_json(scored["row"]), outcomes.labels_for(model, scored["y"])
    with backend.store.scratch() as folder:
        if model.reader.names is None:
            matrix = MatrixContents(predictor.read_rows(model, rows, []), labels)
            dataset = Dataset(matrix, {"format": "npz", "warnings": []})
        else:
            with (path := folder / "log.jsonl").open("wb") as file:
                for record in _records(model, rows, labels):
                    file.write(orjson.dumps(record, option=orjson.OPT_APPEND_NEWLINE))
            request = Request(path, ReadOptions(), backend.settings, folder)
            dataset = read_file(request, "jsonl", path.name)
        row = catalog.store(backend, dataset, f"{loaded.name}-log")
    described = schemas.Dataset.model_validate(catalog.describe(row))
    return schema_reply(described, headers={"Location": f"/v1/datasets/{row.id}"})


def _records(model: Model, rows: list[Any], labels: Labels) -> list[dict[str, Any]]:
    target, features = model.origin.target or TARGET, model.features
    while target in features:
        target = f"{target}_"
    targets = [target] if isinstance(target, str) else target
    index = NameIndex([*features, *targets])
    records = []
    for row, label in zip(rows, labels.tolist(), strict=True):
        if isinstance(row, str) or is_sparse_row(row):
            values = to_dense(predictor.read_rows(model, [row], []))[0].tolist()
            row = dict(zip(features, values, strict=True))
        record = {index.find(name) or name: cell for name, cell in row.items()}
        if isinstance(target, list):
            has = set(map(label_text, label if isinstance(label, list) else [label]))
            record |= {name: int(name in has) for name in target}
        else:
            record[target] = ", ".join(map(label_text, label)) if isinstance(label, list) else label
        records.append(record)
    return records
