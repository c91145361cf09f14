"""Eight threads on shared Gram blocks. `make test-races` runs these under the thread sanitizer."""

import numpy as np
import pytest

from maxmargin import SVC, Monitor
from maxmargin.data.splits import Folds
from maxmargin.kernels.sources.gram import Gram
from maxmargin.selection.grid import every_combination
from maxmargin.validation.examples import Examples
from tests.core.cases import searching

RNG = np.random.default_rng(0)
Y = RNG.integers(6, size=600)
# Rows this long are copied from their mirror images too.
X = RNG.normal(size=(600, 220)) + 0.2 * RNG.normal(size=(6, 220))[Y]

pytestmark = pytest.mark.parametrize("multiclass", ["ovo", "ovr"])


@pytest.fixture(autouse=True)
def blocks_are_shared(monkeypatch):
    used, source = [], Gram.source
    monkeypatch.setattr(Gram, "source", lambda *given: used.append(1) or source(*given))
    yield
    assert used


def test_machines_get_the_bits_of_one_thread(multiclass):
    alone, together = (SVC(multiclass=multiclass, threads=n).fit(X, Y) for n in (1, 8))
    np.testing.assert_array_equal(together.dual_coef_, alone.dual_coef_)


def test_folds_get_the_scores_of_one_thread(multiclass):
    def scores(threads):
        search = searching(
            Examples(X, Y, np.ones(len(Y)), np.arange(len(Y))),
            SVC(multiclass=multiclass, gamma=0.003, threads=threads),
            scale="none",
            validation=Folds(3),
            candidates=every_combination({"C": [0.5, 4]}),
        )
        candidates = search.run(Monitor()).model.metrics["search"]["candidates"]
        return [(candidate["training"], candidate["validation"]) for candidate in candidates]

    assert scores(8) == scores(1)
