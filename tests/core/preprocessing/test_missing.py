"""Missing cells: their markers, and the indicators that say where they were."""

import numpy as np
import onnxruntime
import pytest
from libsvm import svmutil
from scipy import stats

from maxmargin import SVC, SVR, Monitor, load
from maxmargin.data.classes import classify_rows
from maxmargin.data.tables import Categorical, Dates, Table
from maxmargin.data.targets import RegressionTargets
from maxmargin.exchange.libsvm_export import write_libsvm
from maxmargin.exchange.onnx_file import write_onnx
from maxmargin.explanation import explain
from maxmargin.model_file import save
from maxmargin.preprocessing.columns import indicator
from maxmargin.training.training import Training
from maxmargin.validation.examples import Examples

RANDOM = np.random.default_rng(0)
NOISE, SIZE = RANDOM.normal(size=(2, 90))
IS_GAP = np.arange(90) % 3 == 0
GAPPED = np.where(IS_GAP, np.nan, SIZE)
LABELS = IS_GAP.astype(int)


def trained(data, y=LABELS, estimator=None, scale=None):
    examples = Examples(data, y, np.ones(len(y)), np.arange(len(y)))
    training = Training(examples, estimator or SVC(C=10), scale, validation="none")
    return training.run(Monitor()).model


def garages(gap=None, **options):
    cells = [gap if is_gap else "single" for is_gap in IS_GAP]
    return Table({"garage": Categorical.from_cells(cells), "noise": NOISE}, **options)


def test_a_missing_category_is_not_taken_for_the_commonest():
    model = trained(garages())
    assert model.preprocessor.encoded_features == ["garage=single", "garage=(missing)", "noise"]
    assert model.predict([[None, 0], ["NA", 0], ["", 0], ["single", 0]]).tolist() == [1, 1, 1, 0]


def test_a_category_may_have_the_name_that_missing_cells_get():
    cells = [(None, "(Missing)", "b")[row % 3] for row in range(90)]
    model = trained(Table({"kind": Categorical.from_cells(cells)}), np.arange(90) % 3)
    assert model.predict([[None], ["(missing)"], ["b"]]).tolist() == [0, 1, 2]


@pytest.mark.parametrize(
    ("data", "rows"),
    [
        (Table({"size": GAPPED, "noise": NOISE}), [[None, 0], [0, 0]]),
        (Table({"day": Dates(19000 + GAPPED), "noise": NOISE}), [[None, 0], ["2022-01-08", 0]]),
        (np.column_stack([GAPPED, NOISE]), [[None, 0], [0, 0]]),
    ],
    ids=["number", "date", "matrix"],
)
def test_a_missing_number_that_tells_the_target_is_not_taken_for_the_mean(data, rows, tmp_path):
    save(trained(data), tmp_path / "model")
    model = load(tmp_path / "model")
    assert model.predict(rows).tolist() == [1, 0]
    assert next(model.preprocessor.describe_columns())["missing_indicator"]


def test_gaps_that_tell_nothing_get_no_indicator():
    model = trained(Table({"size": GAPPED, "noise": NOISE}), np.arange(90) % 2)
    assert model.preprocessor.encoded_features == ["size", "noise"]


@pytest.mark.parametrize("seed", range(30))
def test_the_indicator_follows_the_textbook_tests(seed):
    random = np.random.default_rng(seed)
    classes, quantity = random.integers(3, size=90), random.normal(size=90) + 0.45 * IS_GAP
    classes[IS_GAP & (random.random(90) < 0.35)] = 0
    counts = stats.contingency.crosstab(IS_GAP, classes).count
    expected = stats.chi2_contingency(counts).pvalue < 0.05
    assert indicator.is_informative(GAPPED, classify_rows(classes, None, None)) == expected
    expected = stats.chi2.sf(90 * stats.pearsonr(IS_GAP * 1.0, quantity)[0] ** 2, 1) < 0.05
    targets = RegressionTargets(np.arange(90), np.ones(90), quantity * 1e200)
    assert indicator.is_informative(GAPPED, targets) == expected


def test_a_tables_own_markers_replace_the_usual_ones(tmp_path):
    cells = [("-", "NA", "EU")[row % 3] for row in range(90)]
    columns = {"region": Categorical.from_cells(cells), "size": np.where(IS_GAP, -999, SIZE)}
    save(trained(Table(columns, ("-", "-999")), np.arange(90) % 3), tmp_path / "model")
    model = load(tmp_path / "model")
    assert model.predict([["-", -999], [None, None], ["NA", 0]]).tolist() == [0, 0, 1]
    assert model.preprocessor.scaling_of(1).fill == pytest.approx(SIZE[~IS_GAP].mean())
    with pytest.warns(match="never saw 'null'"):
        model.predict([["null", 0]])


def test_an_indicator_counts_towards_its_column_in_an_explanation():
    model = trained(Table({"noise": NOISE, "size": GAPPED}), estimator=SVC(kernel="linear"))
    first = explain(model, [[0.1, None]])[0]["contributions"][0]
    assert (first["name"], first["value"]) == ("size", None)
    assert first["contribution"] == pytest.approx(2, abs=0.05)


@pytest.mark.parametrize("is_table", [True, False])
def test_onnx_has_the_indicators_and_the_markers(is_table, tmp_path):
    x = np.column_stack([GAPPED, NOISE]).astype(np.float32)
    data, inputs = x, {"x": x}
    if is_table:
        columns = {"size": np.where(IS_GAP, -999, SIZE), "day": Dates(19000 + 9 * GAPPED)}
        data = Table(garages("-").columns | columns, ("-", "-999"))
        inputs = {"size": columns["size"], "day": columns["day"].days, "noise": NOISE}
        inputs["garage"] = np.where(IS_GAP, "-", "single").astype(object)
        inputs = {name: cells[:, None] for name, cells in inputs.items()}
    model = trained(data)
    write_onnx(model, tmp_path / "model")
    (values,) = onnxruntime.InferenceSession(tmp_path / "model").run(["decision_values"], inputs)
    assert values == pytest.approx(model.apply(data, []).decision_values, abs=1e-5)


@pytest.mark.parametrize("kernel", ["linear", "rbf", "poly"])
def test_libsvm_answers_alike_for_complete_rows(kernel, tmp_path):
    table = Table({"size": GAPPED, "noise": NOISE})
    model = trained(table, NOISE + 3 * IS_GAP, SVR(kernel=kernel), {"divide": 2})
    assert model.preprocessor.encoded_features == ["size", "size:missing", "noise"]
    write_libsvm(model, tmp_path / "model")
    rows = np.column_stack([SIZE, NOISE]).tolist()
    theirs = svmutil.svm_predict([], rows, svmutil.svm_load_model(str(tmp_path / "model")), "-q")
    assert theirs[0] == pytest.approx(model.predict(rows), abs=1e-6)
