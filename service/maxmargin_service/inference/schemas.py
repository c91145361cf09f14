from typing import Any

from pydantic import BaseModel, Field

from maxmargin.data.fields import Fields
from maxmargin.inference.fields import Interval, Threshold
from maxmargin_service.web.schemas import ROWS_HELP, Label, Notice, RowLabel


class PredictRequest(Fields):
    instances: list[Any] = Field(min_length=1, description=ROWS_HELP)
    decision_values: bool = Field(False, description="Add each machine's value")
    scores: bool = Field(False, description="Add each class's score, for ranking them")
    threshold: Threshold = None
    interval: Interval = None


class Predictions(BaseModel):
    model: str
    version: int
    predictions: list[RowLabel]
    classes: list[Label] | None
    warnings: list[Notice]
    decision_values: list[list[float]] | None = None
    scores: list[list[float]] | None = None
    probabilities: list[list[float]] | None = Field(None, description="If the model has them")
    std: list[float] | None = Field(None, description="The standard deviations, for rvr")
    intervals: list[tuple[float, float]] | None = Field(None, description="Low and high ends")
