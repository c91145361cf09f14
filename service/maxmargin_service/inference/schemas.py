from typing import Annotated, Any

from pydantic import BaseModel, Field

from maxmargin.data.fields import Fields
from maxmargin.inference.fields import Interval, MinProbability, Threshold, TopK
from maxmargin_service.web.schemas import ROWS_HELP, Label, Notice, RowLabel

# An id may be sent as a whole number, which then stands for its digits.
Ids = Annotated[
    list[Annotated[str, Field(min_length=1, max_length=256)] | int], Field(min_length=1)
]


class PredictRequest(Fields):
    instances: list[Any] = Field(min_length=1, description=ROWS_HELP)
    decision_values: bool = Field(False, description="Add each machine's value")
    scores: bool = Field(False, description="Add each class's score, for ranking them")
    threshold: Threshold = None
    interval: Interval = None
    min_probability: MinProbability = None
    top_k: TopK = None
    ids: Ids | None = Field(None, description="One for each row, by which it is routed and logged")


class LikelyClass(BaseModel):
    label: Label
    probability: float


class Predictions(BaseModel):
    model: str
    version: int
    versions: list[int] | None = Field(None, description="Each row's, if a canary answered some")
    predictions: list[RowLabel | None] = Field(description="Null only under `min_probability`")
    classes: list[Label] | None
    warnings: list[Notice]
    threshold: float | None = Field(None, description="From it, a row is of the positive class")
    top_k: list[list[LikelyClass]] | None = None
    decision_values: list[list[float]] | None = None
    scores: list[list[float]] | None = None
    probabilities: list[list[float]] | None = Field(None, description="If the model has them")
    std: list[float] | None = Field(None, description="The standard deviations, for rvr")
    intervals: list[tuple[float, float]] | None = Field(None, description="Low and high ends")
