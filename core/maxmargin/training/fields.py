"""The one declaration of what a training can be asked, in a request or by keyword."""

from typing import Annotated, Literal, Self

from pydantic import Field, PositiveFloat, model_validator

from maxmargin.data.fields import Fields, Id, one_of
from maxmargin.inference.fields import TargetFields
from maxmargin.pipeline import TARGET_TRANSFORMS
from maxmargin.preprocessing.scaling import SCALERS
from maxmargin.tables.cell_rules import CellRules
from maxmargin.tables.schemas import ColumnType
from maxmargin.training.estimator_fields import EstimatorFields
from maxmargin.training.search_fields import SearchFields, StrategyName
from maxmargin.training.text_fields import TextFields
from maxmargin.training.training import MAX_REPEATS

# A request that sets only these still gets the default model.
OPEN_FIELDS = {"type", "class_weight", "probability", "positive_class", "target_transform"}


class Divide(Fields):
    divide: PositiveFloat


class Validation(Fields):
    """One of folds, holdout and dataset. With only the other fields, the default one."""

    folds: int | None = Field(None, ge=2, le=100)
    holdout: float | None = Field(None, gt=0, lt=1, description="The share of rows held out")
    dataset: Id | None = None
    group: str | None = Field(None, description="A column: rows that share its value stay together")
    time: str | None = Field(
        None, description="A column of dates or numbers: always validate on later rows"
    )
    repeats: int | None = Field(
        None, ge=1, le=MAX_REPEATS, description="Draw the split so many times"
    )
    nested: bool | None = Field(
        None, description="Repeat a search within each fold, for an unbiased score"
    )

    @model_validator(mode="after")
    def _one_method(self) -> Self:
        given = self.model_dump(exclude_none=True)
        options = [name for name in given if name not in ("folds", "holdout", "dataset")]
        if len(given) - len(options) > 1 or not given:
            raise ValueError("Give exactly one of folds, holdout and dataset.")
        if self.dataset and (options := [name for name in options if given[name]]):
            raise ValueError(
                f"{options[0]} goes with folds or holdout, not with a second data set."
            )
        return self


class Costs(Fields):
    false_positive: PositiveFloat
    false_negative: PositiveFloat


class GoalFields(Fields):
    """One of these. With two classes, the version stores the threshold that serves it."""

    metric: str | None = Field(None, description="A search's metric, such as f1")
    min_recall: float | None = Field(None, gt=0, le=1, description="At the best precision")
    min_precision: float | None = Field(None, gt=0, le=1, description="At the best recall")
    costs: Costs | None = Field(None, description="Of each kind of mistake")


# No control characters: PostgreSQL cannot read a JSON document that holds a zero byte.
TagText = Annotated[str, Field(max_length=1000, pattern=r"^[^\x00-\x08\x0b-\x1f]*$")]


Tags = Annotated[
    Annotated[dict[TagText, TagText], Field(max_length=50)] | None,
    Field(description="Notes of your own, kept with the version"),
]


class FitFields(TargetFields):
    """These are the fields of an update, and a training has them too."""

    weight: str | list[float] | None = Field(None, description="A column, or one for each row")
    time_limit_s: PositiveFloat | None = Field(
        None, description="At the limit, the best model so far is stored, marked as not converged"
    )
    tags: Tags = None


class TrainFields(FitFields):
    """These are a training request's fields beside its data, and the keywords of `train`."""

    features: Annotated[list[str], Field(min_length=1)] | None = Field(
        None, description="A table's columns to use. By default, all but ids and names"
    )
    ignore: list[str] | None = Field(None, description="A table's columns to leave out")
    types: dict[str, ColumnType] | None = Field(None, description="Overrides, by column")
    text: dict[str, TextFields] | None = Field(
        None, description="Columns of free text, and how to encode each"
    )
    missing: list[str] | None = Field(
        None, max_length=200, description="Markers of a missing cell, as an upload's `missing`"
    )
    case_sensitive: bool | None = Field(None, description="As an upload's `case_sensitive`")
    scale: Annotated[str, one_of(SCALERS)] | Divide | None = Field(
        None, description="By default standard for a table, if the kernel allows; else none"
    )
    target_transform: Annotated[str, one_of(TARGET_TRANSFORMS)] | None = Field(
        None, description="A regressor learns the log or the sqrt, and answers in its own units"
    )
    estimator: EstimatorFields | None = None
    validation: Literal["none"] | Validation | None = Field(
        None, description="By default, 5 folds up to 10,000 rows, and a hold-out of 0.2 above"
    )
    search: Literal["none"] | StrategyName | SearchFields | None = Field(
        None,
        description="Try several estimators, and keep the one that validates best. none fits "
        "the estimator as it is, in place of the default model",
    )
    goal: GoalFields | None = Field(None, description="What the model is for")
    seed: int = Field(0, ge=0, lt=2**32)

    @property
    def rules(self) -> CellRules:
        return CellRules.from_fields(dict(self))

    @property
    def searching(self) -> SearchFields | None:
        if isinstance(self.search, str):
            return None if self.search == "none" else SearchFields(strategy=self.search)
        return self.search

    @property
    def validating(self) -> Validation:
        """With no field set, if the request leaves it out or asks for none."""
        return (
            self.validation
            if isinstance(self.validation, Validation)
            else Validation.model_construct()
        )
