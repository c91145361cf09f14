from typing import Annotated, Any, Literal

import orjson
from fastapi import Body, Query, Response

from maxmargin.errors import InvalidInputError, Notice
from maxmargin.explanation import Explainer
from maxmargin.inspection import SupportVectors, describe_machine
from maxmargin_service.inference.predictor import read_rows
from maxmargin_service.inspection.explain_schemas import ExplainRequest, Explanations
from maxmargin_service.inspection.schemas import (
    SORT_PATTERN,
    Kind,
    Machine,
    Metrics,
    Preprocessing,
    SupportVector,
)
from maxmargin_service.models.dependencies import Loaded
from maxmargin_service.web.dependencies import Limit, Offset
from maxmargin_service.web.schemas import Page
from maxmargin_service.web.strict_route import strict_router

MAX_WEIGHTS = 20_000_000  # in one answer
MAX_CONTRIBUTIONS = 200_000  # in one answer
MAX_FEATURE_VALUES = 5_000_000
EXPLAIN_EXAMPLES: dict[str, Any] = {"one row": {"value": {"instances": [[1.0, 1.5]], "top": 3}}}

router = strict_router("/v1/models/{ref}", "Inspection")


@router.get(
    "/metrics",
    summary="Training scores beside validation scores",
    response_model_exclude_unset=True,
)
def model_metrics(loaded: Loaded) -> Metrics:
    return Metrics.model_validate({"search": None, **loaded.model.metrics})


@router.get(
    "/preprocessing",
    summary="The fitted imputation, encoding and scaling",
    response_model=Preprocessing,
)
def preprocessing(loaded: Loaded) -> Response:
    model, preprocessor = loaded.model, loaded.model.preprocessor
    shift, divisor = model.target_scale
    is_regressor = model.estimator.task == "regression"
    answer = {
        "scale": preprocessor.scale,
        "columns": list(preprocessor.describe_columns()),
        "encoded_features": preprocessor.encoded_features,
        "target": {"shift": shift, "divisor": divisor} if is_regressor else None,
    }
    # Not through the schema, which would take a minute over a sparse matrix's millions of columns.
    return Response(orjson.dumps(answer), media_type="application/json")


@router.get("/machines", summary="The decision functions", response_model_exclude_unset=True)
def machines(
    loaded: Loaded,
    include: Literal["weights"] | None = None,
    top: Annotated[int | None, Query(ge=1, description="Only the largest weights, by name")] = None,
    limit: Limit = 1000,
    offset: Offset = 0,
) -> Page[Machine]:
    """One-vs-one machines come in the order (0,1), (0,2), …, (1,2), … of the classes."""
    model = loaded.model
    numbers = range(len(model.estimator.machines_))
    shown = numbers[offset : offset + limit]
    with_weights = include is not None or top is not None
    each = min(top or MAX_WEIGHTS, model.estimator.n_features_in_) if with_weights else 0
    if each * len(shown) > MAX_WEIGHTS:
        raise InvalidInputError(
            f"That would be over {MAX_WEIGHTS:,} weights. Ask for fewer with limit or top."
        )
    items = [describe_machine(model, at, with_weights=with_weights, top=top) for at in shown]
    return Page[Machine].model_validate({"total": len(numbers), "items": items})


@router.get("/support-vectors", summary="The support vectors", response_model_exclude_unset=True)
def support_vectors(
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
) -> Page[SupportVector]:
    """One item for each machine and row."""
    vectors = SupportVectors(loaded.model)
    entries = vectors.select(machine, label, kind, sort)
    items = vectors.describe(entries[offset : offset + limit], with_features=include is not None)
    return Page[SupportVector].model_validate({"total": len(entries), "items": list(items)})


@router.post("/explain", summary="Explain predictions", response_model_exclude_unset=True)
def explain(
    loaded: Loaded, asked: Annotated[ExplainRequest, Body(openapi_examples=EXPLAIN_EXAMPLES)]
) -> Explanations:
    """The support vectors, or a linear model's features, that pushed each row most."""
    model, notices = loaded.model, list[Notice]()
    explainer = Explainer(
        model, top=asked.top, machine=asked.machine, with_features=asked.include is not None
    )
    n_contributions = len(asked.instances) * min(asked.top, explainer.most_terms)
    if n_contributions > MAX_CONTRIBUTIONS or (
        asked.include and n_contributions * explainer.values_per_vector > MAX_FEATURE_VALUES
    ):
        raise InvalidInputError(
            f"An answer holds up to {MAX_CONTRIBUTIONS:,} contributions and "
            f"{MAX_FEATURE_VALUES:,} values of their features. Send fewer rows, or lower top."
        )
    items = explainer.explain(read_rows(model, asked.instances, notices), notices)
    return Explanations.model_validate(
        {
            "model": loaded.name,
            "version": loaded.version,
            "terms": explainer.kind,
            "total": len(items),
            "items": items,
            "warnings": notices,
        }
    )
