"""A request is the library's fields, with the data that they are for."""

from typing import Annotated, Any, Self

from pydantic import Field, model_validator

from maxmargin import Model
from maxmargin.data.fields import Id
from maxmargin.inference.fields import TargetFields
from maxmargin.io.contents import Source
from maxmargin.training.fields import FitFields, TrainFields
from maxmargin.training.plan import plan_training, plan_update
from maxmargin.training.training import Training
from maxmargin.training.updating import Update
from maxmargin_service.backend import Backend
from maxmargin_service.datasets import catalog
from maxmargin_service.jobs.submission import JobRequest
from maxmargin_service.web.schemas import ROWS_HELP


class LabelledRows(TargetFields, JobRequest):
    dataset: Id | None = Field(None, description="An uploaded data set; or give `x`")
    x: Annotated[list[Any], Field(min_length=1)] | None = Field(None, description=ROWS_HELP)
    y: list[Any] | None = Field(None, description="A label, or a list of them, for each row of `x`")

    @model_validator(mode="after")
    def _one_source(self) -> Self:
        if (self.dataset is None) == (self.x is None):
            raise ValueError("Give the data either as dataset, or as x and y.")
        if self.y is not None and self.x is None:
            raise ValueError("y goes with x. A data set has its own labels, or a target column.")
        return self

    def source(self, backend: Backend) -> Source:
        return self.x or catalog.load(backend, str(self.dataset))


class UpdateRequest(FitFields, LabelledRows):
    kind = "update"

    def plan(self, backend: Backend, model: Model) -> Update:
        return plan_update(model, self.source(backend), self.y, self)


class TrainRequest(TrainFields, LabelledRows):
    kind = "train"

    like: str | None = Field(
        None, description="A model whose columns, types and settings are the defaults"
    )

    @property
    def datasets(self) -> tuple[str | None, str | None]:
        return self.dataset, self.validating.dataset

    def plan(self, backend: Backend) -> Training:
        source, second = self.source(backend), self.validating.dataset
        held_out = None if second is None else catalog.load(backend, second)
        return plan_training(source, self.y, self, backend.settings, held_out)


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
