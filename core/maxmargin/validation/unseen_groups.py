"""A second score, on subjects that the fit has not seen. Only the user knows which one counts."""

from contextlib import suppress
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from maxmargin.data.matrices import Indices
from maxmargin.data.splits import Folds, partitions
from maxmargin.errors import InvalidInputError, Notice, advised, quoted
from maxmargin.monitor import Monitor, MonitorPart, OutOfTimeError
from maxmargin.pipeline import Pipeline
from maxmargin.scoring.criteria import usual_metric
from maxmargin.scoring.goals import Goal, evaluate_at_best
from maxmargin.validation.folds import CrossValidation, Fold, cross_validate, join_folds

N_FOLDS = 5
MAX_ROWS = 10_000  # that a fold trains on
NOTABLE_DROP = 0.02


class Subjects(NamedTuple):
    """A column that says whom or what each row is about, and has several rows for each."""

    name: str
    groups: Indices  # for each row of the data set

    def scores(
        self, final: Pipeline, usual: CrossValidation, goal: Goal | None, whole: Monitor
    ) -> dict[str, Any] | None:
        """Repeats the final fit with whole subjects held out. Returns None if that fails."""
        estimator, transform = final.estimator.unfitted_copy(), final.target_scale.transform
        if estimator.get_params().get("probability"):  # which would take folds within the folds
            estimator.set_params(probability=False)
        whole.begin_fit(1)
        monitor, seeds = MonitorPart(whole, 0), range(usual.seed, usual.seed + 1)

        def fit(fold: Fold) -> Pipeline:
            return fold.fit(estimator, monitor, final.preprocessor.scale, transform)

        groups = self.groups[usual.examples.rows]
        with suppress(InvalidInputError, OutOfTimeError):
            parts = partitions(Folds(N_FOLDS), usual.targets, groups, seeds, [], groups)
            folds = replace(usual, partitions=parts).folds(MAX_ROWS)
            results = cross_validate(folds, fit, [Fold.predict], monitor)
            labels, prediction, _ = join_folds([fold.labelled(one) for fold, (one,) in results])
            method = {"method": "folds", "folds": N_FOLDS, "group": self.name}
            scores = evaluate_at_best(goal, final.estimator, labels, prediction)
            return method | {"n_groups": len(np.unique(groups))} | scores
        return None

    def notices(
        self, final: Pipeline, seen: dict[str, Any], unseen: dict[str, Any] | None
    ) -> list[Notice]:
        """A column that is no feature deserves a warning only if the scores differ."""
        cause = f"Rows with the same {quoted(self.name)} are both trained and validated on."
        metric, matters = usual_metric(final.estimator), self.name in final.preprocessor.features
        if unseen and None not in (seen.get(metric), unseen.get(metric)):
            matters |= seen[metric] > unseen[metric] + NOTABLE_DROP
            cause += (
                f" For those that training has seen, {metric} is {seen[metric]:.3f}; for new ones "
                f"it is {unseen[metric]:.3f}."
            )
        remedy = "If the model is for new ones, name the column in validation.group."
        return [advised("repeated_subjects", cause, remedy, columns=[self.name])] * matters
