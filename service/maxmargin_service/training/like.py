"""Retraining with an earlier version's columns, types and settings as the defaults."""

from typing import Any

from sqlalchemy import select

from maxmargin.data.tables import NameIndex, match_key
from maxmargin.errors import InvalidInputError
from maxmargin.estimators.parameters import without_effect
from maxmargin.selection.best import DEFAULT_TIME_LIMIT_S
from maxmargin_service.backend import Backend
from maxmargin_service.database.tables import DatasetRow, VersionRow
from maxmargin_service.errors import InvalidRequestError, NotFoundError
from maxmargin_service.models import registry
from maxmargin_service.models.refs import Ref
from maxmargin_service.tables.cell_rules import CellRules
from maxmargin_service.training.schemas import TrainRequest

DATA_FIELDS = ("dataset", "x", "y", "like", "tags")


def reusable_settings(request: dict[str, Any]) -> dict[str, Any]:
    """A request's settings, less its tags and those that name its data or validation data."""
    settings = {name: value for name, value in request.items() if name not in DATA_FIELDS}
    if isinstance(validation := settings.get("validation"), dict) and validation.get("dataset"):
        del settings["validation"]
    return settings


def inherited_by_like(base: VersionRow) -> dict[str, Any]:
    """What a version that is made from this one must keep, so that `like` trains both alike."""
    return {name: base.description.get(name) for name in ("settings", "winner")}


def with_defaults(backend: Backend, request: TrainRequest) -> TrainRequest:
    """The request as it is stored, which a later one can be `like`."""
    if request.like is not None:
        request = _like(backend, request, request.like)
    if (search := request.searching) and search.strategy == "best" and not request.time_limit_s:
        request = request.model_copy(update={"time_limit_s": DEFAULT_TIME_LIMIT_S})
    return _with_rules_of_dataset(backend, request)


def _with_rules_of_dataset(backend: Backend, request: TrainRequest) -> TrainRequest:
    """An upload's markers and letter case become settings, which outlive the data set."""
    if request.dataset is None:
        return request
    fields = [DatasetRow.description[name].label(name) for name in ("missing", "case_sensitive")]
    with backend.database.reading() as session:
        found = session.execute(select(*fields).where(DatasetRow.id == request.dataset)).first()
    rules = request.rules.combined_with(CellRules.from_fields(found._asdict() if found else {}))
    return request if rules == request.rules else request.model_copy(update=rules.as_fields())


def _like(backend: Backend, request: TrainRequest, like: str) -> TrainRequest:
    """What the request gives wins, and a null clears a default."""
    with backend.database.reading() as session:
        try:
            earlier = registry.resolve(session, Ref.parse(like)).description
        except NotFoundError as error:
            raise InvalidInputError(f"like: {error.detail}", code=error.code) from None
    if (settings := earlier.get("settings")) is None:
        raise InvalidRequestError("like names an imported model, which has no training settings.")
    given = request.model_dump(exclude_unset=True, exclude={"x", "y"})
    if (winner := earlier.get("winner")) is not None and not given.get("search"):
        settings = _as_won(settings, winner, is_changed=bool(given.get("estimator")))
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


def _as_won(
    settings: dict[str, Any], winner: dict[str, Any], *, is_changed: bool
) -> dict[str, Any]:
    """The settings of a search for the best model, with its winner in place of the search."""
    chosen = {name: value for name, value in winner.items() if name != "scale"}
    if is_changed and chosen.pop("intercept_shift", None) is not None:
        chosen.pop("class_weight", None)  # the shift undid it, for that very estimator
    validation = settings.get("validation") or {}
    validation = {name: value for name, value in validation.items() if value and name != "nested"}
    return settings | {
        "estimator": (settings.get("estimator") or {}) | chosen,
        "scale": winner.get("scale", settings.get("scale")),
        "validation": validation or None,
        "search": None,
        "time_limit_s": None,
    }


def _columns(
    feature_types: dict[str, str], settings: dict[str, Any], given: dict[str, Any]
) -> dict[str, Any]:
    """The features that were used, as they were read, whatever a new file would suggest."""
    inherited = (settings.get("types") or {}) | feature_types
    find = NameIndex([*feature_types, *_targets(settings)]).find
    taken = set(map(find, (*(given.get("ignore") or ()), *_targets(given))))
    features = given.get("features", [name for name in feature_types if name not in taken])
    used = {match_key(name) for name in (*(features or ()), *_targets(settings))}
    types = {name: kind for name, kind in inherited.items() if match_key(name) in used}
    types |= given.get("types") or {}
    retyped = {match_key(name) for name in given.get("types") or ()}
    text = {
        name: how
        for name, how in (settings.get("text") or {}).items()
        if match_key(name) in used - retyped
    }
    text = given.get("text", text) or {}
    as_text = set(map(match_key, text)) - retyped
    types = {name: kind for name, kind in types.items() if match_key(name) not in as_text}
    return {
        "features": features,
        "ignore": given.get("ignore"),
        "types": types,
        "text": text or None,
    }


def _targets(fields: dict[str, Any]) -> list[str]:
    target = fields.get("target") or []
    return [target] if isinstance(target, str) else target


def _estimator(earlier: dict[str, Any], given: dict[str, Any]) -> dict[str, Any]:
    """Merges the fields, less earlier ones that the request would leave without effect."""
    if given.get("type") not in (None, earlier.get("type")):
        return given
    unused = {"hard_margin"} if given.get("C") else set()
    unused |= without_effect(earlier | dict.fromkeys(unused) | given)
    return {name: value for name, value in earlier.items() if name not in unused} | given
