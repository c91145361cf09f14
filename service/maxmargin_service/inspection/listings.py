"""A model's scores, and pages of its columns, machines and support vectors, written in pieces."""

from collections.abc import Iterable
from typing import Any

from pydantic import BaseModel

from maxmargin import Model
from maxmargin.data.tables import Table
from maxmargin.explanation import inspection
from maxmargin_service.inspection.schemas import Machine, Metrics, SupportVector
from maxmargin_service.offload.lanes import JSON_OBJECT_S, JSON_VALUE_S
from maxmargin_service.offload.reply import Items, Reply, json_reply, schema_reply


def scores(metrics: dict[str, Any]) -> Reply:
    complete = Metrics.model_validate({"search": None, "baselines": None, **metrics})
    return schema_reply(complete, exclude_unset=True)


def columns(model: Model, numbers: range) -> Reply:
    # The schema is bypassed, since it would take a minute over millions of columns.
    return json_reply(inspection.describe_preprocessing(model, numbers, Items))


def learned_features(model: Model) -> Reply:
    return json_reply(inspection.describe_features(model))


def machines(model: Model, numbers: range, **options: Any) -> Reply:
    items = (inspection.describe_machine(model, at, **options) for at in numbers)
    return _page(len(model.estimator.machines_), Machine, items)


def support_vectors(model: Model, span: slice, with_features: bool, **filters: Any) -> Reply:
    vectors = inspection.SupportVectors(model)
    entries = vectors.select(**filters)
    items = vectors.describe(entries[span], with_features=with_features)
    return _page(len(entries), SupportVector, items)


def seconds_for_vectors(model: Model, limit: int, with_features: bool) -> float:
    """Estimates roughly how long a page of support vectors takes, for choosing a lane."""
    data = model.support_data
    n_vectors, n_machines = len(model.support_rows), len(model.estimator.machines_)
    n_entries = n_vectors * (1 if model.classes_ is None else len(model.classes_))  # at most
    n_values = data.shape[1] if isinstance(data, Table) else data.size / max(1, n_vectors)
    item_s = JSON_OBJECT_S + with_features * n_values * JSON_VALUE_S
    return float((n_entries + 10 * n_machines) * JSON_VALUE_S + min(n_entries, limit) * item_s)


def _page(total: int, kind: type[BaseModel], items: Iterable[dict[str, Any]]) -> Reply:
    return json_reply({"total": total, "items": Items(map(kind.model_validate, items), at_once=1)})
