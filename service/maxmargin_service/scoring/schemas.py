from typing import Annotated, Any

from pydantic import BaseModel, Field

from maxmargin.data.fields import one_of
from maxmargin_service.inspection.schemas import Agreement, Group, Scores
from maxmargin_service.web.schemas import Notice, example

MEDIA_TYPES = {"csv": "text/csv", "parquet": "application/vnd.apache.parquet"}
TableFormat = Annotated[str, one_of(MEDIA_TYPES)]


class Compressed(Agreement):
    model: str
    version: int
    warnings: list[Notice]


class VersionScores(BaseModel):
    version: int
    metrics: Scores | None = Field(description="Null if no row was left to score")


class Comparison(BaseModel):
    model: str
    metric: str
    versions: list[VersionScores]
    n_seen: int = Field(0, description="The rows that were left out, since one was trained on them")
    difference: float | None = Field(description="The second version's metric minus the first's")
    interval: tuple[float, float] | None = Field(description="The difference's 95% interval")
    better: int | None = Field(description="The better version; null if the interval includes 0")
    warnings: list[Notice]


class Evaluation(Scores):
    model: str
    version: int
    n_seen: int | None = Field(None, description="The rows that it was trained on, if it knows")
    groups: list[Group] | None = Field(None, description="With `by`")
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
