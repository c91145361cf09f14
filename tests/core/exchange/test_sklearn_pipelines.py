"""Converted pipelines answer as scikit-learn's do, on rows that the conversion never saw."""

from dataclasses import replace
from itertools import product

import numpy as np
import onnxruntime
import pandas as pd
import pytest
from scipy import sparse
from sklearn import linear_model, preprocessing, svm
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import ColumnTransformer, make_column_transformer
from sklearn.decomposition import PCA
from sklearn.ensemble import RandomForestClassifier
from sklearn.frozen import FrozenEstimator
from sklearn.impute import SimpleImputer
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

import maxmargin
import maxmargin.svm
from maxmargin import InvalidInputError, model_file
from maxmargin.exchange.libsvm_export import write_libsvm
from maxmargin.exchange.onnx_file import write_onnx
from maxmargin.exchange.sklearn import pipeline as sklearn_pipeline
from maxmargin.exchange.sklearn.pipeline import convert
from maxmargin.explanation.inspection import SupportVectors
from tests.core import oracles
from tests.core.exchange.pipelines import AWKWARD, commonest, fit_on

pytestmark = pytest.mark.filterwarnings("ignore::FutureWarning")


def customers(seed, n_rows=150):
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame(
        {
            "id": [f"c{row}" for row in range(n_rows)],
            "plan": rng.choice(np.array(["Gold", "gold", "NA", np.nan], object), n_rows),
            "spend": np.where(rng.random(n_rows) < 0.1, np.nan, rng.normal(900, 300, n_rows)),
            "zone": rng.choice([10, 20, 30], n_rows),
            "age": rng.integers(18, 80, n_rows),
            "member": rng.random(n_rows) < 0.5,
        }
    )
    lean = (
        (frame.plan == "Gold") + frame.spend.fillna(0) / 600 + (frame.zone == 20) - frame.age / 40
    )
    return frame, lean + rng.normal(0, 0.3, n_rows)


def columns(imputer=None, scaler=None, **encoding):
    numbers = make_pipeline(imputer or SimpleImputer(strategy="median"), scaler or StandardScaler())
    texts = make_pipeline(SimpleImputer(strategy="most_frequent"), OneHotEncoder(**encoding))
    return make_column_transformer(
        (OneHotEncoder(**encoding), ["member", "zone"]),
        (texts, ["plan"]),
        (numbers, ["age", "spend"]),
    )


def through_a_file(fitted, folder):
    model_file.write_archive(convert(fitted), folder / "model", training_rows=True)
    return maxmargin.load(folder / "model")


def assert_same(model, fitted, rows):
    if model.estimator.task == "regression":
        np.testing.assert_allclose(model.predict(rows), fitted.predict(rows), atol=1e-8)
    else:
        assert model.predict(rows).tolist() == fitted.predict(rows).tolist()
    if hasattr(fitted, "predict_proba"):
        np.testing.assert_allclose(model.predict_proba(rows), fitted.predict_proba(rows), atol=5e-3)


LAST_STEPS = [
    svm.SVC(),
    svm.SVC(kernel="poly", coef0=1, probability=True, random_state=0),
    svm.SVC(kernel="linear", break_ties=True),
    svm.NuSVC(nu=0.3, decision_function_shape="ovo"),
    svm.SVR(),
    svm.NuSVR(kernel="linear"),
    svm.OneClassSVM(),
    svm.LinearSVC(),
    svm.LinearSVR(max_iter=100_000),
    linear_model.LogisticRegression(),
    linear_model.SGDClassifier(loss="log_loss", random_state=0, alpha=0.1),
    linear_model.RidgeClassifier(),
    maxmargin.svm.SVC(),
    maxmargin.SVC(probability=True),
]


