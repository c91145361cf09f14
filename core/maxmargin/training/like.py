"""Retraining with an earlier version's columns, types and settings as the defaults."""

from dataclasses import replace
from typing import Any, TypeVar

from maxmargin.data.fields import validated
from maxmargin.data.tables import NameIndex, match_key
from maxmargin.errors import InvalidRequestError
from maxmargin.estimators.parameters import without_effect
from maxmargin.model import Model
from maxmargin.selection.best import DEFAULT_TIME_LIMIT_S
from maxmargin.tables.cell_rules import CellRules
from maxmargin.training.fields import OPEN_FIELDS, TrainFields

OWN_FIELDS = ("scale", "target_transform", "seed", "goal")  # of a winner, not of its estimator
Request = TypeVar("Request", bound=TrainFields)


def with_lineage(model: Model, request: TrainFields) -> Model:
    """Notes on a newly trained model what `like` needs in order to train another."""
    kept = TrainFields.model_fields.keys() - {"tags"}
    kept -= {"weight"} if isinstance(request.weight, list) else set()
    kept -= {"validation"} if request.validating.dataset else set()
    is_chosen = request.searching is None or request.searching.strategy == "best"
    winner = model.metrics.get("search", {}).get("best") if is_chosen else None
    if winner and model.threshold is not None and request.goal is None:
        winner = winner | {"goal": {"metric": "macro_f1"}}  # so a rare class is found again
    lineage = {
        "settings": request.model_dump(include=kept, exclude_unset=True),
        "winner": winner,
        "tags": request.tags or {},
    }
    return replace(model, lineage=lineage)


def with_defaults(
    request: Request, earlier: dict[str, Any] | None, rules: CellRules | None, *, has_y: bool
) -> Request:
    """Completes a request, so that a later one can be `like` it.

    `earlier` describes the model that it is like. `rules` are those of its data set, and become
    settings, which outlive that.
    """
    if earlier is not None:
        request = _like(request, earlier, has_y)
    if (search := request.searching) and search.strategy == "best" and not request.time_limit_s:
        request = request.model_copy(update={"time_limit_s": DEFAULT_TIME_LIMIT_S})
    rules = request.rules.combined_with(rules or CellRules())
    return request if rules == request.rules else request.model_copy(update=rules.as_fields())


def _like(request: Request, earlier: dict[str, Any], has_y: bool) -> Request:
    """What the request gives wins, and a null clears a default."""
    if (settings := earlier.get("settings")) is None:
        raise InvalidRequestError("like names an imported model, which has no training settings.")
    given = request.model_dump(exclude_unset=True, include=set(TrainFields.model_fields))
    of_data = {name: getattr(request, name) for name in request.model_fields_set - given.keys()}
    # The default model is chosen again, unless the request changes the one that it chose.
    is_kept = settings.get("search") or set(given.get("estimator") or ()) - OPEN_FIELDS
    if (winner := earlier.get("winner")) is not None and is_kept and not given.get("search"):
        settings = _as_won(settings, winner, is_changed=bool(given.get("estimator")))
        if "goal" in winner and given.get("validation") == "none":  # a threshold needs validation
            del settings["goal"]
    merged = settings | given | of_data
    if has_y and "target" not in given:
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
    return validated(type(request), merged)


def _as_won(
    settings: dict[str, Any], winner: dict[str, Any], *, is_changed: bool
) -> dict[str, Any]:
    """Returns the settings of a default model or `best`, with its winner in place of the search."""
    chosen = {name: value for name, value in winner.items() if name not in OWN_FIELDS}
    if is_changed and chosen.pop("intercept_shift", None) is not None:
        chosen.pop("class_weight", None)  # the shift undid it, for that very estimator
    validation = settings.get("validation") or {}
    validation = {name: value for name, value in validation.items() if value and name != "nested"}
    return settings | {
        "estimator": (settings.get("estimator") or {}) | chosen,
        **{name: winner[name] for name in OWN_FIELDS if name in winner},
        "validation": validation or None,
        "search": "none",
        "time_limit_s": None,
    }


def _columns(
    feature_types: dict[str, str], settings: dict[str, Any], given: dict[str, Any]
) -> dict[str, Any]:
    """Keeps the earlier features and their types, whatever a new file would suggest."""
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
