import numpy as np
import pytest

from maxmargin import SVC
from maxmargin.data.splits import Folds
from maxmargin.formulations.fit import FitPath
from maxmargin.kernels import sharing
from maxmargin.kernels.sources import gram
from maxmargin.monitor import Monitor
from maxmargin.selection.grid import every_combination
from maxmargin.training import Training
from maxmargin.validation.examples import Examples
from tests.core.cases import searching

pytestmark = pytest.mark.usefixtures("as_if_large")


def scores(scale, multiclass, n_classes, loss):
    rng = np.random.default_rng(0)
    y = rng.integers(n_classes, size=240)
    x = rng.normal(size=(240, 100)) + 0.2 * rng.normal(size=(n_classes, 100))[y]
    weights = np.where(np.arange(240) % 17, 1.0, 0.0)
    search = searching(
        Examples(x, y, weights, np.arange(240)),
        SVC(multiclass=multiclass, gamma=0.005, loss=loss),
        scale=scale,
        validation=Folds(3),
        candidates=every_combination({"C": [0.5, 1, 4]}),
    )
    listed = search.run(Monitor()).model.metrics["search"]["candidates"]
    return [(own["training"], own["validation"]) for own in listed]


def test_a_path_keeps_only_the_machines_that_no_bound_holds_back():
    rng = np.random.default_rng(0)
    y = np.arange(150) % 3
    x = rng.normal(size=(150, 2)) + np.array([0, 1, 12])[y, None]  # the last class stands apart
    svc, path = SVC(gamma=0.1, warm_start=True), FitPath()
    for c, n_kept in [(0.01, 0), (10, 0), (100, 2), (0.01, 0)]:
        svc.set_params(C=c).fit_on_path(path, x, y, None, Monitor())
        assert sum(own.optimality["primal"] is None for own in svc.machines_) == n_kept
        fresh = SVC(gamma=0.1, C=c).fit(x, y)
        np.testing.assert_allclose(svc.decision_values(x), fresh.decision_values(x), atol=0.01)


@pytest.mark.parametrize(
    ("multiclass", "n_classes", "loss"),
    [("ovo", 2, "hinge"), ("ovo", 4, "hinge"), ("ovr", 3, "hinge"), ("ovo", 3, "squared_hinge")],
)
@pytest.mark.parametrize(("scale", "n_stores"), [("none", 1), ("standard", 3)])
def test_shared_values_give_the_same_scores(
    scale, n_stores, multiclass, n_classes, loss, monkeypatch
):
    made, make = [], gram.Gram.__init__
    monkeypatch.setattr(gram.Gram, "__init__", lambda *given: made.append(make(*given)))
    monkeypatch.setattr(Training, "_plan_importance", lambda *_: None)  # which fits again
    shared = scores(scale, multiclass, n_classes, loss)
    assert len(made) == n_stores + 1  # and one for the final fit

    monkeypatch.setattr(sharing, "has_costly_values", lambda x: False)
    np.testing.assert_allclose(shared, scores(scale, multiclass, n_classes, loss), atol=0.005)
    assert len(made) == n_stores + 1 + 3 * 3 + 1
