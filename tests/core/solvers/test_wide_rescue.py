"""`dual_cd` on wide dense rows with a large C, where it hands over to SMO on their Gram matrix."""

import numpy as np
import pytest
from sklearn import svm

from maxmargin import SVC
from maxmargin.solvers.linear import fallback


def test_it_reaches_libsvms_optimum(monkeypatch):
    random = np.random.default_rng(0)
    x = random.normal(size=(300, 280)) / np.arange(1, 281)
    y = random.integers(2, size=300)
    rescues, rescue = [], fallback.optimum_by_gram
    monkeypatch.setattr(fallback, "optimum_by_gram", lambda *of: rescues.append(of) or rescue(*of))
    ours = SVC(kernel="linear", solver="dual_cd", C=1000).fit(x, y)
    theirs = svm.SVC(kernel="linear", C=1000, tol=1e-6).fit(x, y)
    assert len(rescues) == 1
    assert ours.optimality_["converged"]
    dual = np.abs(theirs.dual_coef_).sum() - np.sum(theirs.coef_**2) / 2
    assert ours.optimality_["dual"] == pytest.approx(dual, rel=1e-3)