@pytest.mark.parametrize("n_classes", [2, 3])
@pytest.mark.parametrize("last", LAST_STEPS, ids=repr)
def test_each_estimator_behind_the_usual_steps(tmp_path, last, n_classes):
    frame, lean = customers(0)
    is_regressor = "SVR" in repr(last)
    y = lean if is_regressor else pd.qcut(lean, n_classes, ["c", "a", "b"][:n_classes]).astype(str)
    fitted = make_pipeline(columns(drop="first" if n_classes == 3 else None), last).fit(frame, y)
    assert_same(through_a_file(fitted, tmp_path), fitted, customers(1)[0])


@pytest.mark.parametrize(
    "steps",
    [
        [columns(SimpleImputer(add_indicator=True), preprocessing.RobustScaler())],
        [columns(scaler=preprocessing.MinMaxScaler((-2, 1)), drop="if_binary")],
        [columns(sparse_output=False), StandardScaler()],
        [
            make_column_transformer(
                (OneHotEncoder(), ["plan"]), ("drop", ["id", "spend"]), remainder="passthrough"
            ),
            preprocessing.MaxAbsScaler(),
        ],
        [
            make_column_transformer((StandardScaler(), [2, 4])),
            SimpleImputer(strategy="constant", fill_value=3),
        ],
    ],
    ids=["indicator", "if_binary", "scaled 0/1", "missing category", "imputed last"],
)
@pytest.mark.parametrize("kernel", ["rbf", "linear"])
def test_other_steps(tmp_path, steps, kernel):
    frame, lean = customers(0)
    fitted = make_pipeline(*steps, svm.SVR(kernel=kernel)).fit(frame, lean)
    model = through_a_file(fitted, tmp_path)
    assert_same(model, fitted, customers(1)[0])
    vectors = SupportVectors(model)
    (first,) = vectors.describe(vectors.select(None, None, None, None)[:1], with_features=True)
    assert first["features"]["age"] == pytest.approx(frame.age[fitted[-1].support_[0]])


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize(
    "estimator",
    [
        svm.SVC(probability=True, random_state=0),
        svm.SVC(break_ties=True),
        linear_model.LogisticRegression(),
        make_pipeline(preprocessing.MaxAbsScaler(), svm.LinearSVC()),
        GridSearchCV(make_pipeline(StandardScaler(with_mean=False), svm.SVC()), {"svc__C": [1, 4]}),
    ],
    ids=["probability", "ties", "softmax", "scaled", "search"],
)
def test_matrices_and_their_onnx(tmp_path, estimator, form):
    x, y = oracles.classification(0, 500, 4, n_classes=4, noise=2)
    x = x.astype(np.float32).astype(float)
    model = through_a_file(estimator.fit(form(x[:100]), y[:100]), tmp_path)
    assert_same(model, estimator, form(x))
    write_onnx(model, tmp_path / "onnx")
    labels, *more = onnxruntime.InferenceSession(tmp_path / "onnx").run(None, {"x": x.astype("f")})
    np.testing.assert_array_equal(labels, estimator.predict(x))
    if hasattr(estimator, "predict_proba"):
        np.testing.assert_allclose(more[-1], estimator.predict_proba(x), atol=5e-3)


class Shifted(StandardScaler):
    def transform(self, X):
        return super().transform(X) + 1


@pytest.mark.parametrize(
    ("steps", "message"),
    [
        ([PCA(2), svm.SVC()], "step PCA cannot"),
        ([Shifted(), svm.SVC()], "step Shifted cannot"),
        ([RandomForestClassifier(2)], "step RandomForestClassifier cannot"),
        ([preprocessing.FunctionTransformer(np.abs), svm.SVC()], "runs a function"),
        ([preprocessing.MinMaxScaler(clip=True), svm.SVC()], "it clips"),
        ([OneHotEncoder(max_categories=2), svm.SVC()], "infrequent"),
        ([svm.SVC(kernel=np.inner)], "is a function"),
        ([OneHotEncoder(sparse_output=False), StandardScaler(), svm.SVC(kernel="poly")], "centred"),
        (
            [make_column_transformer((OneHotEncoder(), [0]), ("passthrough", [0])), svm.SVC()],
            "two ways",
        ),
    ],
)
def test_a_step_that_cannot_be_taken_is_named(steps, message):
    x, y = oracles.classification(0, 40, 3)
    with pytest.raises(InvalidInputError, match=message):
        convert(make_pipeline(*steps).fit(x.round(), y))


