"""Makes a model of a fitted pipeline and its reports."""

from typing import Any

import numpy as np

from maxmargin.data.classes import ClassTargets
from maxmargin.data.tables import Categorical, Table
from maxmargin.errors import Notice
from maxmargin.estimators.classifier import Classifier
from maxmargin.estimators.svc import SVC
from maxmargin.fitted.multiclass import JOINT
from maxmargin.model import Model, Origin
from maxmargin.pipeline import Pipeline
from maxmargin.runtime.chunks import chunk_length
from maxmargin.scoring.groups import scores_by_group
from maxmargin.scoring.usefulness import collapsed_hinge
from maxmargin.validation.examples import Examples
from maxmargin.validation.folds import CrossValidation
from maxmargin.validation.reports import Report

COLLAPSE_SAMPLE = 1000
MAX_GROUPED_COLUMNS, MIN_GROUP_ROWS = 12, 10
N_LEADING_COLUMNS = 4


def assemble(
    pipeline: Pipeline,
    examples: Examples,
    origin: Origin,
    notices: list[Notice],
    training: Report,
    validation: Report | None = None,
) -> Model:
    """Returns the model of a pipeline that was fitted on these examples."""
    support, given = pipeline.estimator.support_, examples.data
    if pipeline.estimator.kernel_family.is_precomputed:
        given = np.empty((len(examples.rows), 0))  # a row of values would say nothing of its object
    return Model(
        preprocessor=pipeline.preprocessor,
        estimator=pipeline.estimator,
        target_scale=pipeline.target_scale,
        origin=origin,
        support_data=given[support],
        support_rows=examples.rows[support],
        support_labels=examples.labels_at(support),
        metrics={"training": training.scores, "validation": validation and validation.scores},
        curves={"training": training.curves, "validation": validation and validation.curves},
        warnings=notices,
        residuals=validation.residuals if validation else None,
    )


def validation_groups(model: Model, examples: Examples, report: Report) -> list[dict[str, Any]]:
    """Scores the held-out rows by the leading columns, and then by those of categories."""
    if report.held_out is None or not isinstance(data := examples.data, Table):
        return []
    (labels, prediction, rows), estimator = report.held_out, model.estimator
    if isinstance(estimator, Classifier) and estimator.threshold_ is not None:
        prediction = estimator.at_threshold(prediction, estimator.threshold_)
    ranked = [item["name"] for item in model.importance["items"]] if model.importance else []
    nominal = [name for name in ranked or data.columns if type(data.columns[name]) is Categorical]
    names = list(dict.fromkeys(ranked[:N_LEADING_COLUMNS] + nominal))[:MAX_GROUPED_COLUMNS]
    places = examples.places_of(rows)
    return scores_by_group(
        estimator,
        labels,
        prediction.labels,
        {name: data.columns[name][places] for name in names},
        units=examples.units[places],
        repeats=round(len(rows) / len(np.unique(rows))),
        min_rows=MIN_GROUP_ROWS,
    )


def collapse_notices(pipeline: Pipeline, source: CrossValidation) -> list[Notice]:
    """Looks at a sample of the rows for a linear hinge model that has collapsed to w = 0."""
    estimator, targets = pipeline.estimator, source.targets
    is_hinge = (
        isinstance(estimator, SVC) and estimator.loss == "hinge" and estimator.multiclass != JOINT
    )
    if not (is_hinge and estimator.kernel_family.is_linear and isinstance(targets, ClassTargets)):
        return []
    size = min(COLLAPSE_SAMPLE, chunk_length(cells=estimator.row_cells, cost=pipeline.row_cost))
    places = np.sort(np.random.default_rng(source.seed).permutation(len(targets.rows))[:size])
    values = estimator.decision_values(
        pipeline.encode(source.examples.data[targets.rows[places]], [])
    )
    values -= estimator.get_params()["intercept_shift"] or 0
    return collapsed_hinge(targets, places, estimator.solution_.pairs, values)
