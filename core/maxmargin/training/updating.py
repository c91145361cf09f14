"""Online training: a new model that continues an old one on further rows."""

import copy
import time
from dataclasses import dataclass, field, replace

from maxmargin.errors import InvalidInputError, Notice
from maxmargin.estimators.online import OnlineClassifier
from maxmargin.model import Model
from maxmargin.monitor import Monitor
from maxmargin.pipeline import Pipeline
from maxmargin.training.assembly import assemble
from maxmargin.training.training import Trained
from maxmargin.validation.examples import Examples
from maxmargin.validation.reports import training_report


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
        kept = replace(
            model,
            lineage=old.lineage,
            goal=old.goal,
            profile=old.profile,
            typical=old.typical,
            importance=old.importance,
        )
        return Trained(kept, fit_seconds)