def test_a_disagreement_is_refused():
    frame = pd.DataFrame({"plan": ["a", "b", "b", np.nan] * 5})
    steps = SimpleImputer(strategy="most_frequent"), OneHotEncoder(handle_unknown="ignore")
    fitted = make_pipeline(*steps, svm.SVC()).fit(frame, frame.plan == "a")
    with pytest.raises(InvalidInputError, match="1 of 2 rows otherwise"):
        convert(fitted, sample=pd.DataFrame({"plan": ["a", "?"]}))  # here, a mark of a missing cell
    with pytest.raises(InvalidInputError, match="not fitted"):
        convert(svm.SVC())


def test_a_machine_on_kernel_values(tmp_path):
    x, y = oracles.classification(0, 80, 4, n_classes=3)
    fitted = svm.SVC(kernel="precomputed").fit(x[:50] @ x[:50].T, y[:50])
    assert_same(through_a_file(fitted, tmp_path), fitted, x @ x[:50].T)


@pytest.mark.parametrize("unknown", ["error", "ignore"])
@pytest.mark.parametrize("case", AWKWARD)
def test_awkward_categories(tmp_path, case, unknown):
    fitted, frame = fit_on(*AWKWARD[case], handle_unknown=unknown)
    model = through_a_file(fitted, tmp_path)
    as_sent = frame.astype(object).where(frame.notna(), None).to_dict("records")
    for rows in (frame, as_sent):
        values = np.asarray(model.decision_values(rows))[:, 0]
        np.testing.assert_allclose(values, fitted.decision_function(frame), atol=1e-5)


@pytest.mark.parametrize("imputers", [[commonest()], []], ids=["imputed", "categories"])
def test_null_cannot_stand_for_both_none_and_nan(tmp_path, imputers):
    fitted, frame = fit_on(["a", "a", "a", None, np.nan, "b"], object, imputers)
    for sample in (None, frame, frame.dropna()):
        with pytest.raises(InvalidInputError, match=r"kind.*treat NaN and None differently"):
            convert(fitted, sample)
    for left_out in (None, np.nan):
        rows = frame[[cell is not left_out for cell in frame.kind]]
        model_file.write_archive(convert(fitted, rows[:30]), tmp_path / "model")
        assert_same(maxmargin.load(tmp_path / "model"), fitted, rows)


@pytest.mark.parametrize(
    ("cells", "message"),
    [(["\u00e9", "e\u0301"], "read the same"), ([b"a", b"b"], "text, numbers or booleans")],
)
def test_categories_that_a_request_cannot_spell_are_refused(cells, message):
    with pytest.raises(InvalidInputError, match=message):
        convert(fit_on(cells, object, [])[0])


@pytest.mark.parametrize("n_labels", [2, 4])
@pytest.mark.parametrize("last", [linear_model.RidgeClassifier, linear_model.RidgeClassifierCV])
def test_several_labels_for_a_row(tmp_path, last, n_labels):
    x = np.random.default_rng(0).normal(size=(100, 4))
    fitted = make_pipeline(StandardScaler(), last()).fit(x, (x[:, :n_labels] > 0).astype(int))
    expected = [np.flatnonzero(row).tolist() for row in fitted.predict(x)]
    assert through_a_file(fitted, tmp_path).predict(x).tolist() == expected


