"""Records what came true, and finds the logged prediction that each outcome is about."""

from datetime import datetime, timedelta
from typing import Any

import polars as pl

from maxmargin import Model
from maxmargin.data.targets import Labels, label_text
from maxmargin.errors import InvalidRequestError, Notice, listed
from maxmargin.inference.alignment import Signature, column_target, given_target
from maxmargin.inference.evaluation import known_rows
from maxmargin.inference.scored_table import kept_columns
from maxmargin.scoring.evaluation import check_labels
from maxmargin.tables.contents import TableContents
from maxmargin.tables.labels import JSON_KINDS, Target
from maxmargin_service.backend import Backend
from maxmargin_service.database.tables import now
from maxmargin_service.datasets import catalog
from maxmargin_service.inference import log_entries
from maxmargin_service.live.schemas import OutcomesRequest, Recorded
from maxmargin_service.models import log_files
from maxmargin_service.models.resolver import LoadedVersion
from maxmargin_service.offload.reply import Reply, schema_reply
from maxmargin_service.web.bodies import Bulky

MAX_LEAD = timedelta(hours=1)  # of an outcome over its prediction, since clocks disagree

Window = tuple[datetime | None, datetime | None]


def record(backend: Backend, loaded: LoadedVersion, body: Bulky[OutcomesRequest]) -> Reply:
    notices, signature = list[Notice](), Signature.of_model(loaded.model)
    ids, target = _read(backend, signature, body.parsed(), notices)
    if signature.task == "regression":
        check_labels(signature.task, signature, target.labels, len(target.rows))
    elif len(known := known_rows(signature.classes, target.labels)) < len(target.rows):
        detail = (
            f"{len(target.rows) - len(known):,} outcome(s) have a label that version "
            f"{loaded.version} does not know, and count as errors. Its classes are "
            f"{listed(signature.classes)}."  # type: ignore[arg-type]
        )
        notices.append(Notice(code="unknown_label", detail=detail))
    labels = log_entries.as_json(target.labels.tolist())
    columns = {"at": now(), "id": ids.gather(target.rows), "y": labels}
    entries = pl.DataFrame(columns, log_entries.OUTCOMES).drop_nulls("id")
    if len(entries) < len(ids):
        detail = f"Left out {len(ids) - len(entries):,} row(s) that lack an id or an outcome."
        notices.append(Notice(code="missing_target", detail=detail))
    if len(entries):
        log_files.append(backend, loaded.name, "outcomes", entries)
        log_files.tidy(backend, loaded.name, "outcomes")
    return schema_reply(Recorded.model_validate({"n_outcomes": len(entries), "warnings": notices}))


def _read(
    backend: Backend, signature: Signature, asked: OutcomesRequest, notices: list[Notice]
) -> tuple[pl.Series, Target]:
    ids, y = asked.ids, asked.y
    if asked.dataset is None and isinstance(ids, list) and isinstance(y, list):
        if len(ids) != len(y):
            raise InvalidRequestError(f"There are {len(ids):,} ids, but y has {len(y):,} outcomes.")
        return pl.Series(list(map(str, ids))), given_target(y, len(y), signature)
    if asked.dataset is None or isinstance(ids, list) or isinstance(y, list):
        raise InvalidRequestError(
            "Give ids and y as two lists, or give a dataset and name its two columns with them."
        )
    table = signature.contents_of(catalog.load(backend, asked.dataset), notices)
    if not isinstance(table, TableContents):
        raise InvalidRequestError("This data set is a matrix, so it has no column of ids.")
    names = [column.name for column in table.columns]
    name = y or ("y" if "y" in names else signature.origin.target or "y")
    if (target := column_target(table, signature, name, notices)) is None:
        raise InvalidRequestError(f"Name the column of outcomes as y, one of {listed(names)}.")
    id_name = ids or ("id" if "id" in names else "ids")
    return kept_columns(table, [id_name], "ids")[0].cast(pl.String), target


def read_all(backend: Backend, name: str) -> pl.DataFrame:
    parts = log_files.read(backend, name, "outcomes")
    every = pl.concat([pl.DataFrame(schema=log_entries.OUTCOMES), *parts])
    return every.sort("at", maintain_order=True)


def joined(predictions: pl.DataFrame, outcomes: pl.DataFrame, window: Window) -> pl.DataFrame:
    """Adds `y` to the predictions that have an outcome, and keeps those within the window.

    An outcome is about the last prediction of its id before it, so that a customer's answer of May
    does not label that customer's row of June. Of several outcomes for one, the last counts.
    """
    numbered = predictions.sort("at", maintain_order=True).with_row_index("number")
    keys = numbered.select("id", "at", "number")
    asof: dict[str, Any] = {"on": "at", "by": "id", "check_sortedness": False}
    before = outcomes.join_asof(keys, **asof)["number"]
    after = outcomes.join_asof(keys, **asof, strategy="forward", tolerance=MAX_LEAD)["number"]
    matched = outcomes.select("y", number=before.fill_null(after)).drop_nulls("number")
    last = matched.unique("number", keep="last")
    return within(numbered.join(last, on="number", maintain_order="left"), window)


def within(entries: pl.DataFrame, window: Window) -> pl.DataFrame:
    since, until = window
    entries = entries if since is None else entries.filter(pl.col("at") >= since)
    return entries if until is None else entries.filter(pl.col("at") < until)


def labels_for(model: Model, texts: pl.Series) -> Labels:
    """Spells outcomes as this model does, though other versions may have been served meanwhile."""
    values = log_entries.from_json(texts)
    if len({JSON_KINDS.get(type(value)) for value in values}) > 1:
        values = list(map(label_text, values))
    return given_target(values, len(values), Signature.of_model(model)).labels
