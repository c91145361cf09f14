"""A strategy of one's own finishes the final fit from the winner's out-of-fold predictions."""

import numpy as np
from sklearn import svm

from maxmargin import SVR, Monitor
from maxmargin.data.splits import Folds
from maxmargin.selection.grid import Grid
from tests.core.cases import examples, regression, searching


def test_a_strategy_gets_the_out_of_fold_predictions_of_its_winner():
    (x, y), seen = regression(0, 60, 3), []

    class Finishing(Grid):
        keeps_predictions = True

        def finish(self, final, choice):
            seen.append((final.estimator.get_params(), choice.winner["out_of_fold"]))
            return final

    grid = [{"C": c, "gamma": gamma} for c in (0.01, 1) for gamma in (0.2, 50)]
    job = searching(
        examples(x, y), SVR(tol=1e-6), validation=Folds(3), kind=Finishing, candidates=grid
    )
    job.run(Monitor())
    [(params, (labels, prediction, rows))] = seen
    assert (params["C"], params["gamma"], sorted(rows)) == (1, 0.2, list(range(60)))
    np.testing.assert_array_equal(labels, y[rows])
    for held_out, ours in zip(np.split(rows, 3), np.split(prediction.labels, 3), strict=True):
        rest = np.setdiff1d(rows, held_out)
        theirs = svm.SVR(gamma=0.2, tol=1e-6).fit(x[rest], y[rest]).predict(x[held_out])
        np.testing.assert_allclose(ours, theirs, atol=1e-3)
