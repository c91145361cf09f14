from typing import Any, Literal

from pydantic import BaseModel, Field

from maxmargin.data.fields import Fields
from maxmargin.explanation import DEFAULT_TOP, TermKind
from maxmargin_service.web.schemas import ROWS_HELP, Label, Notice, RowLabel

MAX_ROWS = 1000


class ExplainRequest(Fields):
    instances: list[Any] = Field(min_length=1, max_length=MAX_ROWS, description=ROWS_HELP)
    top: int = Field(DEFAULT_TOP, ge=1, le=2**31, description="How many contributions to list")
    machine: int | None = Field(
        None,
        ge=0,
        description="By default, the predicted class's, or the one against its runner-up",
    )
    by: Literal["columns"] | None = Field(
        None, description="Shapley values of the row's columns, for any model"
    )
    include: Literal["features"] | None = Field(None, description="Add each vector's features")


class VectorTerm(BaseModel):
    """contribution = coefficient · kernel_value"""

    row: int | None = Field(description="Its position in the data set; null for a landmark")
    label: RowLabel | None
    landmark: int | None = Field(None, description="Its number, in a model with `n_components`")
    kernel_value: float
    coefficient: float
    contribution: float
    features: Any = Field(None, description="As the row was given; a landmark's, as preprocessed")


class WordTerm(BaseModel):
    word: str
    contribution: float


class FeatureTerm(BaseModel):
    name: str
    value: Any = Field(description="As it was given; null if it was imputed")
    contribution: float = Field(
        description="Its Shapley value, or its weight times its preprocessed value"
    )
    words: list[WordTerm] | None = Field(None, description="A TF-IDF column's words, largest first")


class Explanation(BaseModel):
    prediction: RowLabel
    machine: int | None = Field(description="Null for knn")
    positive: Label | None = Field(description="The class that a positive contribution favours")
    negative: Label | None
    decision_value: float
    baseline: float | None = Field(None, description="A typical row's decision value")
    contributions: list[VectorTerm] | list[FeatureTerm] = Field(description="The largest first")
    remainder: float = Field(description="The decision value minus these and any baseline")
    intercept: float | None = Field(
        None, description="The part of the remainder that all rows share; absent with `by=columns`"
    )


class Explanations(BaseModel):
    model: str
    version: int
    terms: TermKind = Field(description="What the contributions come from")
    total: int
    items: list[Explanation]
    warnings: list[Notice]
