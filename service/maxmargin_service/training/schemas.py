from typing import Annotated, Any, Literal, Self

from pydantic import Field, PositiveFloat, model_validator

from maxmargin.model import TARGET_TRANSFORMS
from maxmargin.preprocessing.scaling import SCALERS
from maxmargin.training import MAX_REPEATS
from maxmargin_service.jobs.submission import JobRequest
from maxmargin_service.tables.cell_rules import CellRules
from maxmargin_service.tables.schemas import ColumnType
from maxmargin_service.training.estimator_fields import EstimatorFields
from maxmargin_service.training.search_fields import SearchFields, SearchStrategy
from maxmargin_service.training.text_fields import TextFields
from maxmargin_service.web.schemas import ROWS_HELP, Body, Id, one_of


class Divide(Body):
    divide: PositiveFloat


class Validation(Body):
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


class Costs(Body):
    false_positive: PositiveFloat
    false_negative: PositiveFloat


class GoalFields(Body):
    """One of these. With two classes, the version stores the threshold that serves it."""

    metric: str | None = Field(None, description="A search's metric, such as f1")
    min_recall: float | None = Field(None, gt=0, le=1, description="At the best precision")
    min_precision: float | None = Field(None, gt=0, le=1, description="At the best recall")
    costs: Costs | None = Field(None, description="Of each kind of mistake")


# No control characters: PostgreSQL cannot read a JSON document that holds a zero byte.
TagText = Annotated[str, Field(max_length=1000, pattern=r"^[^\x00-\x08\x0b-\x1f]*$")]


class LabelledRows(JobRequest):
    dataset: Id | None = Field(None, description="An uploaded data set; or give `x`")
    x: Annotated[list[Any], Field(min_length=1)] | None = Field(None, description=ROWS_HELP)
    y: list[Any] | None = Field(None, description="A label, or a list of them, for each row of `x`")
    target: str | Annotated[list[str], Field(min_length=1)] | None = Field(
        None, description="A table's column to predict; or a 0/1 column for each of several labels"
    )

    @model_validator(mode="after")
    def _one_source(self) -> Self:
        if (self.dataset is None) == (self.x is None):
            raise ValueError("Give the data either as dataset, or as x and y.")
        if self.y is not None and self.x is None:
            raise ValueError("y goes with x. A data set has its own labels, or a target column.")
        return self


Tags = Annotated[
    Annotated[dict[TagText, TagText], Field(max_length=50)] | None,
    Field(description="Notes of your own, kept with the version"),
]


class RowsToFit(LabelledRows):
    weight: str | list[float] | None = Field(None, description="A column, or one for each row")
    time_limit_s: PositiveFloat | None = Field(
        None, description="At the limit, the best model so far is stored, marked as not converged"
    )
    tags: Tags = None


class UpdateRequest(RowsToFit):
    kind = "update"


class TrainRequest(RowsToFit):
    kind = "train"

    like: str | None = Field(
        None, description="A model whose columns, types and settings are the defaults"
    )
    features: Annotated[list[str], Field(min_length=1)] | None = Field(
        None, description="A table's columns to use. By default, all but ids and free text"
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
        None, description="A regressor learns the target's logarithm, and answers in its own units"
    )
    estimator: EstimatorFields | None = None
    validation: Literal["none"] | Validation | None = Field(
        None, description="By default, 5 folds up to 10,000 rows, and a hold-out of 0.2 above"
    )
    search: SearchStrategy | SearchFields | None = Field(
        None, description="Try several estimators, and keep the one that validates best"
    )
    goal: GoalFields | None = Field(None, description="What the model is for")
    seed: int = Field(0, ge=0, lt=2**32)

    @property
    def rules(self) -> CellRules:
        return CellRules.from_fields(dict(self))

    @property
    def searching(self) -> SearchFields | None:
        return SearchFields(strategy=self.search) if isinstance(self.search, str) else self.search

    @property
    def validating(self) -> Validation:
        """With no field set, if the request leaves it out or asks for none."""
        return (
            self.validation
            if isinstance(self.validation, Validation)
            else Validation.model_construct()
        )

    @property
    def datasets(self) -> tuple[str | None, str | None]:
        return self.dataset, self.validating.dataset


