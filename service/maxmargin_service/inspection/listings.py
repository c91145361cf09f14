"""A model's scores, and pages of its columns, machines and support vectors, written in pieces."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, Protocol

from pydantic import BaseModel

from maxmargin import Model
from maxmargin.data.tables import Table
from maxmargin.errors import InvalidInputError
from maxmargin.explanation.inspection import (
    SupportVectors,
    describe_features,
    describe_machine,
    describe_preprocessing,
)
from maxmargin_service.inspection.schemas import Machine, Metrics, SupportVector
from maxmargin_service.offload.lanes import ARRAY_CELL_S, JSON_OBJECT_S, JSON_VALUE_S
from maxmargin_service.offload.reply import Items, Reply, json_reply, schema_reply

MAX_WEIGHTS = 20_000_000  # in one answer
COLUMN_S = 4e-6


class Listing(Protocol):
    @property
    def seconds(self) -> float:
        """A rough estimate, for choosing a lane."""

    def reply(self) -> Reply: ...


@dataclass(frozen=True)
class Columns:
    model: Model
    span: slice

    @property
    def _numbers(self) -> range:
        return range(self.model.preprocessor.n_features)[self.span]

    @property
    def seconds(self) -> float:
        preprocessor = self.model.preprocessor
        return COLUMN_S * (
            len(self._numbers) + max(0, preprocessor.width - preprocessor.n_features)
        )

    def reply(self) -> Reply:
        # Not through the schema, which would take a minute over millions of columns.
        return json_reply(describe_preprocessing(self.model, self._numbers, Items))


@dataclass(frozen=True)
class Machines:
    model: Model
    span: slice
    with_weights: bool
    top: int | None

    def __post_init__(self) -> None:
        each = min(self.top or MAX_WEIGHTS, self.model.estimator.n_features_in_)
        if self.with_weights and each * len(self._numbers) > MAX_WEIGHTS:
            raise InvalidInputError(
                f"That would be over {MAX_WEIGHTS:,} weights. Ask for fewer with limit or top."
            )

    @property
    def _numbers(self) -> range:
        return range(len(self.model.estimator.machines_))[self.span]

    @property
    def seconds(self) -> float:
        weight_s = 2 * JSON_VALUE_S if self.with_weights else ARRAY_CELL_S
        return len(self._numbers) * (JSON_OBJECT_S + self.model.estimator.n_features_in_ * weight_s)

    def reply(self) -> Reply:
        items = (
            describe_machine(self.model, at, with_weights=self.with_weights, top=self.top)
            for at in self._numbers
        )
        return _page(len(self.model.estimator.machines_), Machine, items)


@dataclass(frozen=True)
class Vectors:
    model: Model
    span: slice
    with_features: bool
    machine: int | None
    label: str | None
    kind: str | None
    sort: str | None

    @property
    def seconds(self) -> float:
        model, data = self.model, self.model.support_data
        n_vectors, n_machines = len(model.support_rows), len(model.estimator.machines_)
        n_entries = n_vectors * (1 if model.classes_ is None else len(model.classes_))  # at most
        n_values = data.shape[1] if isinstance(data, Table) else data.size / max(1, n_vectors)
        item_s = JSON_OBJECT_S + self.with_features * n_values * JSON_VALUE_S
        n_items = min(n_entries, self.span.stop - self.span.start)
        return float((n_entries + 10 * n_machines) * JSON_VALUE_S + n_items * item_s)

    def reply(self) -> Reply:
        vectors = SupportVectors(self.model)
        entries = vectors.select(self.machine, self.label, self.kind, self.sort)
        items = vectors.describe(entries[self.span], with_features=self.with_features)
        return _page(len(entries), SupportVector, items)


@dataclass(frozen=True)
class LearnedFeatures:
    model: Model

    @property
    def seconds(self) -> float:
        features = self.model.estimator.solution_.feature_map
        return (
            len(features.kept) * COLUMN_S + features.factors.size * JSON_VALUE_S if features else 0
        )

    def reply(self) -> Reply:
        return json_reply(describe_features(self.model))


@dataclass(frozen=True)
class Scores:
    metrics: dict[str, Any]

    @property
    def seconds(self) -> float:
        n_classes = len((self.metrics.get("training") or {}).get("confusion_matrix") or ())
        return 2 * n_classes**2 * JSON_VALUE_S

    def reply(self) -> Reply:
        metrics = Metrics.model_validate({"search": None, "baselines": None, **self.metrics})
        return schema_reply(metrics, exclude_unset=True)


def _page(total: int, kind: type[BaseModel], items: Iterable[dict[str, Any]]) -> Reply:
    return json_reply({"total": total, "items": Items(map(kind.model_validate, items), at_once=1)})
