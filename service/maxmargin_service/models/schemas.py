from datetime import datetime
from typing import Annotated, Any, Self

from pydantic import BaseModel, ConfigDict, Field, model_validator

from maxmargin.data.fields import Fields
from maxmargin.estimators.base import Task
from maxmargin_service.models.refs import MAX_VERSION
from maxmargin_service.web.schemas import Label, Notice


class Optimality(BaseModel):
    """The certificate. Over several machines the objectives add up, and the rest is the worst."""

    converged: bool | None = Field(
        description="Null, like the rest, for an imported or a compressed model"
    )
    stop_reason: str
    iterations: int | None
    primal: float | None
    dual: float | None = Field(description="A lower bound on the optimum")
    relative_gap: float | None = Field(description="(primal − dual) / primal")
    kkt_violation: float | None = Field(description="The maximal violating pair's gap")
    approximate: bool = Field(description="Whether it is of the problem's Nyström approximation")


class Score(BaseModel):
    metric: str = Field(description="That of the goal or the search, or else the usual one")
    value: float | None
    standard_error: float | None = Field(None, description="Null if an earlier release trained it")


class VersionSummary(BaseModel):
    name: str
    version: int
    aliases: list[str]
    held: list[Notice] = Field(description="Why a bare name does not serve it; empty for most")
    estimator: dict[str, Any] = Field(description="Every value resolved; null where none applies")
    scale: str | dict[str, float]
    target: str | list[str] | None
    classes: list[Label] | None
    multilabel: bool = Field(False, description="Whether a prediction is a list of classes")
    n_features: int
    selected_features: list[str] | None = Field(
        None, description="Those that the l1 penalty or feature learning kept"
    )
    n_support_vectors: int = Field(
        description="Distinct rows; of a blend, its lead's. The squared hinge may keep most"
    )
    goal: dict[str, Any] | None = None
    threshold: float | None = Field(
        None, description="A goal's or the default model's: a probability, or else a decision value"
    )
    validation_score: Score | None = None
    tags: dict[str, str] = {}
    optimality: Optimality
    warnings: list[Notice]
    dataset: str | None
    job: str | None
    continues: int | None = Field(None, description="The version that an update started from")
    compresses: int | None = Field(None, description="The version that it is a small copy of")
    adjusts: int | None = Field(None, description="The version that it gives another threshold")
    sha256: str = Field(description="The hash of the model file")
    size_bytes: int
    created_at: datetime


class Version(VersionSummary):
    features: list[str] = Field(description="In the order of an array row; x0, x1, … for a matrix")
    settings: dict[str, Any] | None = Field(
        None, description="Its training's settings, as `like` takes them"
    )


class ModelSummary(BaseModel):
    name: str
    version: int = Field(description="The version that the bare name means")
    task: Task | None = Field(None, description="The task of that version")
    validation_score: Score | None = None
    latest_version: int
    n_versions: int
    aliases: dict[str, int]
    created_at: datetime


Number = Annotated[int, Field(ge=1, le=MAX_VERSION)]


class Canary(Fields):
    version: Number
    share: float = Field(ge=0, le=1, description="Of the requests, or of the rows that have ids")


class AliasTarget(Fields):
    version: Number
    force: bool = Field(False, description="Serve a version that is held or would break callers")
    canary: Canary | None = None
    shadow: Number | None = Field(None, description="It predicts too, unseen by callers")
    log: bool | None = Field(None, description="Keep rows and answers. By default as it was")

    @model_validator(mode="after")
    def _other_versions(self) -> Self:
        if self.version in (self.shadow, self.canary and self.canary.version):
            raise ValueError("A canary or a shadow must be another version than the alias's own.")
        return self


class _Split(BaseModel):
    model_config = ConfigDict(from_attributes=True)

    alias: str
    canary: Canary | None
    shadow: int | None
    log: bool
    created_at: datetime


class Alias(_Split):
    name: str
    version: int


class Move(_Split):
    from_version: int | None = Field(description="Null if the alias was new")
    to_version: int | None = Field(description="Null if the alias was deleted")
    overridden: list[str] = Field(description="The codes of the reasons that `force` set aside")
    key: str | None = Field(description="The name of the key that moved it")
