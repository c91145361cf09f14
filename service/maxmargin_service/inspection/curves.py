"""The points of a model's charts."""

from pydantic import BaseModel, Field

from maxmargin_service.models.dependencies import Loaded
from maxmargin_service.web.schemas import Label
from maxmargin_service.web.strict_route import strict_router

router = strict_router("/v1/models/{ref}", "Inspection")


class Line(BaseModel):
    x: list[float]
    y: list[float]


class Curve(Line):
    thresholds: list[float] | None = Field(
        None, description="Of each point: a probability if there are any, or else a decision value"
    )


class Calibration(Line):
    counts: list[int] = Field(description="The rows in each bin")


class ClassCurves(BaseModel):
    label: Label
    roc: Curve = Field(description="The true positive rate, by the false positive rate")
    precision_recall: Curve = Field(description="Precision, by recall")
    calibration: Calibration | None = Field(description="The class's share, by its probability")


class Scatter(BaseModel):
    actual: list[float]
    predicted: list[float]


class Histogram(BaseModel):
    edges: list[float] = Field(description="The outermost bins also count what lies beyond them")
    counts: list[int]


class Curves(BaseModel):
    """Curves that do not suit the model are null."""

    n_rows: int
    per_class: list[ClassCurves] | None = Field(
        None, description="Of the positive class, or else of each against the rest"
    )
    scatter: Scatter | None = None
    margins: Histogram | None = Field(
        None, description="Of each row's least y·f(x); for one_class, of its decision value"
    )


class ModelCurves(BaseModel):
    training: Curves | None = None
    validation: Curves | None = None


@router.get("/curves", summary="ROC, precision-recall, calibration and margins")
def model_curves(loaded: Loaded) -> ModelCurves:
    """From the same predictions as the metrics, thinned to a bounded number of points."""
    return ModelCurves.model_validate(loaded.model.curves)
