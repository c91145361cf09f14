from typing import Annotated, Any, Literal

from fastapi import Body, Query, Request, Response

from maxmargin_service.inspection import explanations, listings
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
from maxmargin_service.offload.lanes import Lane, answer_lane
from maxmargin_service.web.bodies import Bulky
from maxmargin_service.web.dependencies import FeatureSpan, Limit, Offset
from maxmargin_service.web.offloading import reply_of, response_of
from maxmargin_service.web.schemas import Page
from maxmargin_service.web.strict_route import strict_router

EXPLAIN_EXAMPLES: dict[str, Any] = {
    "one row": {"value": {"instances": [[1.0, 1.5]], "top": 3}},
    "by columns": {"value": {"instances": [[1.0, 1.5]], "by": "columns"}},
}

router = strict_router("/v1/models/{ref}", "Inspection")


@router.get("/metrics", summary="Training scores beside validation scores", response_model=Metrics)
async def model_metrics(request: Request, loaded: Loaded) -> Response:
    return await _listed(request, listings.Scores(loaded.model.metrics))


@router.get(
    "/preprocessing",
    summary="The fitted imputation, encoding and scaling",
    response_model=Preprocessing,
)
async def preprocessing(request: Request, loaded: Loaded, span: FeatureSpan) -> Response:
    """`offset` and `limit` page `columns`, and `encoded_features` are those of the page."""
    return await _listed(request, listings.Columns(loaded.model, span))


@router.get("/feature-map", summary="What feature learning found", response_model=FeatureMap)
async def feature_map(request: Request, loaded: Loaded) -> Response:
    return await _listed(request, listings.LearnedFeatures(loaded.model))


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
    span, with_weights = slice(offset, offset + limit), include is not None or top is not None
    return await _listed(request, listings.Machines(loaded.model, span, with_weights, top))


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
    """One item for each machine and row."""
    span, with_features = slice(offset, offset + limit), include is not None
    listing = listings.Vectors(loaded.model, span, with_features, machine, label, kind, sort)
    return await _listed(request, listing)


async def _listed(request: Request, listing: listings.Listing) -> Response:
    return response_of(await reply_of(request, answer_lane(listing.seconds), listing.reply))


@router.post("/explain", summary="Explain predictions", response_model=Explanations)
async def explain(
    request: Request,
    loaded: Loaded,
    body: Annotated[Bulky[ExplainRequest], Body(openapi_examples=EXPLAIN_EXAMPLES)],
) -> Response:
    """The columns, support vectors, or a linear model's features that pushed each row most."""
    asked = body.if_small
    lane = (
        Lane.ANSWERS
        if asked is None
        else answer_lane(explanations.seconds_for(loaded.model, asked))
    )
    return response_of(await reply_of(request, lane, explanations.explain, loaded, body))
