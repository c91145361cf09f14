"""A pickle holds the versioned state, and all that a model file leaves out."""

import copy
import io
import pickle

import numpy as np
import pandas as pd
import pytest
import sklearn
from sklearn import svm

import maxmargin.svm
from maxmargin import SVC, ModelFileError, Perceptron
from maxmargin.exchange.sklearn.pipeline import convert
from tests.stored import samples
from tests.stored.samples import CLASSES, X


class Subclass(SVC):
    def __init__(self, strength=2.0):
        self.strength = self.C = strength


def through_pickle(value):
    return pickle.loads(pickle.dumps(value))


def names_of_ours(value):
    names = set()

    class Recorder(pickle.Unpickler):
        def find_class(self, module, name):
            names.add(f"{module}.{name}")
            return super().find_class(module, name)

    Recorder(io.BytesIO(pickle.dumps(value))).load()
    return {name for name in names if name.startswith("maxmargin")}


@pytest.mark.filterwarnings("ignore:.*far outside the range")
def test_a_pickle_names_only_the_entry_point():
    fitted = samples.fitted() | {
        "pushed": (convert(svm.SVC().fit(X, CLASSES)), X),
        "label sets": (maxmargin.train(X, [["a"], ["a", "b"], []] * 10, validation="none"), X),
        "compressed": (samples.model_of(SVC(), X).compress(5), X),
    }
    for name, (model, rows) in fitted.items():
        answer = model.answer(rows)  # which fills the caches
        assert names_of_ours(model) == {"maxmargin._blank"}, name
        np.testing.assert_equal(through_pickle(model).answer(rows).labels, answer.labels)
    assert names_of_ours(SVC()) == {"maxmargin._blank"}
    drop_in = maxmargin.svm.SVC().fit(X, CLASSES)
    assert names_of_ours(drop_in) == {"maxmargin.svm.SVC"}
    automatic = maxmargin.AutoSVC(validation="none").fit(X, CLASSES)
    assert names_of_ours(automatic) == {"maxmargin._blank"}
    np.testing.assert_equal(through_pickle(automatic).predict(X), automatic.predict(X))


@pytest.mark.parametrize("duplicate", [through_pickle, copy.copy, copy.deepcopy])
def test_a_copy_keeps_what_was_given(duplicate):
    assert duplicate(SVC(C=3)).get_params() == SVC(C=3).get_params()
    assert not duplicate(SVC()).__sklearn_is_fitted__()
    frame = pd.DataFrame(X, columns=list("abc"))
    for y in (CLASSES.astype(object), (X[:, 0] > 0).astype(np.int8), X > 0):
        fitted = SVC(threads=1, random_state=7).fit(frame, y)
        other = duplicate(fitted)
        assert other.get_params() == fitted.get_params() | {"gamma": "scale"}
        assert other.resolved_parameters() == fitted.resolved_parameters()
        assert other.feature_names_in_.tolist() == list("abc")
        np.testing.assert_array_equal(other.predict(frame), fitted.predict(frame), strict=True)
    assert duplicate(SVC(kernel=np.inner).fit(X, CLASSES)).score(X, CLASSES) > 0.8
    own = duplicate(Subclass(3.0).fit(X, CLASSES))
    assert (type(own), own.strength, own.score(X, CLASSES) > 0.8) == (Subclass, 3.0, True)


def test_a_pickle_keeps_the_metadata_requests():
    with sklearn.config_context(enable_metadata_routing=True):
        other = through_pickle(SVC().set_fit_request(sample_weight="w"))
        assert other.get_metadata_routing().fit.requests["sample_weight"] == "w"


@pytest.mark.filterwarnings("ignore:The solver stopped")
def test_a_pickle_goes_on_as_the_original_does():
    for learner in (Perceptron(), SVC(solver="sgd", n_components=6)):
        other = through_pickle(learner.fit(X, CLASSES))
        first, second = (one.partial_fit(X, CLASSES[::-1]) for one in (learner, other))
        np.testing.assert_array_equal(first.decision_values(X), second.decision_values(X))
    cold = SVC(warm_start=True).fit(X, CLASSES)
    assert through_pickle(cold).fit(X, CLASSES).n_iter_ < cold.n_iter_ / 2


def test_a_later_release_s_pickle_is_refused():
    with pytest.raises(ModelFileError, match="Upgrade Maxmargin"):
        SVC().__setstate__(SVC().__getstate__() | {"format_version": 99})
