from typing import Any, Literal, TypeAlias

from pydantic import BaseModel, Field

from maxmargin_service.models.schemas import Optimality
from maxmargin_service.web.schemas import Label

Kind: TypeAlias = Literal["on_margin", "inside_margin", "misclassified"]
SORT_PATTERN = "^-?(machine|row|alpha|coefficient|slack|geometric_margin)$"


class NumericColumn(BaseModel):
    """Encoded as (value − shift) / divisor."""

    name: str
    type: Literal["numeric"]
    impute: float = Field(description="Stands in for a null")
    shift: float
    divisor: float


class CategoricalColumn(BaseModel):
    """Encoded as one 0 or 1 for each category."""

    name: str
    type: Literal["categorical"]
    impute: str | None = Field(description="Stands in for a null")
    categories: list[str]


class Preprocessing(BaseModel):
    scale: str | dict[str, float]
    columns: list[NumericColumn | CategoricalColumn]
    encoded_features: list[str]


class Machine(BaseModel):
    """f(x) = Σ coefficient · k(support vector, x) + scaled_intercept, on preprocessed rows."""

    index: int
    positive: Label
    negative: Label | None = Field(description="Null for all the other classes")
    intercept: float = Field(description="For a linear model, of unscaled input, as `weights` are")
    scaled_intercept: float
    margin_width: float | None = Field(description="2 / ‖w‖, in the space that the solver saw")
    n_support_vectors: int
    optimality: Optimality
    weights: list[float] | dict[str, float] | None = Field(
        None, description="With `include=weights`: one for each encoded feature, or the `top` ones"
    )


class SupportVector(BaseModel):
    machine: int
    row: int = Field(description="Its position in the data set, from 0")
    label: Label
    alpha: float
    coefficient: float = Field(description="Its signed factor in the decision function")
    slack: float
    geometric_margin: float | None
    kind: Kind
    features: Any = Field(None, description="With `include=features`: the row as it was given")


class ClassScores(BaseModel):
    label: Label
    precision: float | None
    recall: float | None
    f1: float | None
    support: int


class Scores(BaseModel):
    n_rows: int = Field(description="How many rows were scored")
    accuracy: float | None
    balanced_accuracy: float | None
    macro_f1: float | None
    roc_auc: float | None
    average_precision: float | None
    log_loss: float | None
    per_class: list[ClassScores]
    confusion_matrix: list[list[int]] = Field(description="Rows are true classes, in their order")


class TrainingScores(Scores):
    sampled: bool = Field(description="Whether a sample stood in for all the training rows")


class ValidationScores(Scores):
    method: Literal["folds", "holdout", "dataset"]
    folds: int | None = None
    holdout: float | None = None


class Metrics(BaseModel):
    training: TrainingScores
    validation: ValidationScores | None
    search: None
