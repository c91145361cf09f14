"""The columns of the log of predictions. A shadow's have the same names, after `shadow_`."""

from typing import Any

import numpy as np
import orjson
import polars as pl

from maxmargin import Model
from maxmargin.data.label_sets import object_array
from maxmargin.data.matrices import Floats
from maxmargin.estimators.base import Prediction
from maxmargin_service.offload.reply import dumps

VALUES = pl.List(pl.Float64)
KEYS: dict[str, Any] = {"at": pl.Datetime("us", "UTC"), "id": pl.String}
# A row and a label are JSON. Where there are no scores, their column has the decision values.
ANSWER: dict[str, Any] = {
    "version": pl.Int32,
    "label": pl.String,
    "scores": VALUES,
    "probabilities": VALUES,
}
SHADOW = {f"shadow_{name}": kind for name, kind in ANSWER.items()}
PREDICTIONS = pl.Schema({**KEYS, "row": pl.String, **ANSWER, **SHADOW})
OUTCOMES = pl.Schema({**KEYS, "y": pl.String})


def as_json(labels: list[Any]) -> pl.Series:
    return pl.Series(list(map(dumps, labels)), dtype=pl.Binary).cast(pl.String)


def from_json(texts: pl.Series) -> list[Any]:
    values: list[Any] = orjson.loads(f"[{texts.str.join(',').item()}]")
    return values


def answer_columns(version: int, prediction: Prediction) -> pl.DataFrame:
    scores = prediction.decision_values if prediction.scores is None else prediction.scores
    values = {"scores": scores, "probabilities": prediction.probabilities}
    lists = {name: pl.Series(one).arr.to_list() for name, one in values.items() if one is not None}
    labels = pl.DataFrame({"label": as_json(prediction.labels.tolist()), **lists})
    return labels.with_columns(version=version)


def prediction_of(model: Model, entries: pl.DataFrame) -> Prediction:
    """Undoes `answer_columns`."""

    def values(name: str) -> Floats | None:
        if (column := entries[name]).has_nulls():
            return None
        return column.list.to_array(len(column[0])).to_numpy(writable=True)

    given = from_json(entries["label"])
    labels = object_array(given) if model.is_multilabel else np.array(given)
    if model.classes_ is None:
        return Prediction(labels, decision_values=values("scores"))
    return Prediction(labels, None, values("scores"), values("probabilities"))


def complete(entries: pl.DataFrame) -> pl.DataFrame:
    """Gives the entries all of the columns, with nulls in those that they lack."""
    return entries.select(
        (pl.col(name) if name in entries else pl.lit(None)).cast(kind).alias(name)
        for name, kind in PREDICTIONS.items()
    )