DEMO = {
    "x": [{"width": w, "height": h} for w, h in ((1, 1), (1, 2), (2, 1), (4, 3), (4, 4), (3, 4))],
    "y": ["small", "small", "small", "large", "large", "large"],
}
EXAMPLES: dict[str, Any] = {
    "inline": {
        "summary": "Rows in the request",
        "value": {
            **DEMO,
            "estimator": {"type": "svc", "kernel": "linear"},
            "validation": {"folds": 3},
        },
    },
    "dataset": {
        "summary": "An uploaded table (put in its id)",
        "value": {"dataset": "ID", "target": "size"},
    },
    "text": {
        "summary": "Free text",
        "value": {
            "x": [
                {"message": text}
                for text in (
                    "Win a prize now",
                    "Free prize inside",
                    "See you at noon",
                    "Lunch at noon?",
                )
            ],
            "y": ["spam", "spam", "ham", "ham"],
            "text": {"message": "tfidf"},
        },
    },
    "labels": {
        "summary": "Several labels for a row",
        "value": {**DEMO, "y": [[], ["tall"], ["wide"], ["wide"], ["tall", "wide"], ["tall"]]},
    },
    "precomputed": {
        "summary": "A matrix of kernel values",
        "value": {
            "x": [[1, 0.8, 0.1], [0.8, 1, 0.2], [0.1, 0.2, 1]],
            "y": ["a", "a", "b"],
            "estimator": {"kernel": "precomputed"},
        },
    },
    "sparse": {
        "summary": "A linear model that keeps few columns",
        "value": {**DEMO, "estimator": {"kernel": "linear", "loss": "logistic", "penalty": "l1"}},
    },
    "search": {
        "summary": "A grid of candidates",
        "value": {
            **DEMO,
            "validation": {"folds": 3},
            "search": {"grid": {"C": [0.1, 1, 10], "gamma": [0.1, 1]}},
        },
    },
    "best": {
        "summary": "The best model that a few seconds can find",
        "value": {**DEMO, "search": "best", "time_limit_s": 2, "validation": {"folds": 3}},
    },
    "goal": {
        "summary": "A threshold for the costs of the two mistakes, and tags",
        "value": {
            **DEMO,
            "goal": {"costs": {"false_positive": 10, "false_negative": 90}},
            "estimator": {"positive_class": "large"},
            "validation": {"folds": 3},
            "tags": {"campaign": "spring"},
        },
    },
    "features": {
        "summary": "Learned features, with repeated validation",
        "value": {
            **DEMO,
            "scale": "quantile",
            "estimator": {"kernel": "laplacian", "feature_learning": "diagonal"},
            "validation": {"folds": 3, "repeats": 2},
        },
    },
    "forecast": {
        "summary": "A quantity on a log scale, validated on later rows",
        "value": {
            "x": [{"week": week, "price": 5 - week % 3} for week in range(8)],
            "y": [10.5, 21.0, 39.5, 11.0, 19.5, 42.0, 10.0, 20.5],
            "target_transform": "log",
            "validation": {"time": "week", "holdout": 0.25},
        },
    },
    "online": {
        "summary": "A model that can be updated",
        "value": {
            **DEMO,
            "estimator": {"type": "svc", "kernel": "linear", "solver": "sgd"},
            "validation": {"folds": 3},
        },
    },
}
UPDATE_EXAMPLES: dict[str, Any] = {
    "inline": {
        "summary": "After training the example that can be updated",
        "value": {"x": [[0, 1], [5, 4]], "y": ["small", "large"]},
    }
}
