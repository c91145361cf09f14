"""Data frames are taken by name, and never by a position that has changed."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn.datasets import load_iris

from maxmargin import SVC, InvalidInputError, Monitor, Perceptron
from maxmargin.estimators import ESTIMATORS

X, Y = load_iris(return_X_y=True)
NAMES = ["a", "b", "c", "d"]
each_library = pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame])


@each_library
@pytest.mark.parametrize("name", ESTIMATORS)
def test_an_estimator_keeps_and_checks_the_names(name, frame):
    rows = frame(dict(zip(NAMES, X[::3].T, strict=True)))
    estimator = ESTIMATORS[name]().fit(rows, Y[::3], monitor=Monitor())
    assert estimator.feature_names_in_.tolist() == NAMES
    np.testing.assert_array_equal(estimator.predict(rows), estimator.predict(X[::3]))
    with pytest.raises(InvalidInputError, match="another order"):
        estimator.predict(rows[NAMES[::-1]])
    with pytest.raises(InvalidInputError, match="unseen are 'e', and missing are 'd'"):
        estimator.predict(frame(dict(zip("abce", X.T, strict=True))))
    assert not hasattr(estimator.fit(X[::3], Y[::3], monitor=Monitor()), "feature_names_in_")


def test_numbered_columns_are_checked_for_their_order():
    svc = SVC().fit(pd.DataFrame(X), Y)
    assert not hasattr(svc, "feature_names_in_")
    assert svc.score(pd.DataFrame(X, columns=NAMES), Y) > 0.95
    with pytest.raises(InvalidInputError, match="another order"):
        svc.predict(pd.DataFrame(X)[[3, 2, 1, 0]])


def test_partial_fit_keeps_the_names_of_its_first_call():
    rows = pd.DataFrame(X, columns=NAMES)
    perceptron = Perceptron().partial_fit(rows, Y).partial_fit(X, Y)
    with pytest.raises(InvalidInputError, match="another order"):
        perceptron.partial_fit(rows[NAMES[::-1]], Y)
