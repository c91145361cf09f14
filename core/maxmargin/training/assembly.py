"""Makes a model of a fitted pipeline and its reports."""

import numpy as np

from maxmargin.data.classes import ClassTargets
from maxmargin.errors import Notice
from maxmargin.estimators.svc import SVC
from maxmargin.fitted.multiclass import JOINT
from maxmargin.model import Model, Origin
from maxmargin.pipeline import Pipeline
from maxmargin.runtime.chunks import chunk_length
from maxmargin.scoring.usefulness import collapsed_hinge
from maxmargin.validation.examples import Examples
from maxmargin.validation.folds import CrossValidation
from maxmargin.validation.reports import Report

COLLAPSE_SAMPLE = 1000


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
