import pickle

import numpy as np

from maxmargin import SVC
from maxmargin.fitted import machine_table, solution
from maxmargin.fitted.machine_table import MachineTable
from tests.core import oracles


def test_a_table_gives_back_the_machines_that_it_was_made_of(monkeypatch):
    x, y = oracles.classification(0, 90, 4, 4)
    weights = np.arange(90) % 3
    listed = SVC().fit(x, y, weights)
    monkeypatch.setattr(solution, "MIN_MACHINES", 2)
    monkeypatch.setattr(machine_table, "MIN_MACHINES", 4)
    packed = pickle.loads(pickle.dumps(SVC().fit(x, y, weights)))
    assert isinstance(packed.machines_, MachineTable)
    np.testing.assert_equal(list(map(vars, packed.machines_)), list(map(vars, listed.machines_)))
    assert packed.machines_[-2:][1].pair == listed.machines_[-1].pair
    np.testing.assert_array_equal(packed.dual_coef_, listed.dual_coef_)
    np.testing.assert_array_equal(packed.decision_values(x), listed.decision_values(x))
