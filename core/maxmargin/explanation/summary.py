"""Says what a model is: as plain values for a registry, and in a few lines for a person."""

from typing import Any

from maxmargin.errors import listed, printable
from maxmargin.model import Model
from maxmargin.scoring.criteria import usual_metric

SHOWN_COLUMNS = 5


def describe(model: Model) -> dict[str, Any]:
    estimator, preprocessor = model.estimator, model.preprocessor
    return {
        "estimator": {"type": estimator.type_name, **estimator.resolved_parameters()},
        "scale": preprocessor.scale,
        "target": model.origin.target,
        "classes": None if model.classes_ is None else model.classes_.tolist(),
        "multilabel": model.is_multilabel,
        "selected_features": model.selected_features,
        "n_features": preprocessor.n_features,
        "feature_names": preprocessor.names,
        "feature_types": _feature_types(model),
        "n_support_vectors": len(model.support_rows),
        "goal": model.goal and model.goal.stated,
        "threshold": model.threshold,
        "validation_score": _validation_score(model, model.main_metric),
        "usual_score": _validation_score(model, usual_metric(estimator)),
        "validation_stopped": model.metrics.get("validation_stopped", False),
        "outputs": ["probabilities"] * getattr(estimator, "has_probabilities", False)
        + ["intervals"] * (model.residuals is not None),
        "gaps": model.profile and model.profile.gaps(preprocessor),
        "optimality": estimator.optimality_,
        "warnings": model.warnings,
        **model.lineage,
    }


def _validation_score(model: Model, metric: str) -> dict[str, Any] | None:
    if not (scores := model.metrics["validation"]):
        return None
    error = scores.get("standard_errors", {}).get(metric)
    return {"metric": metric, "value": scores.get(metric), "standard_error": error}


def _feature_types(model: Model) -> dict[str, str] | None:
    if model.preprocessor.names is None:
        return None
    return {column["name"]: column["type"] for column in model.preprocessor.describe_columns()}


def summary(model: Model) -> str:
    estimator, target = model.estimator, model.origin.target
    resolved, n_fits = estimator.resolved_parameters(), len(estimator.solution_.all_members)
    words = [estimator.type_name, resolved.get("kernel"), resolved.get("feature_learning")]
    kind = f"a blend of {n_fits}, led by " * (n_fits > 1) + ", ".join(filter(None, words))
    aim = "" if target is None else f" of {listed([target] if isinstance(target, str) else target)}"
    lines = [f"Model{aim}: {kind}, {len(model.support_rows):,} support vectors"]
    if (score := _validation_score(model, model.main_metric)) and score["value"] is not None:
        baselines = reversed((model.metrics.get("baselines") or {}).items())
        rivals = ((name, (scores or {}).get(score["metric"])) for name, scores in baselines)
        beside = ", ".join(f"{name} {value:.4g}" for name, value in rivals if value is not None)
        lines.append(
            f"Held-out {score['metric']}: {score['value']:.4g}"
            + (f" ± {error:.2g}" if (error := score["standard_error"]) is not None else "")
            + f" (baselines: {beside})" * bool(beside)
        )
    if model.importance:
        names = (item["name"] for item in model.importance["items"][:SHOWN_COLUMNS])
        lines.append(f"Top columns: {listed(names)}")
    if model.warnings:
        lines.append(f"Warnings: {', '.join(dict.fromkeys(one['code'] for one in model.warnings))}")
    return "\n".join(map(printable, lines))
