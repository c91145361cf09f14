"""Small seeded problems and checks that the estimators' and the pipeline's tests share."""

from functools import partial

import numpy as np

from maxmargin.monitor import Monitor
from maxmargin.selection.automatic import Automatic
from maxmargin.selection.best import Best
from maxmargin.selection.grid import Grid
from maxmargin.training.training import Training
from maxmargin.validation.examples import Examples
from tests.core import oracles


def regression(seed, n_rows, n_features, density=None):
    x = oracles.random_rows(seed, n_rows, n_features, density)
    rng = np.random.default_rng([seed, 2])
    return x, np.sin(x @ rng.normal(size=n_features)) + 0.3 * rng.normal(size=n_rows)


def examples(x, y=None, weights=None, first_row=0):
    count = x.shape[0]
    weights = np.ones(count) if weights is None else weights
    return Examples(x, y, weights, first_row + np.arange(count))


def train(estimator, x, y=None, weights=None, first_row=0, **settings):
    given = examples(x, y, weights, first_row)
    return Training(given, estimator, **settings).run(Monitor()).model


def searching(*arguments, kind=None, **settings):
    """A training with a grid if it is given candidates, and else with the automatic search."""
    own = {name: settings.pop(name, None) for name in ("candidates", "metric", "fixed", "build")}
    own = {name: value for name, value in own.items() if value is not None}
    kind = kind or (Grid if "candidates" in own else Automatic)
    return Training(*arguments, strategy=partial(kind, **own), **settings)


searching_best = partial(searching, kind=Best)


def codes(notices):
    return [notice["code"] for notice in notices]


def check_weights_are_copies(estimator, x, y):
    """Weight 3 is three copies, and weight 0 leaves the row out."""
    weights = np.random.default_rng(0).integers(0, 4, x.shape[0])
    copies = np.repeat(np.arange(x.shape[0]), weights)
    weighted = estimator.unfitted_copy(tol=1e-9).fit(x, y, weights)
    copied = estimator.unfitted_copy(tol=1e-9).fit(x[copies], None if y is None else y[copies])
    np.testing.assert_allclose(weighted.decision_values(x), copied.decision_values(x), atol=1e-6)
    assert weights[weighted.support_].all()


def check_warm_start(estimator, x, y, **changed):
    """The same problem needs next to no more steps, and a changed one reaches its own optimum."""
    warm = estimator.unfitted_copy(warm_start=True, tol=1e-7).fit(x, y)
    cold_steps = warm.n_iter_
    assert warm.fit(x, y).n_iter_ <= cold_steps / 10
    cold = estimator.unfitted_copy(tol=1e-7, **changed).fit(x, y)
    warm.set_params(**changed).fit(x, y)
    np.testing.assert_allclose(warm.decision_values(x), cold.decision_values(x), atol=1e-4)


def dual_coefficients(model, n_rows):
    beta = np.zeros(n_rows)
    beta[model.support_] = model.dual_coef_[0]
    return beta


class Watcher(Monitor):
    """Records the progress at each report, and acts once it has passed a fraction."""

    def __init__(self, after=1.0, act=None):
        super().__init__()
        self.seen, self._after, self._act = [], after, act

    def report(self, *arguments):
        super().report(*arguments)
        self.seen.append(self.progress)
        if self._act and self.seen[-1].fraction >= self._after:
            self._act(self)

    def expire(self):
        self.deadline = 0.0
