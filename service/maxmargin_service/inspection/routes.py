import math
from functools import partial
from typing import Annotated, Any, Literal

from fastapi import Body, Query, Request, Response

from maxmargin.errors import InvalidInputError
from maxmargin_service.inspection import explanations, listings
from maxmargin_service.inspection.curve_schemas import ModelCurves
from maxmargin_service.inspection.explain_schemas import ExplainRequest, Explanations
from maxmargin_service.inspection.schemas import (
    SORT_PATTERN,
    FeatureMap,
    Importance,
    Kind,
    Machine,
    Metrics,
    Preprocessing,
    SupportVector,
)
from maxmargin_service.models.dependencies import Loaded
from maxmargin_service.offload.lanes import ARRAY_CELL_S, JSON_OBJECT_S, JSON_VALUE_S
from maxmargin_service.web.bodies import Bulky
from maxmargin_service.web.dependencies import FeatureSpan, Limit, Offset
from maxmargin_service.web.offloading import answer_with
from maxmargin_service.web.schemas import Page
from maxmargin_service.web.strict_route import strict_router

MAX_WEIGHTS = 20_000_000  # in one answer
COLUMN_S = 4e-6
EXPLAIN_EXAMPLES: dict[str, Any] = {
    "one row": {"value": {"instances": [[1.0, 1.5]], "top": 3}},
    "by columns": {"value": {"instances": [[1.0, 1.5]], "by": "columns"}},
}

router = strict_router("/v1/models/{ref}", "Inspection")


@router.get("/metrics", summary="Training scores beside validation scores", response_model=Metrics)
async def model_metrics(request: Request, loaded: Loaded) -> Response:
    metrics = loaded.model.metrics
    n_classes = len((metrics.get("training") or {}).get("confusion_matrix") or ())
    seconds = 2 * n_classes**2 * JSON_VALUE_S
    return await answer_with(request, seconds, partial(listings.scores, metrics))


@router.get("/curves", summary="ROC, precision-recall, calibration and margins")
def model_curves(loaded: Loaded) -> ModelCurves:
    """They come from the same predictions as the metrics, thinned to a bounded number of points."""
    return ModelCurves.model_validate(loaded.model.curves)


@router.get(
    "/preprocessing", summary="Imputation, encoding and scaling", response_model=Preprocessing
)
async def preprocessing(request: Request, loaded: Loaded, span: FeatureSpan) -> Response:
    """`offset` and `limit` page `columns`, and `encoded_features` are those of the page."""
    fitted = loaded.model.preprocessor
    numbers = range(fitted.n_features)[span]
    seconds = COLUMN_S * (len(numbers) + max(0, fitted.width - fitted.n_features))
    return await answer_with(request, seconds, partial(listings.columns, loaded.model, numbers))


@router.get("/feature-map", summary="What feature learning found", response_model=FeatureMap)
async def feature_map(request: Request, loaded: Loaded) -> Response:
    found = loaded.model.estimator.solution_.feature_map
    seconds = len(found.kept) * COLUMN_S + found.row_cost * JSON_VALUE_S if found else 0
    return await answer_with(request, seconds, partial(listings.learned_features, loaded.model))


@router.get("/importance", summary="Which columns the model needs")
def importance(loaded: Loaded, limit: Limit = 1000, offset: Offset = 0) -> Importance:
    if (measured := loaded.model.importance) is None:
        raise loaded.model.needs_retraining("importance of its columns")
    items = measured["items"]
    page = {"total": len(items), "items": items[offset : offset + limit]}
    return Importance.model_validate(measured | page)


@router.get("/machines", summary="The decision functions", response_model=Page[Machine])
async def machines(
    request: Request,
    loaded: Loaded,
    include: Literal["weights"] | None = None,
    top: Annotated[int | None, Query(ge=1, description="Only the largest weights, by name")] = None,
    limit: Limit = 1000,
    offset: Offset = 0,
) -> Response:
    """One-vs-one machines come in the order (0,1), (0,2), …, (1,2), … of the classes."""
    estimator, with_weights = loaded.model.estimator, include is not None or top is not None
    numbers, width = range(len(estimator.machines_))[offset:][:limit], estimator.n_features_in_
    if with_weights and min(top or MAX_WEIGHTS, width) * len(numbers) > MAX_WEIGHTS:
        raise InvalidInputError(
            f"That would be over {MAX_WEIGHTS:,} weights. Ask for fewer with limit or top."
        )
    weight_s = 2 * JSON_VALUE_S if with_weights else ARRAY_CELL_S
    task = partial(listings.machines, loaded.model, numbers, with_weights=with_weights, top=top)
    return await answer_with(request, len(numbers) * (JSON_OBJECT_S + width * weight_s), task)


@router.get("/support-vectors", summary="The support vectors", response_model=Page[SupportVector])
async def support_vectors(
    request: Request,
    loaded: Loaded,
    machine: Annotated[int | None, Query(ge=0)] = None,
    label: str | None = None,
    kind: Kind | None = None,
    sort: Annotated[
        str | None,
        Query(pattern=SORT_PATTERN, description="`-slack` lists likely label errors first"),
    ] = None,
    include: Literal["features"] | None = None,
    limit: Limit = 100,
    offset: Offset = 0,
) -> Response:
    """There is one item for each machine and row."""
    span, with_features = slice(offset, offset + limit), include is not None
    filters = {"machine": machine, "label": label, "kind": kind, "sort": sort}
    seconds = listings.seconds_for_vectors(loaded.model, limit, with_features)
    task = partial(listings.support_vectors, loaded.model, span, with_features, **filters)
    return await answer_with(request, seconds, task)


@router.post("/explain", summary="Explain predictions", response_model=Explanations)
async def explain(
    request: Request,
    loaded: Loaded,
    body: Annotated[Bulky[ExplainRequest], Body(openapi_examples=EXPLAIN_EXAMPLES)],
) -> Response:
    """Lists the columns, support vectors, or linear features that pushed each row most."""
    asked = body.if_small
    seconds = math.inf if asked is None else explanations.seconds_for(loaded.model, asked)
    return await answer_with(request, seconds, partial(explanations.explain, loaded, body))
