"""Estimators and models that any release pickled load, predict and go on learning in this one."""

import lzma
import pickle
import re
from pathlib import Path

import numpy as np
import pytest

from maxmargin import Monitor
from maxmargin.estimators import ESTIMATORS
from tests.stored.samples import CLASSES, X, targets_for

RECORDED = {
    f"{path.name.partition('.')[0]}: {name}": sample
    for path in sorted(Path(__file__).parent.glob("*.pickle.xz"))
    for name, sample in pickle.loads(lzma.decompress(path.read_bytes())).items()
}


def test_each_class_of_the_first_release_is_recorded():
    assert len({type(pickle.loads(RECORDED[f"format-1: {n}"]["pickle"])) for n in ESTIMATORS}) == 10


@pytest.mark.parametrize("name", RECORDED)
@pytest.mark.filterwarnings("ignore:.*outside the range of training")
def test_a_pickle_answers_as_it_did(name):
    sample = RECORDED[name]
    model = pickle.loads(sample["pickle"])
    for copy in (model, pickle.loads(pickle.dumps(model))):
        answer = [copy.predict(X)] if "drop-in" in name else copy.answer(sample["rows"])
        for now, before in zip(answer, sample["answer"], strict=True):
            if before is not None and before.dtype.kind == "f":
                np.testing.assert_allclose(now, before, rtol=1e-9, atol=1e-9)
            else:
                np.testing.assert_equal(now, before)


@pytest.mark.parametrize(
    "name", [name for name in RECORDED if not re.search("model$|drop-in", name)]
)
def test_a_pickled_estimator_fits_again(name):
    estimator = pickle.loads(RECORDED[name]["pickle"])
    if hasattr(estimator, "partial_fit"):
        before = estimator.decision_values(X)
        assert (estimator.partial_fit(X, CLASSES[::-1]).decision_values(X) != before).any()
    rows = RECORDED[name]["rows"]
    estimator.fit(rows, targets_for(estimator), monitor=Monitor())
    fresh = estimator.unfitted_copy().fit(rows, targets_for(estimator), monitor=Monitor())
    np.testing.assert_array_equal(estimator.predict(rows), fresh.predict(rows))
