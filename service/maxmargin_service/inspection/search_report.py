from typing import Any

from pydantic import BaseModel, Field

from maxmargin_service.web.schemas import Notice


class Candidate(BaseModel):
    params: dict[str, Any]
    training: float | None = Field(description="The metric on the rows that its folds trained on")
    validation: float | None = Field(description="And on those that they held out")
    n_rows: int = Field(description="How many rows a fold trained on")
    dropped: bool = Field(description="Dropped early: its scores are from fewer rows or folds")
    error: Notice | None = Field(description="Why it has no scores")


class SearchReport(BaseModel):
    metric: str
    best: dict[str, Any] = Field(description="The `params` of the candidate that was refitted")
    candidates: list[Candidate]
