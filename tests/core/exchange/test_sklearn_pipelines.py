"""Converted pipelines answer as scikit-learn's do, on rows that the conversion never saw."""

import numpy as np
import onnxruntime
import pandas as pd
import pytest
from scipy import sparse
from sklearn import linear_model, preprocessing, svm
from sklearn.compose import make_column_transformer
from sklearn.decomposition import PCA
from sklearn.ensemble import RandomForestClassifier
from sklearn.impute import SimpleImputer
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

import maxmargin
import maxmargin.svm
from maxmargin import InvalidInputError, model_file
from maxmargin.exchange.onnx_file import write_onnx
from maxmargin.exchange.sklearn_pipeline import convert
from maxmargin.inspection import SupportVectors
from tests.core import oracles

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
    model_file.write_archive(convert(fitted), folder / "model")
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
    svm.NuSVC(nu=0.3),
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