CALIBRATED = {
    "recommended": lambda **how: CalibratedClassifierCV(svm.SVC(), ensemble=False, **how),
    "defaults": CalibratedClassifierCV,
    "a gamma for each fold": lambda **how: CalibratedClassifierCV(svm.NuSVC(nu=0.3), cv=3, **how),
    "scaled in each fold": lambda **how: CalibratedClassifierCV(
        make_pipeline(StandardScaler(), svm.SVC()), cv=3, **how
    ),
    "scaled and linear": lambda **how: CalibratedClassifierCV(
        make_pipeline(StandardScaler(), svm.SVC(kernel="linear")), cv=3, **how
    ),
    "after a scaler": lambda **how: make_pipeline(
        StandardScaler(), CalibratedClassifierCV(svm.SVC(kernel="poly"), cv=2, **how)
    ),
    "ours": lambda **how: CalibratedClassifierCV(maxmargin.SVC(), cv=2, **how),
    "drop-in": lambda **how: CalibratedClassifierCV(maxmargin.svm.SVC(), cv=2, **how),
}


@pytest.mark.parametrize("n_classes", [2, 4])
@pytest.mark.parametrize(
    ("case", "method"),
    [
        *product(CALIBRATED, ["sigmoid"]),
        *product(["recommended", "defaults"], ["isotonic", "temperature"]),
    ],
)
def test_calibrated_classifiers_and_their_onnx(tmp_path, case, method, n_classes):
    x, codes = oracles.classification(0, 400, 4, n_classes=n_classes, noise=2)
    x, y = (3 * x + 5).astype(np.float32).astype(float), np.array(list("dacb"))[codes]
    fitted = CALIBRATED[case](method=method).fit(x[:120], y[:120])
    ours = (model := through_a_file(fitted, tmp_path)).answer(x)
    write_onnx(model, tmp_path / "onnx")
    session = onnxruntime.InferenceSession(tmp_path / "onnx")
    in_onnx = session.run(["predictions", "probabilities"], {"x": x.astype("f")})
    for labels, probabilities in ((ours.labels, ours.probabilities), in_onnx):
        np.testing.assert_allclose(probabilities, fitted.predict_proba(x), atol=1e-7)
        assert labels.tolist() == fitted.predict(x).tolist()


def test_a_calibrated_table_model(tmp_path):
    frame, lean = customers(0)
    whole = make_pipeline(columns(), svm.SVC()).fit(frame, y := lean > 1)
    for fitted in (
        CalibratedClassifierCV(whole, ensemble=False),
        CalibratedClassifierCV(FrozenEstimator(whole)),
        make_pipeline(columns(drop="first"), CalibratedClassifierCV(svm.SVC())),
    ):
        assert_same(through_a_file(fitted.fit(frame, y), tmp_path), fitted, customers(1)[0])


@pytest.mark.parametrize(
    ("inner", "options", "message"),
    [
        (make_pipeline(SimpleImputer(), svm.SVC()), {}, "impute or encode.*ensemble=False"),
        (make_pipeline(StandardScaler(), svm.SVC(kernel="poly")), {}, "anew.*ensemble=False"),
        (svm.SVC(decision_function_shape="ovo"), {}, 'shape="ovr"'),
        (RandomForestClassifier(2), {}, "RandomForestClassifier cannot"),
        (svm.SVC(), {"cv": [(np.flatnonzero(np.arange(60) % 3), np.arange(60))]}, "lacks a class"),
    ],
    ids=["imputer", "poly", "ovo", "forest", "class"],
)
def test_a_calibration_that_cannot_be_exact_is_refused(inner, options, message):
    x = np.random.default_rng(0).normal(size=(60, 3))
    with pytest.raises(InvalidInputError, match=message):
        convert(CalibratedClassifierCV(inner, **options).fit(x, np.arange(60) % 3))


def test_a_calibration_is_checked_in_a_file_and_has_no_libsvm_form(tmp_path):
    x, y = oracles.classification(0, 60, 3)
    model = convert(CalibratedClassifierCV(svm.SVC(), cv=2).fit(x, y))
    with pytest.raises(InvalidInputError, match="calibration"):
        write_libsvm(model, tmp_path / "model")
    folds = model.estimator.calibration_.later_folds
    folds[0] = replace(folds[0], functions=replace(folds[0].functions, basis=x[:2]))
    model_file.write_archive(model, tmp_path / "model")
    with pytest.raises(InvalidInputError, match="later_folds"):
        maxmargin.load(tmp_path / "model")


