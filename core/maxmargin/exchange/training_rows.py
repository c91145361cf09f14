"""Takes out of a model the users' rows that its predictions do not need."""

import copy
from dataclasses import replace
from typing import Any

import numpy as np
from scipy import sparse

from maxmargin.data.matrices import Matrix, is_sparse, to_dense
from maxmargin.data.tables import Table
from maxmargin.errors import Notice, listed
from maxmargin.estimators.classifier import Classifier
from maxmargin.estimators.knn import KNN
from maxmargin.exchange.imported_estimators import ImportedClassifier
from maxmargin.explanation.typical import N_TYPICAL
from maxmargin.fitted.decision import KernelFunctions
from maxmargin.model import Model

MIN_ROWS_WITH_FEATURE = 5  # a sparse mean's rarer features could be sorted back into their rows
# Warnings that are known to quote no cell. Any other is left out, so a new one cannot leak.
CODES_WITHOUT_CELLS = {
    *("class_never_predicted", "constant_model", "fewer_components", "goal_not_met"),
    *("indefinite_kernel", "large_scale", "likely_leak", "low_agreement", "margin_collapsed"),
    *("no_better_than_constant", "not_centred", "not_converged", "old_threshold", "rare_class"),
    *("probabilities_dropped", "rows_left_out", "search_cut_short", "task_guessed", "too_slow"),
    *("threshold_chosen", "unreliable_probabilities", "unscaled_features", "validated_by_time"),
    *("ids_as_categories", "one_label", "repeated_subjects", "several_labels", "worse_than_linear"),
    "update_harms",
}


def keeps_rows(model: Model, training_rows: bool | None) -> bool:
    """By default, an export keeps the rows only if it predicts from them anyway."""
    if training_rows is not None:
        return training_rows
    solution = model.estimator.solution_
    if isinstance(solution.functions, KernelFunctions):
        return solution.functions.basis is solution.vectors
    return isinstance(model.estimator, KNN)


def for_export(model: Model, training_rows: bool | None) -> Model:
    return model if keeps_rows(model, training_rows) else _without_rows(model)


def _without_rows(model: Model) -> Model:
    estimator, data = copy.copy(model.estimator), model.support_data
    estimator.solution_ = estimator.solution_.without_support()
    estimator.warnings_ = without_cells(estimator.warnings_)
    if isinstance(estimator, Classifier):
        estimator.support_classes_ = np.arange(0)
    if isinstance(estimator, ImportedClassifier) and (calibration := estimator.calibration_):
        folds = [fold.without_support() for fold in calibration.later_folds]
        estimator.calibration_ = replace(calibration, later_folds=folds)
    had_rows = len(model.support_rows) > 0 or model.typical is not None
    return replace(
        model,
        estimator=estimator,
        # Even an empty slice of a table keeps the spellings of all its cells.
        support_data=(model.reader.blank_row() if isinstance(data, Table) else data)[:0],
        support_rows=np.arange(0),
        support_labels=None,
        seen=None,  # a fingerprint confirms a guess at its row
        metrics=_without_quoted_errors(model.metrics),
        curves={
            name: curves and {kind: curves[kind] for kind in curves if kind != "scatter"}
            for name, curves in model.curves.items()
        },
        warnings=without_cells(model.warnings),
        typical=_mean_typical_row(model),
        rows_left_out=model.rows_left_out or had_rows,
    )


def _mean_typical_row(model: Model) -> Matrix | None:
    """A linear model's explanations depend on its typical rows only through their mean."""
    typical = model.typical
    is_linear = model.estimator.solution_.is_linear and len(model.estimator.machines_) > 0
    if typical is None or not is_linear or model.preprocessor.scale == "unit":
        return None
    if (typical := typical[:N_TYPICAL]).shape[0] == 1 and model.rows_left_out:
        return typical
    mean = to_dense(typical.mean(axis=0, dtype=float)).reshape(1, -1)
    if not is_sparse(typical):
        return mean
    return sparse.csr_array(mean * ((typical != 0).sum(axis=0) >= MIN_ROWS_WITH_FEATURE))


def without_cells(notices: list[Notice]) -> list[Notice]:
    kept = [notice for notice in notices if notice["code"] in CODES_WITHOUT_CELLS]
    if codes := sorted({notice["code"] for notice in notices} - CODES_WITHOUT_CELLS):
        detail = f"The export left out warnings that may quote rows: {listed(codes, 30)}."
        kept.append(Notice(code="rows_left_out", detail=detail))
    return kept


def _without_quoted_errors(metrics: dict[str, Any]) -> dict[str, Any]:
    """The error of a search's candidate may quote the cell that it failed on."""
    if not (search := metrics.get("search")):
        return metrics
    candidates = [
        one | {"error": one["error"] and without_cells([one["error"]])[0]}
        for one in search["candidates"]
    ]
    return metrics | {"search": search | {"candidates": candidates}}
