"""Judges, from their descriptions, whether one version may take another's place.

A description that an earlier release stored lacks `outputs`, `gaps` and `usual_score`.
"""

import math
from collections.abc import Iterator
from typing import Any

from maxmargin.errors import Notice, advised, listed
from maxmargin.estimators import ESTIMATORS
from maxmargin.scoring.criteria import gain

Description = dict[str, Any]

DERIVED = {"continues", "compresses"}  # a description has one of these if it stems from another
BROKEN = (
    *("no_better_than_constant", "constant_model", "margin_collapsed"),
    *("low_agreement", "update_harms"),
)
STANDARD_ERRORS, MIN_LOSS = 3, 0.01  # by both of which a score must fall; the second is relative
EMPTIED = 0.5  # of a column's cells, which must have gone missing


def flaws(new: Description) -> list[Notice]:
    """Returns what makes a version unfit to serve, whatever it would replace."""
    found = [
        Notice(code=warning["code"], detail=warning.get("cause") or warning["detail"])
        for warning in new["warnings"]
        if warning["code"] in BROKEN
    ]
    if new.get("validation_stopped"):
        detail = "Its training stopped before its validation."
        found.append(Notice(code="no_validation", detail=detail))
    return list({notice["code"]: notice for notice in found}.values())


def changes(old: Description, new: Description) -> list[Notice]:
    """Returns what callers of the old version would have to send, or would get, differently."""
    found = (*_changed_columns(old, new), *_changed_answers(old, new))
    return [Notice(code=code, detail=detail) for code, detail in found]


def losses(old: Description, new: Description) -> list[Notice]:
    """Compares the validation scores. A goal's own score counts only under the same goal."""
    pairs = [(old.get("usual_score") or old.get("validation_score"), new["usual_score"])]
    if old.get("goal") == new["goal"]:
        pairs.append((old.get("validation_score"), new["validation_score"]))
    for then, now in pairs:
        if not (then and now and then["metric"] == now["metric"]):
            continue
        if then["value"] is None or now["value"] is None:
            continue
        error = now["standard_error"] or 0
        noise = STANDARD_ERRORS * math.hypot(then.get("standard_error") or error, error)
        loss = gain(now["metric"], then["value"] - now["value"])
        if loss > max(noise, MIN_LOSS * abs(then["value"])):
            detail = (
                f"Its held-out {now['metric']} is {now['value']:.4g}, against {then['value']:.4g}."
            )
            return [Notice(code="clearly_worse", detail=detail)]
    return []


def sentences(reasons: list[Notice]) -> str:
    return " ".join(reason["detail"] for reason in reasons)


def held_notice(name: str, version: int, reasons: list[Notice]) -> Notice:
    cause = f"{name}@{version} is held: the bare name does not serve it. {sentences(reasons)}"
    remedy = (
        f"To serve it all the same, run `maxmargin promote {name}@{version} --force`, or point the "
        "alias production at it with force."
    )
    return advised("version_held", cause, remedy)


def _changed_columns(old: Description, new: Description) -> Iterator[tuple[str, str]]:
    before, after = old.get("feature_types"), new.get("feature_types")
    if before is None or after is None:
        if (before, old["n_features"]) != (after, new["n_features"]):
            yield "columns_changed", f"It takes {_input(new)}, in place of {_input(old)}."
        return
    if added := [name for name in after if name not in before]:
        yield "columns_changed", f"It needs the further column(s) {listed(added)}."
    if dropped := [name for name in before if name not in after]:
        yield "columns_changed", f"It no longer takes the column(s) {listed(dropped)}."
    if not (added or dropped) and list(before) != list(after):
        yield "columns_changed", f"Its columns come in another order: {listed(after)}."
    if retyped := [name for name in after if before.get(name, after[name]) != after[name]]:
        yield "columns_changed", f"It reads the column(s) {listed(retyped)} as another type."
    # Where the old gaps are unknown, only a column with next to no values counts.
    known, unknown = old.get("gaps") or {}, 0.98 * EMPTIED * (old.get("gaps") is None)
    gaps = (new.get("gaps") or {}).items()
    if emptied := [n for n, gap in gaps if n in before and gap > known.get(n, unknown) + EMPTIED]:
        yield "columns_emptied", f"Its data left {listed(emptied)} empty or constant in most rows."


def _input(version: Description) -> str:
    kind = "features by position" if version.get("feature_types") is None else "named columns"
    return f"{version['n_features']:,} {kind}"


def _changed_answers(old: Description, new: Description) -> Iterator[tuple[str, str]]:
    before, after = old["classes"] or [], new["classes"] or []
    if _answer(old) != _answer(new):
        yield "task_changed", f"It predicts {_answer(new)}, in place of {_answer(old)}."
    # Python takes True for 1, where a caller does not.
    elif before != after or _are_truths(before) != _are_truths(after):
        yield "classes_changed", f"Its classes are {listed(after)}, in place of {listed(before)}."
    for output in _outputs(old):
        if output not in _outputs(new):
            yield f"{output}_lost", f"It has no {output}."


def _are_truths(classes: list[Any]) -> bool:
    return any(isinstance(label, bool) for label in classes)


def _answer(version: Description) -> str:
    task = ESTIMATORS[version["estimator"]["type"]].task
    usual = "several labels" if version.get("multilabel") else "a class"
    return {"regression": "a quantity", "novelty": "outliers"}.get(task, usual)


def _outputs(version: Description) -> list[str]:
    if (stated := version.get("outputs")) is not None:
        return list(stated)
    fitted = version["estimator"]
    is_likely = fitted.get("probability") or fitted["type"] == "rvc"
    has_errors = _answer(version) == "a quantity" and version.get("validation_score")
    return ["probabilities"] * bool(is_likely) + ["intervals"] * bool(has_errors)
