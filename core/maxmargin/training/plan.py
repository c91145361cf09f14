"""From a request to the library's `Training` or `Update`.

Building one makes every check that needs no fit.
"""

from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Any, Literal

from maxmargin.data.splits import Folds, Holdout
from maxmargin.data.tables import Data, Table
from maxmargin.errors import InvalidInputError, InvalidRequestError, Notice, advised, quoted
from maxmargin.estimators import ESTIMATORS
from maxmargin.inference.alignment import Signature, aligned_examples
from maxmargin.io.contents import Source
from maxmargin.model import Model
from maxmargin.runtime.limits import Limits
from maxmargin.scoring.goals import Goal
from maxmargin.selection.default import Default
from maxmargin.training.estimator_fields import EstimatorFields, build_estimator
from maxmargin.training.extreme_cells import with_fences
from maxmargin.training.fields import OPEN_FIELDS, Divide, FitFields, TrainFields, Validation
from maxmargin.training.roles import select_examples
from maxmargin.training.search_fields import SearchFields, plan_search
from maxmargin.training.size_checks import check_memory, check_one_hot_width
from maxmargin.training.text_fields import defaults_for_text
from maxmargin.training.training import Training
from maxmargin.training.updating import Update
from maxmargin.validation.examples import Examples
from maxmargin.validation.time_order import ordered_by, telling_date

OUTLIER_SHARE = 0.05  # one_class's nu, since the estimator's own 0.5 would flag half the rows


def plan_training(
    source: Source, y: Any, request: TrainFields, limits: Limits, second: Source | None = None
) -> Training:
    """`second` is the data that `validation.dataset` names."""
    notices: list[Notice] = []
    fields = request.estimator or EstimatorFields()
    search, validating = request.searching, request.validating
    named_type = fields.type or (search and search.first_type)
    task = ESTIMATORS[named_type].task if named_type else None
    selection = select_examples(source, y, request, task, limits, notices)
    type_name = named_type or ("svr" if selection.task == "regression" else "svc")
    if search is None and validating.nested:
        raise InvalidRequestError("validation.nested is for a search. Without one, leave it out.")
    task, kernel = ESTIMATORS[type_name].task, dict(fields).get("kernel")
    signature = Signature.of_examples(selection.examples, selection.origin, task, kernel)
    if signature.classes is not None and len(signature.classes) > limits.max_classes:
        cause = (
            f"The target has {len(signature.classes)} different values, above the "
            f"{limits.max_classes} classes that MAXMARGIN_MAX_CLASSES allows."
        )
        remedy = 'Check that it is the right column; for a quantity, use the estimator type "svr".'
        raise InvalidInputError.of(advised("too_many_classes", cause, remedy, suggested=["svr"]))
    check_one_hot_width(selection.examples.data, limits)
    check_memory(selection.examples.data, type_name, dict(fields), limits)
    examples = selection.examples
    if _gets_fences(request, type_name, examples.data):
        examples = with_fences(examples, task, notices)
    make = partial(
        Training,
        subjects=selection.subjects,
        nested=bool(validating.nested),
        group=validating.group,
        time=validating.time,
        repeats=validating.repeats or 1,
        target_transform=request.target_transform,
        scale=request.scale.model_dump() if isinstance(request.scale, Divide) else request.scale,
        validation=_validation(request, second, signature, notices),
        goal=Goal(**request.goal.model_dump()) if request.goal else None,
        seed=request.seed,
        origin=selection.origin,
    )
    if _gets_default_model(request, type_name):
        try:
            return _default_training(make, examples, request, type_name, limits, notices)
        except InvalidInputError as error:
            if error.code != "no_validation":  # too few rows leave nothing to choose by
                raise
    fields = _with_defaults(fields, search, examples, type_name)
    if search is None:
        return make(examples, build_estimator(fields, type_name, limits), notices=notices)
    estimator, strategy = plan_search(search, fields, type_name, limits, _fixed(request))
    return make(examples, estimator, strategy=strategy, notices=notices)


def _fixed(request: TrainFields) -> set[str]:
    """Names what the request sets, and a strategy must therefore leave as it is."""
    given = request.estimator.model_dump(exclude_none=True) if request.estimator else {}
    return {*given, *["target_transform"] * (request.target_transform is not None)}


def _gets_default_model(request: TrainFields, type_name: str) -> bool:
    is_open = request.search is None and _fixed(request) <= OPEN_FIELDS
    return is_open and type_name in ("svc", "svr") and request.validation != "none"


def _default_training(
    make: Callable[..., Training],
    examples: Examples,
    request: TrainFields,
    type_name: str,
    limits: Limits,
    notices: list[Notice],
) -> Training:
    estimator = build_estimator(request.estimator or EstimatorFields(), type_name, limits)
    strategy = partial(Default, fixed=_fixed(request))
    make = partial(make, estimator=estimator, strategy=strategy)
    if request.validation is None and (date := telling_date(examples)) is not None:
        cause = f"The target moves with {quoted(date)}, so the scores are those on later rows."
        remedy = "For folds at random, set validation.folds."
        told = [*notices, advised("validated_by_time", cause, remedy)]
        with suppress(InvalidInputError):  # the rows are too few for folds by time
            return make(ordered_by(examples, date), time=date, notices=told)
    return make(examples, notices=list(notices))


def _with_defaults(
    fields: EstimatorFields, search: SearchFields | None, examples: Examples, type_name: str
) -> EstimatorFields:
    given = {*fields.model_dump(exclude_none=True), *(search.varied if search else ())}
    if search is not None and (search.strategy == "best" or "type" in search.varied):
        return fields
    defaults = defaults_for_text(examples.data, type_name, given)
    if type_name == "one_class" and search is None and "nu" not in given:
        defaults["nu"] = OUTLIER_SHARE
    return fields.model_copy(update=defaults)


def plan_update(model: Model, source: Source, y: Any, request: FitFields) -> Update:
    notices: list[Notice] = []
    examples = aligned_examples(
        Signature.of_model(model), source, y, notices, target=request.target, weight=request.weight
    )
    return Update(model, examples, notices=notices)


def _gets_fences(request: TrainFields, type_name: str, data: Data) -> bool:
    """Extreme cells are fenced off under standard scaling, and wherever the scale is chosen."""
    if getattr(request.estimator, "kernel", None) == "precomputed":
        return False
    is_best = request.searching is not None and request.searching.strategy == "best"
    is_chosen = isinstance(data, Table) or is_best or _gets_default_model(request, type_name)
    return request.scale == "standard" or (request.scale is None and is_chosen)


def _validation(
    request: TrainFields, second: Source | None, signature: Signature, notices: list[Notice]
) -> Folds | Holdout | Examples | Literal["auto", "none"]:
    asked = request.validation
    if not isinstance(asked, Validation):
        return asked or "auto"
    if second is not None:
        return aligned_examples(signature, second, None, notices)
    if asked.holdout is not None:
        return Holdout(asked.holdout)
    return "auto" if asked.folds is None else Folds(asked.folds)
