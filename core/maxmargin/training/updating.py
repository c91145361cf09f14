"""Online training: a new model that continues an old one on further rows."""

import copy
import time
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from maxmargin.errors import InvalidInputError, Notice
from maxmargin.estimators.online import OnlineClassifier
from maxmargin.model import Model
from maxmargin.monitor import Monitor
from maxmargin.pipeline import Pipeline
from maxmargin.training.assembly import assemble
from maxmargin.training.training import Trained
from maxmargin.validation.examples import Examples
from maxmargin.validation.reports import training_report
from maxmargin.validation.seen_rows import training_fingerprints

CLEAR_LOSS, STANDARD_ERRORS = 0.1, 3  # by which an accuracy must fall short of the expected one
MAX_CHECKED_ROWS = 2000


@dataclass
class Update:
    """Constructing it checks all that can be checked without fitting.

    Preprocessing, classes, threshold, profile and importance stay as first fitted. The new model's
    support vectors and training scores are those of the further rows alone, and it has no
    validation scores.
    """

    model: Model
    examples: Examples
    seed: int = 0  # for the sample behind costly training scores
    notices: list[Notice] = field(default_factory=list)

    def __post_init__(self) -> None:
        estimator, examples = self.model.estimator, self.examples
        if not (isinstance(estimator, OnlineClassifier) and estimator.can_continue):
            raise InvalidInputError(
                f"This {estimator.type_name} model cannot be updated: only a perceptron, or an svc "
                'with the solver "sgd", continues from its stored state. Train it afresh on all '
                "the rows instead.",
                code="not_updatable",
            )
        n_features, expected = examples.data.shape[1], self.model.preprocessor.n_features
        if n_features != expected:
            raise InvalidInputError(
                f"The rows have {n_features} features, but the model has {expected}."
            )
        self._estimator = estimator
        self._targets = estimator.check_further(
            examples.data.shape, examples.labels, examples.weights
        )

    def run(self, monitor: Monitor) -> Trained:
        old, examples, notices = self.model, self.examples, list(self.notices)
        monitor.begin_stage("fit", 0.0, 0.95)
        x = old.preprocessor.transform(examples.data, notices, monitor)
        monitor.raise_if_cancelled()
        estimator = copy.deepcopy(self._estimator)
        started = time.perf_counter()
        estimator.partial_fit(x, examples.labels, sample_weight=examples.weights, monitor=monitor)
        fit_seconds = time.perf_counter() - started

        monitor.begin_stage("metrics", 0.95, 1.0)
        pipeline = Pipeline(old.preprocessor, estimator, old.target_scale)
        training = training_report(
            pipeline, examples, self._targets.rows, self.seed, monitor, old.goal
        )
        notices += estimator.warnings_
        if old.threshold is not None:
            detail = "The threshold was chosen before this update. Check it with evaluate."
            notices.append(Notice(code="old_threshold", detail=detail))
        model = assemble(pipeline, examples, old.origin, notices, training)
        # A chain of updates keeps the last validated recalls, to judge each of them by.
        validated = old.metrics["validation"] or {}
        if per_class := validated.get("per_class") or old.metrics.get("last_validated"):
            model.metrics["last_validated"] = per_class
            model.warnings.extend(self._harm(model, per_class))
        seen = old.seen
        if seen is not None:
            further = training_fingerprints(examples.take(self._targets.rows).data)
            seen = np.sort(np.append(seen, further[~np.isin(further, seen)]))
        kept = replace(
            model,
            lineage=old.lineage,
            goal=old.goal,
            profile=old.profile,
            typical=old.typical,
            importance=old.importance,
            seen=seen,
        )
        return Trained(kept, fit_seconds)

    def _harm(self, new: Model, per_class: list[dict[str, Any]]) -> list[Notice]:
        """Warns of labels that neither model gets. A change that the new one follows is no harm."""
        if new.is_multilabel:
            return []
        rows = np.random.default_rng(self.seed).permutation(self._targets.rows)[:MAX_CHECKED_ROWS]
        data, labels = self.examples.data[rows], np.asarray(self.examples.labels_at(rows))
        recalls = {one["label"]: one["recall"] or 0 for one in per_class}
        expected = np.mean([recalls.get(label, 0) for label in labels.tolist()])
        before, after = (np.mean(one.apply(data, []).labels == labels) for one in (self.model, new))
        n_validated = sum(one["support"] for one in per_class)
        noise = STANDARD_ERRORS * np.sqrt(1 / len(rows) + 1 / n_validated) / 2
        if max(before, after) >= expected - max(CLEAR_LOSS, noise):
            return []
        detail = (
            f"The earlier model's validation promised {expected:.0%} of these rows' labels, but it "
            f"gets {before:.0%}, and {after:.0%} after the update. Check the labels."
        )
        return [Notice(code="update_harms", detail=detail)]
