from typing import Any

from pydantic import Field

from maxmargin_service.inspection.schemas import Scores
from maxmargin_service.jobs.submission import JobRequest
from maxmargin_service.training.schemas import LabelledRows
from maxmargin_service.web.schemas import Id, Notice, Threshold


class EvaluateRequest(LabelledRows):
    kind = "evaluate"

    threshold: Threshold = None


class ScoreRequest(JobRequest):
    kind = "score"

    dataset: Id
    keep: list[str] = Field([], description="A table's columns to copy beside the predictions")
    threshold: Threshold = None


class Evaluation(Scores):
    model: str
    version: int
    warnings: list[Notice]


EVALUATE_EXAMPLES: dict[str, Any] = {
    "inline": {"value": {"x": [[0, 1], [5, 4], [2, 2]], "y": ["small", "large", "large"]}}
}
SCORE_EXAMPLES: dict[str, Any] = {
    "dataset": {
        "summary": "An uploaded data set (put in its id)",
        "value": {"dataset": "ID", "keep": ["size"]},
    }
}
