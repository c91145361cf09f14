"""What can be asked of a model for a data set, in a request or by keyword."""

from typing import Annotated, TypeAlias

from pydantic import Field

from maxmargin.data.fields import Fields

Threshold: TypeAlias = Annotated[
    float | None,
    Field(
        allow_inf_nan=False,
        description="With two classes, the probability from which a row is positive, in place of "
        "the version's own. For a model with a goal and no probabilities, a decision value",
    ),
]
Interval: TypeAlias = Annotated[
    float | None,
    Field(gt=0, lt=1, description="Add a regressor's intervals, which hold this share of targets"),
]
MinProbability: TypeAlias = Annotated[
    float | None,
    Field(ge=0, le=1, description="The prediction is null where no class has this probability"),
]
TopK: TypeAlias = Annotated[
    int | None, Field(ge=1, le=1000, description="Add so many classes, the likeliest first")
]


class TargetFields(Fields):
    target: str | Annotated[list[str], Field(min_length=1)] | None = Field(
        None, description="A table's column to predict; or a 0/1 column for each of several labels"
    )


class EvaluateFields(TargetFields):
    threshold: Threshold = None
    by: list[str] = Field(
        [], max_length=20, description="Columns whose categories or ranges are scored apart"
    )


class ScoreFields(Fields):
    keep: list[str] = Field([], description="A table's columns to copy beside the predictions")
    threshold: Threshold = None
    decision_values: bool = Field(False, description="Add each machine's value")
    scores: bool = Field(False, description="Add each class's score")
    interval: Interval = None
    min_probability: MinProbability = None
    top_k: TopK = None
    reasons: int | None = Field(
        None, ge=1, le=100, description="Add so many columns behind each answer, and `flags`"
    )
    flags: bool = Field(False, description="Name each row's unseen and far values")
    least_certain: int | None = Field(
        None, ge=1, le=1_000_000, description="List only so many rows, the least certain first"
    )


class LabelErrorsFields(TargetFields):
    keep: list[str] | None = Field(
        None, description="A table's columns to copy; by default its ids"
    )
    top: int = Field(1000, ge=1, le=1_000_000, description="The most rows to list")