def with_encoder(**changes):
    def spoil(model):
        encoder = model.preprocessor.encoders[0]
        changed = {name: change(encoder) for name, change in changes.items()}
        model.preprocessor.encoders[0] = replace(encoder, **changed)

    return spoil


def with_estimator(**changes):
    return lambda model: vars(model.estimator).update(changes)


def with_a_curve_moved(model):
    model.estimator.calibration_.calibrators[-1].curves[0][1] += 0.1


def with_an_intercept_moved(model):
    vars(model.estimator.solution_)["intercepts"] = model.estimator.solution_.intercepts + 0.05


def several_labels():
    x = np.random.default_rng(0).normal(size=(50, 3))
    return linear_model.RidgeClassifier().fit(x, (x > 0).astype(int))


def three_classes():
    return svm.LinearSVC().fit(*oracles.classification(0, 60, 3, n_classes=3))


def table(case, last=None):
    return lambda: fit_on(*AWKWARD[case], last)[0]


FAULTS = {
    "None": (table("None"), with_encoder(fill=lambda _: "b"), "with None"),
    "NaN": (table("NaN"), with_encoder(fill=lambda _: "b"), "with NaN"),
    "one category in 300": (
        lambda: make_pipeline(OneHotEncoder(), linear_model.Ridge()).fit(
            np.arange(300)[:, None], np.arange(300)
        ),
        with_encoder(categories=lambda encoder: [*encoder.categories[:-1], "lost"]),
        "1 of 300 rows",
    ),
    "argmax": (
        several_labels,
        with_estimator(is_multilabel_=False, rule_="scores"),
        "1 labels, and the original gives 3",
    ),
    "no probabilities": (
        table("NaN", linear_model.LogisticRegression()),
        with_estimator(sigmoids_=None),
        "0 probabilities",
    ),
    "probabilities": (table("NaN", CalibratedClassifierCV()), with_a_curve_moved, "otherwise"),
    "scores": (three_classes, with_an_intercept_moved, "its scores"),
}


@pytest.mark.parametrize("fault", FAULTS)
def test_the_check_catches_a_wrong_conversion(monkeypatch, fault):
    fit, spoil, message = FAULTS[fault]
    convert(fitted := fit())
    build = sklearn_pipeline.imported

    def spoiled(*parts, **fields):
        spoil(model := build(*parts, **fields))
        return model

    monkeypatch.setattr(sklearn_pipeline, "imported", spoiled)
    with pytest.raises(InvalidInputError, match=message):
        convert(fitted)


@pytest.mark.parametrize("inner", [[None], ["passthrough", StandardScaler()]])
def test_a_nested_pipeline_may_start_with_no_step(inner):
    x = np.random.default_rng(0).normal(size=(40, 2))
    fitted = make_pipeline(make_pipeline(*inner), svm.SVC()).fit(x, x[:, 0] > 0)
    assert convert(fitted).predict(x).tolist() == fitted.predict(x).tolist()


def test_a_column_of_weight_zero_is_named():
    x = np.random.default_rng(0).normal(size=(40, 2))
    parts = [("kept", "passthrough", [0]), ("muted", "passthrough", [1])]
    columns = ColumnTransformer(parts, transformer_weights={"muted": 0})
    with pytest.raises(InvalidInputError, match="'x1' cannot be converted: its weight is 0"):
        convert(make_pipeline(columns, svm.SVC()).fit(x, x[:, 0] > 0))


def test_a_column_that_the_sample_lacks_is_named():
    frame = pd.DataFrame({"c": pd.Series(["a", "b", None, np.nan] * 5, dtype=object), "n": 1})
    fitted = make_pipeline(OneHotEncoder(), svm.SVC()).fit(frame, [0, 1] * 10)
    with pytest.raises(InvalidInputError, match="'c' cannot be converted: the sample lacks it"):
        convert(fitted, frame[["n"]])
