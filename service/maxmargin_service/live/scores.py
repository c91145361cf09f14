"""Sums up each version's logged predictions: how many, how right, and on what kind of rows."""

from collections import Counter
from contextlib import suppress
from typing import Any

import numpy as np
import polars as pl

from maxmargin import Model
from maxmargin.errors import InvalidInputError, Notice
from maxmargin.inference.batches import drift_of
from maxmargin.inference.evaluation import check_known_labels, scores_of
from maxmargin.preprocessing.profile import SAMPLE_ROWS
from maxmargin.scoring.metrics import regression_metrics
from maxmargin_service.backend import Backend
from maxmargin_service.errors import NotFoundError
from maxmargin_service.inference import log_entries, predictor
from maxmargin_service.jobs.requests import load_version
from maxmargin_service.live import outcomes
from maxmargin_service.live.schemas import Live
from maxmargin_service.models import log_files
from maxmargin_service.models.refs import Ref
from maxmargin_service.offload.reply import Reply, schema_reply

MAX_DRIFT_COLUMNS = 100
SAMPLE_BYTES = 32 << 20  # of each version's rows


def report(backend: Backend, name: str, window: outcomes.Window, span: slice) -> Reply:
    """Holds in memory only the answers that have an outcome, and a sample of each version's."""
    known, random = outcomes.read_all(backend, name), np.random.default_rng(0)
    counts, labelled, samples = Counter[tuple[int, str]](), [], dict[int, pl.DataFrame]()
    for entries in map(_by_version, log_files.read(backend, name, "predictions")):
        labelled.append(entries.drop("row").drop_nulls("label").join(known, on="id", how="semi"))
        for (version,), part in outcomes.within(entries, window).group_by("version"):
            answered = part.drop_nulls("label").select("row", "label", "served")
            counts[version, "n_predictions"] += len(answered)
            counts[version, "n_shadowed"] += answered["served"].count()
            counts[version, "n_refused"] += len(part) - len(answered)
            drawn = answered.with_columns(draw=random.random(len(answered)))
            samples[version] = _sample(pl.concat([samples.get(version, drawn[:0]), drawn]))
    items = []
    for version in sorted(samples)[span]:
        matched = pl.concat(part.filter(version=version) for part in labelled)
        scored = outcomes.joined(matched, known, window)
        item: dict[str, Any] = {field: n for (at, field), n in counts.items() if at == version}
        item |= {"version": version, "n_outcomes": len(scored), "warnings": []}
        item |= dict.fromkeys(("metrics", "drift", "agreement"))
        with suppress(NotFoundError):  # a deleted version keeps only its counts
            model = load_version(backend, Ref(name, str(version)))[1]
            item["metrics"] = _metrics(model, scored, item["warnings"])
            item["drift"] = _drift(model, samples[version], item["warnings"])
            item["agreement"] = _agreement(model, samples[version].drop_nulls("served"))
        items.append(item)
    with backend.database.reading() as session:
        page = {"total": len(samples), "n_dropped": log_files.count_dropped(session, name)}
    return schema_reply(Live.model_validate(page | {"items": items}), exclude_unset=True)


def _by_version(entries: pl.DataFrame) -> pl.DataFrame:
    """Gives each shadow's answer an entry of its own, with the caller's label as `served`."""
    shared, none = ("at", "id", "row"), pl.lit(None, pl.String)
    own = entries.select(*shared, *log_entries.ANSWER, served=none)
    renamed = {name: f"shadow_{name}" for name in log_entries.ANSWER}
    beside = entries.drop_nulls("shadow_version").select(*shared, **renamed, served="label")
    return pl.concat([own, beside])


def _sample(entries: pl.DataFrame) -> pl.DataFrame:
    """Keeps the rows with the least draws, which are a fair sample of all that came."""
    size = pl.col("row").str.len_bytes().fill_null(0).cast(pl.Int64).cum_sum()
    return entries.sort("draw").head(SAMPLE_ROWS).filter(size <= SAMPLE_BYTES)


def _metrics(model: Model, scored: pl.DataFrame, notices: list[Notice]) -> dict[str, Any] | None:
    if not len(scored):
        return None
    try:
        check_known_labels(model, labels := outcomes.labels_for(model, scored["y"]), notices)
        return scores_of(model, labels, log_entries.prediction_of(model, scored))
    except InvalidInputError as error:
        notices.append(error.notice)
        return None


def _drift(model: Model, sample: pl.DataFrame, notices: list[Notice]) -> list[Any] | None:
    if not (rows := log_entries.from_json(sample["row"].drop_nulls())):
        return None
    figures = drift_of(model, predictor.read_rows(model, rows, []), notices)
    return figures and figures[:MAX_DRIFT_COLUMNS]


def _agreement(model: Model, shadowed: pl.DataFrame) -> float | None:
    if not len(shadowed):
        return None
    served, own = (log_entries.from_json(shadowed[name]) for name in ("served", "label"))
    if model.estimator.task == "regression" and all(type(one) is float for one in served):
        r2: float | None = regression_metrics(np.array(served), np.array(own))["r2"]
        return r2
    return float(np.mean([one == other for one, other in zip(served, own, strict=True)]))
