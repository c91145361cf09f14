from typing import Annotated, Any, Literal

from pydantic import BaseModel, Field

from maxmargin.data.fields import Fields
from maxmargin.training.estimator_fields import EstimatorFields
from maxmargin_service.inspection.schemas import Kind
from maxmargin_service.models.schemas import Optimality
from maxmargin_service.web.schemas import Notice

EXTENT = 3
MAX_POINTS = 300
MAX_CLASSES = 5
MAX_RESOLUTION = 100
MAX_SECONDS = 1.0

Coordinate = Annotated[float, Field(ge=-EXTENT, le=EXTENT)]


class Sketch(Fields):
    points: list[Annotated[list[Coordinate], Field(min_length=2, max_length=2)]] = Field(
        min_length=1,
        max_length=MAX_POINTS,
        description="A regressor learns the second coordinate from the first",
    )
    labels: list[Annotated[int, Field(ge=0, lt=MAX_CLASSES)]] | None = Field(
        None, max_length=MAX_POINTS, description="Each point's class; for classifiers only"
    )
    names: list[Annotated[str, Field(max_length=20)]] | None = Field(
        None, max_length=MAX_CLASSES, description="What messages call the classes, in rising order"
    )
    estimator: EstimatorFields = Field(EstimatorFields(), description="By default an RBF svc")
    resolution: int = Field(80, ge=2, le=MAX_RESOLUTION, description="Grid points along an axis")
    time_limit_s: float = Field(
        MAX_SECONDS, gt=0, le=MAX_SECONDS, description="At the limit, the best so far is drawn"
    )


class Region(BaseModel):
    """Values on the grid, row after row from the bottom left."""

    label: int
    lead: list[float] = Field(description="It is above 0 where this class is predicted")
    margin: list[float] | None = Field(description="The least y·f(x): 1 on this class's margin")


class FittedLine(BaseModel):
    values: list[float] = Field(description="The prediction at each point of `axis`")
    spread: list[float] | None = Field(description="Half the tube's height, or rvr's `std`")


class MarkedPoint(BaseModel):
    row: int
    kind: Kind | None = Field(
        description="misclassified if the model errs, or else its worst kind in any machine"
    )


class Drawing(BaseModel):
    axis: list[float] = Field(description="The grid's coordinates, the same in both directions")
    regions: list[Region] = Field(description="One for each class, or one_class's normal region")
    curve: FittedLine | None = Field(description="A regressor's predictions")
    support_vectors: list[MarkedPoint]
    misclassified: list[int] = Field(description="The points that a classifier gets wrong")
    margin_width: float | None = Field(description="The narrowest margin of any machine")
    metric: Literal["accuracy", "rmse", "outlier_share"]
    score: float = Field(description="That metric, on the points themselves")
    optimality: Optimality
    warnings: list[Notice]
    fit_seconds: float


class Outcome(BaseModel):
    """As with a job, points that the method cannot fit are an outcome and not a refusal."""

    drawing: Drawing | None = None
    error: Notice | None = None


EXAMPLES: dict[str, Any] = {
    "xor": {
        "summary": "XOR with a kernel",
        "value": {
            "points": [[-1, -1], [1, 1], [-1, 1], [1, -1]],
            "labels": [0, 0, 1, 1],
            "estimator": {"type": "svc", "kernel": "rbf", "hard_margin": True},
            "resolution": 4,
        },
    }
}
