"""From a request to the library's `Training`. Building it makes every check that needs no fit."""

from typing import Literal

import numpy as np

from maxmargin.errors import InvalidInputError, Notice
from maxmargin.splits import Folds, Holdout
from maxmargin.training import Examples, Training
from maxmargin_service.backend import Backend
from maxmargin_service.datasets import catalog
from maxmargin_service.training.estimator_fields import EstimatorFields, build_estimator
from maxmargin_service.training.examples import Selection, align_examples, select_examples
from maxmargin_service.training.inline import read_inline
from maxmargin_service.training.schemas import Divide, TrainRequest, Validation

MOST_CLASSES_GUESSED = 50


def plan_training(backend: Backend, request: TrainRequest) -> Training:
    notices: list[Notice] = []
    if request.dataset is not None:
        contents = catalog.load(backend, request.dataset)
    else:
        contents = read_inline(request.x or [], backend.settings, notices)
    selection = select_examples(contents, request, notices)
    fields = request.estimator or EstimatorFields()
    type_name = fields.type or _default_type(selection, notices)
    _check_class_count(selection, backend.settings.max_classes)
    return Training(
        examples=selection.examples,
        estimator=build_estimator(fields, type_name, backend.settings),
        scale=request.scale.model_dump() if isinstance(request.scale, Divide) else request.scale,
        validation=_validation(backend, request, selection, notices),
        seed=request.seed,
        origin=selection.origin,
        notices=notices,
    )


def _default_type(selection: Selection, notices: list[Notice]) -> str:
    labels = selection.examples.labels
    if labels.dtype.kind not in "iuf" or selection.target_type == "categorical":
        return "svc"
    distinct = np.unique(labels)
    if len(distinct) > MOST_CLASSES_GUESSED or (distinct % 1).any():
        raise InvalidInputError(
            f"The target is a quantity, with {len(distinct)} different values, and svc predicts "
            'classes. If each value is a class, say so with "estimator": {"type": "svc"}.',
            code="continuous_target",
        )
    if len(distinct) > 2:
        detail = (
            f"The target has {len(distinct)} different whole numbers, which were taken as classes. "
            "Set estimator.type to be sure."
        )
        notices.append(Notice(code="task_guessed", detail=detail))
    return "svc"


def _check_class_count(selection: Selection, most: int) -> None:
    if (count := len(np.unique(selection.examples.labels))) > most:
        raise InvalidInputError(
            f"The target has {count} different values, above the {most} classes that "
            "MAXMARGIN_MAX_CLASSES allows. Check that it is the right column.",
            code="too_many_classes",
        )


def _validation(
    backend: Backend, request: TrainRequest, selection: Selection, notices: list[Notice]
) -> Folds | Holdout | Examples | Literal["auto", "none"]:
    asked = request.validation
    if not isinstance(asked, Validation):
        return asked or "auto"
    if asked.dataset is not None:
        return align_examples(catalog.load(backend, asked.dataset), selection, notices)
    return Holdout(asked.holdout) if asked.holdout else Folds(asked.folds or 0)
