"""Serves a model's methods that take a whole data set. Each runs what the service's job runs."""

from typing import Any

import polars as pl

from maxmargin.data.fields import validated
from maxmargin.data.tables import Data
from maxmargin.errors import Notice
from maxmargin.estimators.parameters import plain
from maxmargin.inference.alignment import Signature
from maxmargin.inference.batches import drift_of
from maxmargin.inference.evaluation import plan_evaluation
from maxmargin.inference.fields import EvaluateFields, LabelErrorsFields, ScoreFields
from maxmargin.inference.label_errors import plan_label_check
from maxmargin.inference.scored_table import plan_scoring
from maxmargin.io.sources import as_dataset, as_source, as_y, reporting
from maxmargin.model import Model
from maxmargin.monitor import Monitor


def read_dataset(model: Model, data: Any, notices: list[Notice]) -> Data:
    with reporting(stacklevel=5) as found:
        return Signature.of_model(model).features_of(as_dataset(data, None, found), notices)


def score(model: Model, data: Any, fields: dict[str, Any]) -> pl.DataFrame:
    with reporting(stacklevel=3) as notices:
        dataset = as_dataset(data, fields.pop("reading", None), notices)
        scoring = plan_scoring(model, dataset, validated(ScoreFields, plain(fields)))
        drift_of(model, scoring.data, scoring.notices)
        table = pl.concat(scoring.batches(Monitor()))
        notices += scoring.notices
    return table


def evaluate(model: Model, data: Any, y: Any, fields: dict[str, Any]) -> dict[str, Any]:
    with reporting(stacklevel=3) as notices:
        source = as_source(data, fields.pop("reading", None), notices)
        request = validated(EvaluateFields, plain(fields))
        scores = (evaluation := plan_evaluation(model, source, as_y(y), request)).run(Monitor())
        notices += evaluation.notices
    return scores


def label_errors(model: Model, data: Any, y: Any, fields: dict[str, Any]) -> pl.DataFrame:
    with reporting(stacklevel=3) as notices:
        source = as_source(data, fields.pop("reading", None), notices)
        check = plan_label_check(
            model, source, as_y(y), validated(LabelErrorsFields, plain(fields))
        )
        table = check.table(Monitor())
        notices += check.notices
    return table
