"""The `search` of a request. Each candidate passes the same checks as an `estimator`."""

import math
from collections.abc import Callable
from functools import partial
from typing import Annotated, Any, Literal, Self, TypeAlias

from pydantic import Field, create_model, model_validator

from maxmargin.data.fields import Fields
from maxmargin.errors import InvalidInputError
from maxmargin.estimators.base import Estimator
from maxmargin.estimators.parameters import without_effect
from maxmargin.runtime.limits import Limits
from maxmargin.scoring.criteria import METRICS
from maxmargin.selection.automatic import Automatic
from maxmargin.selection.best import Best
from maxmargin.selection.grid import Grid as GridStrategy
from maxmargin.selection.grid import every_combination
from maxmargin.selection.strategy import Strategy
from maxmargin.selection.trials import Params
from maxmargin.training.estimator_fields import FIELDS_OF, EstimatorFields, build_estimator


def _list_of(kind: Any) -> Any:
    return Annotated[list[kind], Field(min_length=1)] | None, None


Grid: Any = create_model(
    "Grid",
    __base__=Fields,
    __doc__="Values to try for any fields of the estimator. A null among them is the default.",
    **{name: _list_of(field.annotation) for name, field in EstimatorFields.model_fields.items()},
)


StrategyName: TypeAlias = Literal["auto", "best"]
STRATEGIES = {"auto": Automatic, "best": Best}


class SearchFields(Fields):
    strategy: StrategyName | None = Field(
        None,
        description="auto tunes constants such as C and gamma. best goes on from the default "
        "model to further kernels, and blends them",
    )
    grid: Grid | None = Field(None, description="Without it, the search is automatic")
    metric: str | None = Field(
        None,
        description=f"One of {', '.join(METRICS)}. By default one that follows the class weights, "
        "or else accuracy, rmse or micro_f1. Without a grid, unequal classes get roc_auc or "
        "macro_f1",
    )

    @model_validator(mode="after")
    def _one_way(self) -> Self:
        if self.grid is not None and self.strategy is not None:
            raise ValueError("A grid lists its own candidates: give it or a strategy, not both.")
        return self

    @property
    def varied(self) -> list[str]:
        return list(self.grid.model_dump(exclude_none=True)) if self.grid else []

    @property
    def first_type(self) -> str | None:
        return next(filter(None, getattr(self.grid, "type", None) or ()), None)


def plan_search(
    search: SearchFields, fields: EstimatorFields, type_name: str, limits: Limits, named: set[str]
) -> tuple[Estimator[Any], Callable[..., Strategy]]:
    """Returns the estimator and the strategy of a `Training`, which leaves `named` fields alone."""
    fixed = fields.model_dump(exclude_none=True)
    if search.grid is None:
        kind = STRATEGIES[search.strategy or "auto"]
        strategy = partial(kind, metric=search.metric, fixed={*fixed, *named})
        return build_estimator(fields, type_name, limits), strategy

    def type_of(params: Params) -> str:
        return str(params.get("type") or type_name)

    def effective(params: Params) -> Params:
        return _effective(fixed | params, type_of(params))

    def build(given: Params) -> Estimator[Any]:
        chosen: Any = EstimatorFields.model_construct(**given)
        return build_estimator(chosen, type_of(given), limits)

    # A field is left out of the candidates that have no use for it, and refused if none has.
    combinations = every_combination(_checked(search.grid, fixed, limits.max_grid_size))
    kept = [effective(params) for params in combinations]
    unused = set(fixed | combinations[0]).difference(*kept)
    for params in combinations if unused else ():
        build(effective(params) | {name: (fixed | params)[name] for name in unused})
    for params in kept:  # a kernel that loses the logistic loss has the hinge, and counts once
        if "loss" in combinations[0] and "loss" in FIELDS_OF[type_of(params)]:
            params.setdefault("loss", "hinge")
    candidates = [{name: params[name] for name in params if name not in fixed} for params in kept]
    return build(kept[0]), partial(
        GridStrategy,
        metric=search.metric,
        candidates=candidates,
        build=lambda one: build(effective(one)),
    )


def _checked(given: Fields, fixed: Params, most: int) -> dict[str, list[Any]]:
    if not (grid := given.model_dump(exclude_none=True)):
        raise InvalidInputError(
            'search.grid is empty. List values to try, as in {"C": [1, 10]}, or leave it out for '
            "the automatic search.",
            code="invalid_parameter",
        )
    for name in grid:
        if name in fixed:
            raise InvalidInputError(
                f"{name} is fixed in estimator and also varied in search.grid. Leave one out.",
                code="invalid_parameter",
            )
    if (size := math.prod(map(len, grid.values()))) > most:
        raise InvalidInputError(
            f"search.grid has {size:,} combinations, above the {most:,} that "
            'MAXMARGIN_MAX_GRID_SIZE allows. List fewer values, or use "search": "auto".',
            code="grid_too_large",
        )
    return grid


def _effective(given: Params, type_name: str) -> Params:
    given = {name: given[name] for name in given if name in ("type", *FIELDS_OF[type_name])}
    unused = without_effect(given) | ({"C"} if given.get("C") is None else set())
    return {name: value for name, value in given.items() if name not in unused}
