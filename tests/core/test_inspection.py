import json

import numpy as np
import pytest

from maxmargin import SVC, InvalidInputError
from maxmargin.estimators.one_class import OneClassSVM
from maxmargin.estimators.svr import SVR, NuSVR
from maxmargin.explanation.inspection import SupportVectors, describe_machine
from maxmargin.kernels.families import make_kernel
from tests.core import oracles
from tests.core.cases import regression, train


def listing(model, machine=None, label=None, kind=None, sort=None):
    vectors = SupportVectors(model)
    return list(vectors.describe(vectors.select(machine, label, kind, sort), with_features=True))


def column(items, name):
    return np.array([item[name] for item in items])


def rebuilt(model, x, index=0):
    """A machine's decision values from what inspection shows, and nothing else."""
    items, numbers = listing(model, index), model.preprocessor.numbers
    scaled = [(rows - numbers.shift) / numbers.divisor for rows in (x, column(items, "features"))]
    values = oracles.gram(
        make_kernel("rbf", model.estimator.resolved_parameters()["gamma"]), *scaled
    )
    return values @ column(items, "coefficient") + describe_machine(model, index)["intercept"]


@pytest.fixture(scope="module")
def three_classes():
    x, numbers = oracles.classification(1, 120, 4, n_classes=3)
    y = np.array([*"abc"])[numbers]
    return train(SVC(), x, y, scale="standard", validation="none", first_row=100), x, y


def test_the_machines_of_a_classifier_can_be_rebuilt(three_classes):
    model, x, y = three_classes
    for index, sides in enumerate(["ba", "ca", "cb"]):
        machine, items = describe_machine(model, index), listing(model, index)
        assert (machine["positive"], machine["negative"]) == tuple(sides)
        values, rows = rebuilt(model, x, index), column(items, "row") - 100
        np.testing.assert_allclose(values, model.decision_values(x)[:, index], atol=1e-9)
        assert column(items, "label").tolist() == y[rows].tolist()
        margins = np.where(y[rows] == sides[0], 1, -1) * values[rows]
        np.testing.assert_allclose(column(items, "slack"), np.maximum(0, 1 - margins), atol=1e-5)
        geometric = margins * machine["margin_width"] / 2
        np.testing.assert_allclose(column(items, "geometric_margin"), geometric, atol=1e-5)
        assert ((column(items, "kind") == "misclassified") == (margins < 0)).all()


def test_filters_and_sorting(three_classes):
    model = three_classes[0]
    everything = listing(model)
    expected = [own for own in everything if (own["label"], own["kind"]) == ("b", "on_margin")]
    assert listing(model, label="b", kind="on_margin") == expected != []
    assert listing(model, sort="-slack") == sorted(everything, key=lambda own: -own["slack"])
    assert listing(model, kind="on_tube") == []


@pytest.mark.parametrize(
    ("query", "message"),
    [
        ({"machine": 3}, "numbered 0 to 2"),
        ({"label": "z"}, "not a class"),
        ({"kind": "odd"}, "kind must be one of"),
        ({"sort": "odd"}, "sort must be one of"),
    ],
)
def test_a_bad_query_is_refused(three_classes, query, message):
    with pytest.raises(InvalidInputError, match=message):
        listing(three_classes[0], **query)


@pytest.mark.parametrize("kind", [SVR, NuSVR])
def test_a_regressor_is_shown_in_the_targets_units(kind):
    x, y = regression(2, 80, 3)
    y = 300 + 40 * y
    model = train(kind(tol=1e-6), x, y, scale="standard", validation="none")
    np.testing.assert_allclose(rebuilt(model, x), model.predict(x))
    items, machine = listing(model), describe_machine(model, 0)
    rows = column(items, "row")
    assert column(items, "label").tolist() == y[rows].tolist()
    beyond = np.abs(y - model.predict(x))[rows] - machine["epsilon"]
    np.testing.assert_allclose(column(items, "slack"), beyond, atol=1e-3)
    assert set(column(items, "kind")) == {"on_tube", "outside_tube"}
    assert column(items, "alpha").max() == 1
    assert machine["positive"] is machine["margin_width"] is items[0]["geometric_margin"] is None
    with pytest.raises(InvalidInputError, match="no classes"):
        listing(model, label=1)


def test_a_novelty_detector_lists_its_vectors_without_labels():
    x = oracles.random_rows(3, 60, 3)
    model = train(OneClassSVM(), x, validation="none")
    np.testing.assert_allclose(rebuilt(model, x), model.decision_values(x)[:, 0], atol=1e-9)
    assert json.loads(json.dumps(listing(model), allow_nan=False))[0]["label"] is None


@pytest.mark.parametrize("estimator", [SVC(kernel="linear"), SVR(kernel="linear")], ids=repr)
def test_linear_weights_apply_to_unscaled_rows(estimator):
    x, y = oracles.classification(4, 80, 3)
    x = x * [1, 100, 0.01] + 5
    model = train(estimator, x, 50 * y, scale="standard", validation="none")
    machine = describe_machine(model, 0, with_weights=True)
    values = x @ machine["weights"] + machine["intercept"]
    np.testing.assert_allclose(values, model.decision_values(x)[:, 0], atol=1e-8)
    top = describe_machine(model, 0, with_weights=True, top=1)["weights"]
    assert top == {"x2": machine["weights"][2]}


def test_a_kernel_machine_has_no_weights(three_classes):
    with pytest.raises(InvalidInputError, match="kernel is rbf"):
        describe_machine(three_classes[0], 0, with_weights=True)
