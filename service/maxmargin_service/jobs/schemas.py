from datetime import datetime
from typing import Literal, TypeAlias

from pydantic import BaseModel, ConfigDict, Field

from maxmargin_service.database.tables import UNFINISHED
from maxmargin_service.web.schemas import Notice

Status: TypeAlias = Literal["queued", "running", "succeeded", "failed", "cancelled"]


class Progress(BaseModel):
    stage: str = Field(
        description="queued, prepare, embed, search, fit, validation, metrics, predict, store, done"
    )
    fraction: float = Field(0, description="The estimated share of the whole job that is done")
    iterations: int = Field(0, description="The current fit's; at the end, the stored model's")
    kkt_violation: float | None = None
    seconds_left: float | None = Field(None, description="An estimate, after the first few seconds")


class Moment(Progress):
    seconds: float = Field(description="Since the job first started")


class Job(BaseModel):
    model_config = ConfigDict(from_attributes=True)

    id: str
    kind: str
    status: Status
    model: str
    version: int | None = Field(description="The version that it made, or that it applies")
    dataset: str | None
    progress: Progress
    error: Notice | None
    warnings: list[Notice]
    fit_seconds: float | None = Field(description="The final fit alone, with its certificate")
    tries: int = Field(description="Above 1 if a worker died on it")
    created_at: datetime
    started_at: datetime | None
    finished_at: datetime | None

    @property
    def ended(self) -> bool:
        return self.status not in UNFINISHED
