"""The points of a model's charts."""

from pydantic import BaseModel, Field

from maxmargin_service.web.schemas import Label


class Line(BaseModel):
    x: list[float]
    y: list[float]


class Curve(Line):
    thresholds: list[float] | None = Field(
        None, description="Each point's probability, if there are any, or else its decision value"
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
        None, description="The curves of the positive class, or else of each against the rest"
    )
    scatter: Scatter | None = None
    margins: Histogram | None = Field(
        None, description="The rows by their least y·f(x); for one_class, by their decision value"
    )


class ModelCurves(BaseModel):
    training: Curves | None = None
    validation: Curves | None = None
