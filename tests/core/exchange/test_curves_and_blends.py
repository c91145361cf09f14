"""Whatever takes a model apart must know its learned curves, and a blend's members."""

import numpy as np
import onnxruntime
import pandas as pd
import pytest
from sklearn.calibration import CalibratedClassifierCV
from sklearn.metrics import r2_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import maxmargin
from maxmargin import RVR, SVC, InvalidInputError
from maxmargin.exchange.sklearn.pipeline import convert
from maxmargin.explanation import explain
from maxmargin.explanation.inspection import describe_features
from maxmargin.explanation.mixing import promising_columns
from maxmargin.model_file.container import read_container, write_container
from maxmargin.training.compression import compress

CURVES = {"kernel": "laplacian", "feature_learning": "curves"}
MEMBERS = [
    {"weight": 0.3, "kernel": "matern", "feature_learning": "curves"},
    {"weight": 0.2, "kernel": "rbf", "feature_learning": None},
]
ESTIMATORS = {
    "curves": {"type": "svc", "loss": "squared_hinge", **CURVES},
    "blend": {"type": "svc", "probability": True, **CURVES, "blend": MEMBERS},
    "linear lead": {"type": "svr", "kernel": "linear", "blend": MEMBERS},
    "rvr": {"type": "rvr", **CURVES},
}


def table(n_rows, seed):
    rng = np.random.default_rng(seed)
    rows = pd.DataFrame({"size": 50 + 10 * rng.normal(size=n_rows), "shade": "red"})
    rows.loc[rng.random(n_rows) < 0.6, "shade"] = "blue"
    rows.loc[rng.random(n_rows) < 0.3, "shade"] = "grey"
    return rows.assign(price=np.exp(rng.normal(size=n_rows)), rooms=rng.integers(1, 4, n_rows))


ROWS, LATER = table(200, 0), table(100, 1)
VALUES = np.sin(ROWS["size"] / 8) + (ROWS.shade == "red") + np.log(ROWS.price) / 2
X, LATER_X = (rows.drop(columns="shade").to_numpy() for rows in (ROWS, LATER))


def trained(estimator, **fields):
    y = VALUES if estimator["type"] != "svc" else np.digitize(VALUES, [0, 1])
    fields = {"target": "y", "estimator": estimator, "validation": "none", **fields}
    return maxmargin.train(ROWS.assign(y=y), threads=1, **fields)


@pytest.fixture(scope="module")
def models():
    return {name: trained(estimator) for name, estimator in ESTIMATORS.items()}


def answers(model, rows):
    return model.apply(model.read(rows, []), [])


@pytest.mark.parametrize("name", ESTIMATORS)
def test_every_export_answers_alike(models, name, tmp_path):
    model, rows = models[name], LATER.assign(price=LATER.price**3)
    expected = answers(model, rows)
    for suffix in ("maxmargin", "joblib"):
        model.save(path := tmp_path / f"model.{suffix}", training_rows=False)
        opened = answers(maxmargin.load(path), rows)
        np.testing.assert_array_equal(opened.decision_values, expected.decision_values)
    model.save(path := tmp_path / "model.onnx")
    session = onnxruntime.InferenceSession(path)
    given = {
        one.name: rows[[one.name]].to_numpy(object if one.name == "shade" else float)
        for one in session.get_inputs()
    }
    for output in session.get_outputs()[1:]:
        (found,) = session.run([output.name], given)
        np.testing.assert_allclose(found, getattr(expected, output.name), atol=2e-3)


@pytest.mark.parametrize("name", ["curves", "linear lead"])
def test_libsvm_refuses_with_a_remedy(models, name, tmp_path):
    with pytest.raises(InvalidInputError, match='"search": "none"'):
        models[name].save(tmp_path / "model", format="libsvm")


@pytest.mark.parametrize(
    "change",
    [
        lambda member: member.update(weight=0.9),
        lambda member: member.update(intercepts=np.zeros(2)),
        lambda member: member["feature_map"].update(kept=member["feature_map"]["kept"] + 1),
        lambda member: member["feature_map"]["curves"].update(heights=np.zeros((6, 2))),
        lambda member: member["feature_map"]["curves"].update(
            knots=np.zeros((5, 4)), heights=np.zeros((5, 4))
        ),
        lambda member: member["feature_map"]["curves"].update(
            knots=np.zeros((6, 1)), heights=np.zeros((6, 1))
        ),
        lambda member: member["functions"].update(basis=member["functions"]["basis"][:, 1:]),
    ],
)
def test_a_member_that_does_not_fit_is_refused(models, tmp_path, change):
    models["blend"].save(path := tmp_path / "model.maxmargin")
    state = read_container(path, 1 << 30)
    change(state["estimator"]["solution"]["members"][0])
    write_container(state, path)
    with pytest.raises(InvalidInputError, match=r"members"):
        maxmargin.load(path)


