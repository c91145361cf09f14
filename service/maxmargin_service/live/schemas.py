from typing import Any

from pydantic import BaseModel, Field

from maxmargin.data.fields import Fields, Id
from maxmargin_service.inference.schemas import Ids
from maxmargin_service.inspection.schemas import ColumnDrift, Scores
from maxmargin_service.web.schemas import Notice, Page


class OutcomesRequest(Fields):
    dataset: Id | None = Field(None, description="A table, whose columns `ids` and `y` then name")
    ids: Ids | str | None = Field(None, description="As predict got them")
    y: list[Any] | str | None = Field(
        None, description="What came true for each id. Its column is by default the model's target"
    )


class Recorded(BaseModel):
    n_outcomes: int
    warnings: list[Notice]


class LiveVersion(BaseModel):
    version: int
    n_predictions: int = Field(description="The rows that it predicted, as a shadow too")
    n_shadowed: int = Field(description="Those of them that it predicted as a shadow")
    n_refused: int = Field(description="The rows that it could not predict as a shadow")
    agreement: float | None = Field(
        description="A shadow's share of answers that equal the callers', or a regressor's R²"
    )
    n_outcomes: int = Field(description="The predictions whose outcome is known")
    metrics: Scores | None = Field(description="The scores of those")
    drift: list[ColumnDrift] | None = Field(description="The 100 columns that moved most")
    warnings: list[Notice]


class Live(Page[LiveVersion]):
    n_dropped: int = Field(description="The rows that could not be logged, over the whole log")
