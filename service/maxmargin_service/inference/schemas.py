from typing import Annotated, Any, TypeAlias

from pydantic import BaseModel, Field

from maxmargin_service.web.schemas import Body, Label, Notice

ROWS_HELP = (
    "Each row is an array in the order of the features, an object by name, a sparse row "
    '`{"indices": [3], "values": [0.5]}` counting from 0, or a LIBSVM line. Null is imputed.'
)
Threshold: TypeAlias = Annotated[
    float | None,
    Field(ge=0, le=1, description="With two classes, the probability from which a row is positive"),
]


class PredictRequest(Body):
    instances: list[Any] = Field(min_length=1, description=ROWS_HELP)
    decision_values: bool = Field(False, description="Add each machine's value")
    scores: bool = Field(False, description="Add each class's score, for ranking them")
    threshold: Threshold = None


class Predictions(BaseModel):
    model: str
    version: int
    predictions: list[Label]
    classes: list[Label] | None
    warnings: list[Notice]
    decision_values: list[list[float]] | None = None
    scores: list[list[float]] | None = None
    probabilities: list[list[float]] | None = Field(None, description="If the model has them")
    std: list[float] | None = Field(None, description="For rvr")
