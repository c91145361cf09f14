"""Retraining with an earlier version's columns, types and settings as the defaults."""

from typing import Any

from maxmargin.data.tables import match_key
from maxmargin.errors import InvalidInputError
from maxmargin.estimators.parameters import without_effect
from maxmargin_service.backend import Backend
from maxmargin_service.errors import InvalidRequestError, NotFoundError
from maxmargin_service.models import registry
from maxmargin_service.models.refs import Ref
from maxmargin_service.training.schemas import TrainRequest

DATA_FIELDS = ("dataset", "x", "y", "like")


def reusable_settings(request: dict[str, Any]) -> dict[str, Any]:
    """A request's settings, less those that name its data or its validation data."""
    settings = {name: value for name, value in request.items() if name not in DATA_FIELDS}
    if isinstance(validation := settings.get("validation"), dict) and validation.get("dataset"):
        del settings["validation"]
    return settings


def with_defaults(backend: Backend, request: TrainRequest) -> TrainRequest:
    """What the request gives wins, and a null clears a default."""
    if request.like is None:
        return request
    with backend.database.reading() as session:
        try:
            earlier = registry.resolve(session, Ref.parse(request.like)).description
        except NotFoundError as error:
            raise InvalidInputError(f"like: {error.detail}", code=error.code) from None
    if (settings := earlier.get("settings")) is None:
        raise InvalidRequestError("like names an imported model, which has no training settings.")
    given = request.model_dump(exclude_unset=True, exclude={"x", "y"})
    merged = settings | given | {"x": request.x, "y": request.y}
    if request.y is not None and "target" not in given:
        merged["target"] = None
    if earlier["feature_types"] is not None:
        merged |= _columns(earlier["feature_types"], settings, given)
    if given.get("estimator", {}) is not None:
        inherited = (settings.get("estimator") or {}) | {"type": earlier["estimator"]["type"]}
        searched = (
            search.get("grid") or {} if isinstance(search := merged.get("search"), dict) else {}
        )
        inherited = {name: value for name, value in inherited.items() if name not in searched}
        merged["estimator"] = _estimator(inherited, given.get("estimator", {}))
    return TrainRequest.model_validate(merged)


def _columns(
    feature_types: dict[str, str], settings: dict[str, Any], given: dict[str, Any]
) -> dict[str, Any]:
    """The features that were used, as they were read, whatever a new file would suggest."""
    taken = {match_key(name) for name in (*(given.get("ignore") or ()), given.get("target") or "")}
    features = given.get("features", [n for n in feature_types if match_key(n) not in taken])
    used = {match_key(name) for name in (*(features or ()), settings.get("target") or "")}
    inherited = (settings.get("types") or {}) | feature_types
    types = {name: kind for name, kind in inherited.items() if match_key(name) in used}
    types |= given.get("types") or {}
    return {"features": features, "ignore": given.get("ignore"), "types": types}


def _estimator(earlier: dict[str, Any], given: dict[str, Any]) -> dict[str, Any]:
    """Merges the fields, less earlier ones that the request would leave without effect."""
    if given.get("type") not in (None, earlier.get("type")):
        return given
    unused = {"hard_margin"} if given.get("C") else set()
    unused |= without_effect(earlier | dict.fromkeys(unused) | given)
    return {name: value for name, value in earlier.items() if name not in unused} | given
