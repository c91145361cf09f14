import numpy as np
import pytest

from maxmargin.fitted.machine import KINDS
from maxmargin.solvers.certificate import certify, combine
from maxmargin.solvers.dual.margins import hinge_primal, support_columns
from tests.core import oracles


@pytest.mark.parametrize("seed", range(20))
def test_the_primal_is_the_least_over_all_multiples(seed):
    rng = np.random.default_rng(seed)
    margins = rng.normal(rng.uniform(-1, 2), size=rng.integers(1, 30)).round(1)
    costs, squared_norm = rng.uniform(0, 5, len(margins)), rng.choice([0, 0.1, 3, 500])
    expected = oracles.best_primal(squared_norm, margins, costs)
    assert hinge_primal(squared_norm, margins, costs) == pytest.approx(expected, abs=1e-9)


def test_a_hard_margin_has_a_primal_only_once_every_row_is_right():
    costs = np.full(2, np.inf)
    assert hinge_primal(3, np.array([0.5, 2]), costs) == 6
    assert hinge_primal(3, np.array([0.0, 2]), costs) is None


def test_a_model_adds_objectives_and_takes_the_worst_of_the_rest():
    parts = [certify("tolerance", 5, 0.5, 3.0, 4.0), certify("max_iter", 7, 0.25, 1.0, 2.0)]
    assert combine(parts) == {
        "converged": False,
        "stop_reason": "max_iter",
        "iterations": 12,
        "primal": 6,
        "dual": 4,
        "relative_gap": 0.5,
        "kkt_violation": 0.5,
        "approximate": False,
    }
    assert combine([*parts, certify("tolerance", 1, 0, 1.0, None)])["relative_gap"] is None


def test_a_value_of_zero_is_wrong_only_for_the_positive_class():
    beta = np.array([0.5, -0.5, 0, 2, -1, 1])
    margins = np.array([0, 0, 3, 0.9995, -0.2, 0.9])
    columns = support_columns(np.arange(10, 16), beta, margins, 1e-3)
    assert columns["rows"].tolist() == [10, 11, 13, 14, 15]
    assert columns["alphas"].tolist() == [0.5, 0.5, 2, 1, 1]
    assert columns["slacks"] == pytest.approx([1, 1, 0.0005, 1.2, 0.1])
    assert [KINDS[kind] for kind in columns["kinds"]] == [
        "misclassified",
        "inside_margin",
        "on_margin",
        "misclassified",
        "inside_margin",
    ]
