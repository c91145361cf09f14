from typing import Any

from pydantic import BaseModel, Field

from maxmargin_service.inspection.schemas import Agreement, Scores
from maxmargin_service.web.schemas import Notice, example


class Compressed(Agreement):
    model: str
    version: int
    warnings: list[Notice]


class VersionScores(BaseModel):
    version: int
    metrics: Scores


class Comparison(BaseModel):
    model: str
    metric: str
    versions: list[VersionScores]
    difference: float | None = Field(description="The second version's metric minus the first's")
    interval: tuple[float, float] | None = Field(description="The difference's 95% interval")
    better: int | None = Field(description="The better version; null if the interval includes 0")
    warnings: list[Notice]


class ColumnDrift(BaseModel):
    name: str
    moved: bool
    psi: float = Field(description="The population stability index")
    p_value: float = Field(description="The chance of such a change in a sample of the same data")
    median: float | None = Field(description="A date counts in days, and a text by its length")
    training_median: float | None
    missing: float = Field(description="The share of its cells that are missing")
    training_missing: float
    unseen: float | None = Field(description="The share with a category that training never saw")
    n_out_of_range: int


class Evaluation(Scores):
    model: str
    version: int
    warnings: list[Notice]


# These are the examples in Swagger UI.
LABELLED: dict[str, Any] = {
    "inline": {"value": {"x": [[0, 1], [5, 4], [2, 2]], "y": ["small", "large", "large"]}}
}
UNLABELLED = {
    "dataset": example("An uploaded data set (put in its id)", dataset="ID", keep=["size"]),
    "ranked": example("With values to rank the rows by", dataset="ID", decision_values=True),
}
TWO_VERSIONS: dict[str, Any] = {
    "inline": {"value": LABELLED["inline"]["value"] | {"versions": [1, "latest"]}}
}