@pytest.mark.parametrize("name", ["blend", "linear lead"])
def test_the_terms_are_the_leads_share_and_the_columns_explain_all(models, name):
    lead = trained({key: value for key, value in ESTIMATORS[name].items() if key != "blend"})
    rows, options = LATER[:1], {"machine": 0, "top": 4}
    (ours,), (own,) = (explain(one, rows, **options) for one in (models[name], lead))
    terms, whole = ([term["contribution"] for term in one["contributions"]] for one in (ours, own))
    assert terms == pytest.approx(np.multiply(0.5, whole))
    value = answers(models[name], rows).decision_values[0, 0]
    assert sum(terms) + ours["remainder"] == pytest.approx(value)
    (by_columns,) = explain(models[name], rows, by="columns", **options)
    shares = sum(term["contribution"] for term in by_columns["contributions"])
    assert shares + by_columns["baseline"] == pytest.approx(value, abs=1e-4)


def test_a_column_that_only_a_member_uses_is_promising():
    lead = {"type": "svc", "kernel": "linear", "loss": "logistic", "penalty": "l1", "C": 0.1}
    blend = trained(lead | {"blend": [{"weight": 0.5, "penalty": "l2"}]})
    assert promising_columns(trained(lead), np.ones(6), 4).tolist() == [0, 1, 2]
    assert promising_columns(blend, np.ones(6), 4).tolist() == [0, 1, 2, 3]
    assert promising_columns(blend, np.ones(6), 3).tolist() == [0, 1, 2]


@pytest.mark.parametrize("scale", ["standard", "quantile"])
def test_the_listed_curves_take_a_columns_own_values(scale):
    model = trained(ESTIMATORS["curves"], scale=scale)
    found, mapped = describe_features(model), model.estimator.feature_map_
    expected = mapped(model.encode(model.read(LATER, []), []))
    assert [curve["name"] for curve in found["curves"]] == ["size", "price", "rooms"]
    for curve in found["curves"]:
        places = np.interp(LATER[curve["name"]], curve["x"], curve["y"])
        at = found["encoded_features"].index(curve["name"])
        np.testing.assert_allclose(places, expected[:, at], atol=1e-5)
    at = found["encoded_features"].index("shade=red")
    assert found["weights"][at] == pytest.approx(expected[:, at].max())


@pytest.mark.parametrize("is_calibrated", [False, True])
def test_a_fitted_blend_is_pushed_whole(is_calibrated, tmp_path):
    blend = SVC(**CURVES, blend=MEMBERS)
    fitted = make_pipeline(
        StandardScaler(), CalibratedClassifierCV(blend, cv=2) if is_calibrated else blend
    )
    convert(fitted.fit(X, VALUES > 0.5)).save(path := tmp_path / "model.maxmargin")
    found = answers(maxmargin.load(path), LATER_X)
    if is_calibrated:
        np.testing.assert_allclose(found.probabilities, fitted.predict_proba(LATER_X), atol=1e-4)
    else:
        expected = fitted.decision_function(LATER_X)
        np.testing.assert_allclose(found.decision_values[:, 0], expected, atol=1e-4)


@pytest.mark.parametrize("rows", [None, ROWS], ids=["alone", "with rows"])
@pytest.mark.parametrize("lead", [CURVES, {"kernel": "rbf"}, {**CURVES, "n_components": 100}])
def test_compression_learns_from_the_whole_blend(lead, rows, tmp_path):
    """The lead is so regularised that it says next to nothing."""
    member = {"weight": 0.5, **CURVES, "C": 10, "n_components": None}
    blend = trained({"type": "svr", **lead, "C": 1e-4, "epsilon": 0, "blend": [member]})
    compress(blend, 60, rows).save(path := tmp_path / "model.maxmargin")
    small, expected = maxmargin.load(path), answers(blend, LATER).labels
    assert small.estimator.blend is None
    assert r2_score(expected, answers(small, LATER).labels) > 0.9


@pytest.mark.parametrize("name", ["curves", "blend"])
def test_a_compressed_classifier_keeps_its_curves(models, name):
    model = models[name]
    expected, found = (answers(one, LATER).labels for one in (model, compress(model, 40)))
    assert np.mean(expected == found) > 0.9
    assert model.selected_features is None


def test_a_blend_without_its_rows_is_compressed_on_given_ones(models, tmp_path):
    models["blend"].save(path := tmp_path / "model.maxmargin", training_rows=False)
    with pytest.raises(InvalidInputError, match="rows to learn from"):
        compress(bare := maxmargin.load(path), 40)
    assert compress(bare, 40, ROWS).metrics["compression"]["agreement"] > 0.85


def test_pushed_curves_over_large_numbers_take_doubles(tmp_path):
    convert(RVR(**CURVES).fit(X + 1.7e9, VALUES)).save(path := tmp_path / "model.onnx")
    assert onnxruntime.InferenceSession(path).get_inputs()[0].type == "tensor(double)"


def test_onnx_knows_the_padded_categories_of_its_training_file(tmp_path):
    towns = np.array(["Epsom    ", "Guildford", "Dorking  "] * 10, object)
    table = pd.DataFrame({"town": towns, "y": [1.5, 2.5, 4.5] * 10})
    (model := maxmargin.train(table, target="y", search="none")).save(path := tmp_path / "m.onnx")
    (found,) = onnxruntime.InferenceSession(path).run(["predictions"], {"town": towns[:, None]})
    np.testing.assert_allclose(found.ravel(), model.predict(table))
