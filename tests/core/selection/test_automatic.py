import math
from itertools import islice

import numpy as np
import pytest
from threadpoolctl import threadpool_limits

from maxmargin import KNN, SVC, SVR, LeastSquares, Monitor, NuSVC
from maxmargin.data.splits import Holdout
from maxmargin.selection import automatic
from maxmargin.selection.axes import Axis
from tests.core import oracles
from tests.core.cases import examples, regression, searching, train

SPLIT = Holdout(0.4)


def tune(estimator, x, y, **settings):
    job = searching(
        examples(x, y), estimator.unfitted_copy(threads=1), validation=SPLIT, **settings
    )
    with threadpool_limits(1):  # as in a worker
        return job.run(Monitor()).model.metrics


@pytest.mark.parametrize("n_rows", [100, 30_000])
def test_it_climbs_to_a_peak_beyond_its_first_grid_with_few_fits_on_all_rows(n_rows):
    axes = [Axis(name, 1, range(-2, 3, 2), range(-20, 21)) for name in ("C", "gamma")]
    strategy = automatic.coarse_to_fine(axes, automatic.stages(n_rows), "rmse")
    trials, on_all_rows = None, []

    def trial(params, most_rows):
        miss = math.hypot(math.log2(params["C"]) - 7, math.log2(params["gamma"]) + 6)
        on_all_rows.extend([(miss, params)] * (most_rows is None))
        return {"params": params, "validation": miss, "dropped": False, "n_rows": 1, "n_scored": 1}

    with pytest.raises(StopIteration):  # noqa: PT012
        while sweeps := strategy.send(trials).sweeps:
            trials = [trial(own, s["most_rows"]) for s in sweeps for p in s["paths"] for own in p]
    assert min(on_all_rows, key=lambda own: own[0])[1] == {"C": 2**7, "gamma": 0.01562}
    assert len(on_all_rows) <= (50 if n_rows == 100 else 16)


def test_poor_candidates_are_dropped_on_a_sample(monkeypatch):
    monkeypatch.setattr(automatic, "FIRST_SAMPLE", 150)
    x = np.random.default_rng(0).uniform(size=(600, 2))
    y = np.sin(25 * x[:, 0]) > 0  # finer than the default kernel can follow
    found = tune(SVC(), x, y)
    kept = [own for own in found["search"]["candidates"] if not own["dropped"] and not own["error"]]
    assert {own["n_rows"] for own in kept} == {360}
    assert len(kept) < len(found["search"]["candidates"]) / 2
    assert found["validation"]["accuracy"] == max(own["validation"] for own in kept) > 0.9
    assert train(SVC(), x, y, validation=SPLIT).metrics["validation"]["accuracy"] < 0.8


def test_it_is_centred_on_the_scale_of_the_features_and_the_target():
    x, y = regression(1, 80, 2)
    plain, scaled = tune(SVR(), x, y), tune(SVR(), x * 1024, y * 4096)
    assert set(plain["search"]["best"]) == {"C", "gamma", "epsilon"}
    assert scaled["validation"]["r2"] == pytest.approx(plain["validation"]["r2"], abs=0.01)


@pytest.mark.parametrize(
    ("estimator", "fixed", "tuned"),
    [
        (SVC(kernel="linear"), (), {"C"}),
        (SVC(C=3), {"C"}, {"gamma"}),
        (NuSVC(gamma=1), {"gamma"}, {"nu"}),
        (KNN(), (), {"k"}),
        (LeastSquares(), (), {"ridge"}),
    ],
)
def test_each_estimator_has_its_own_parameters_tuned(estimator, fixed, tuned):
    x, y = oracles.classification(2, 100, 2)
    y = np.where(np.arange(100) % 3, 0, y)  # so uneven that the default ν is infeasible
    found = tune(estimator, x, y, fixed=fixed, metric="roc_auc")
    assert set(found["search"]["best"]) == tuned
    assert found["validation"]["roc_auc"] > 0.6


def test_the_progress_goes_mostly_to_the_stage_that_fits_most_rows():
    plan = automatic.stages(100_000)
    rows = [stage.max_rows or 100_000 for stage in plan]
    ends = [list(islice(each, 12)) for each in automatic.round_ends(plan, rows)]
    assert 0 < ends[-2][-1] < 0.3
    assert (np.diff([*np.concatenate(ends), 1]) > 0).all()
