import numpy as np
import pytest
from scipy import sparse

from maxmargin import SVC, SVR
from maxmargin.data.splits import Partition
from maxmargin.fitted.solution import Solution
from maxmargin.monitor import Monitor
from maxmargin.runtime import chunks
from maxmargin.selection.folds import EncodedFolds
from maxmargin.selection.path import Path
from maxmargin.validation.examples import Examples
from maxmargin.validation.folds import CrossValidation


def walk(estimator, costs, n_features, form=np.asarray):
    """The path, and what each of its fits predicted by itself."""
    rng = np.random.default_rng(0)
    y = np.arange(150) % 3
    x = rng.normal(size=(150, n_features)) / n_features**0.5
    x[:, 0] += np.array([0, 1, 12])[y]  # the last class stands apart
    weights = np.where(np.arange(150) % 17, 1.0, 0.0)
    examples, monitor = Examples(form(x), y, weights, np.arange(150)), Monitor()
    counted = estimator.check(x.shape, y, weights)
    held_out = counted.rows[1::4]  # as in any split, no row of weight 0
    folds = CrossValidation(examples, counted, [Partition(held_out, held_out)], "none", 0)
    fold = next(EncodedFolds(folds, estimator).each(None, monitor))
    path, alone = Path(estimator, fold, fold.shared_values(folds.whole_cache("none")), monitor), []
    for c in costs:
        estimator.set_params(C=c, warm_start=True)
        path.fit()
        path.accept()
        alone.append([fold.predict(estimator, rows, monitor) for rows in fold.queries])
    return path, alone


@pytest.mark.parametrize(
    ("estimator", "n_features", "form"),
    [
        (SVC(gamma=0.1), 2, np.asarray),
        (SVC(gamma=0.1), 100, np.asarray),
        (SVC(gamma=0.1), 100, sparse.csr_array),
        (SVC(gamma=0.1, multiclass="ovr"), 100, np.asarray),
        (SVC(gamma=0.1, probability=True), 2, np.asarray),
        (SVC(kernel="linear"), 2, np.asarray),
        (SVR(gamma=0.1), 2, np.asarray),
    ],
)
def test_a_path_predicts_as_each_of_its_fits_does(estimator, n_features, form, monkeypatch):
    monkeypatch.setattr(chunks, "MAX_CELLS", 400)
    path, alone = walk(estimator, [0.01, 1, 100, 1000], n_features, form)
    for together, apart in zip(path.predictions(), alone, strict=True):
        for mine, other in zip(together, apart, strict=True):
            np.testing.assert_array_equal(mine.labels, other.labels)
            if other.scores is not None:
                np.testing.assert_allclose(mine.scores, other.scores, atol=1e-4)


def test_a_machine_that_is_kept_is_evaluated_once(monkeypatch):
    path, _ = walk(SVC(gamma=0.1), [10, 30, 100], 2)
    evaluated, evaluate = [], Solution.decision_values

    def counting(solution, *arguments):
        evaluated.append(len(solution.machines))
        return evaluate(solution, *arguments)

    monkeypatch.setattr(Solution, "decision_values", counting)
    path.predictions()
    assert evaluated == [3 + 2]  # only the overlapping pair changes with C
