import io
import pickle
import queue
import subprocess
import sys
from contextlib import redirect_stderr

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import sparse
from sklearn.base import clone
from sklearn.metrics import accuracy_score, r2_score
from sklearn.model_selection import GridSearchCV, KFold, cross_val_score

import maxmargin
from maxmargin import SVC, CancelledError, Goal, InvalidInputError, MaxmarginWarning, Monitor
from maxmargin.runtime import progress
from tests.service.harness import ROOT

PATH = ROOT / "examples" / "penguins.csv"
FRAME = pd.read_csv(PATH).set_axis(range(1000, 1344))
X, SPECIES = FRAME.drop(columns="species"), FRAME["species"]
PROBABLE = {"estimator": {"probability": True}, "search": "none"}


@pytest.fixture(scope="module")
def model():
    return maxmargin.train(FRAME, target="species", **PROBABLE)


@pytest.mark.parametrize(
    "form",
    [
        lambda: (PATH, None),
        lambda: (str(PATH), None),
        lambda: (maxmargin.read_table(PATH), None),
        lambda: (pl.read_csv(PATH, null_values="NA"), None),
        lambda: (FRAME.astype(object).where(FRAME.notna(), None).to_dict("records"), None),
        lambda: (X, SPECIES),
        lambda: (X, SPECIES.tolist()),
    ],
)
def test_each_form_of_the_data_gives_the_same_model(model, form):
    data, y = form()
    again = maxmargin.train(data, y, target="species" if y is None else None, **PROBABLE)
    np.testing.assert_allclose(again.predict_proba(data), model.predict_proba(FRAME), atol=1e-12)


def test_a_pandas_frame_in_gives_pandas_out(model):
    rows = FRAME.iloc[[300, 5]]
    labels, chances = model.predict(rows), model.predict_proba(rows)
    assert labels.to_dict() == {1300: "Chinstrap", 1005: "Adelie"}
    assert chances.idxmax(axis=1).equals(labels.rename(None))
    table = model.score(rows, keep=["island"])
    assert table.loc[1300, ["island", "prediction"]].tolist() == ["Dream", "Chinstrap"]
    np.testing.assert_allclose(table["probability_Adelie"], chances["Adelie"])
    assert isinstance(model.predict(PATH), np.ndarray)
    assert isinstance(model.score(PATH), pl.DataFrame)


def test_evaluate_agrees_with_scikit_learn_and_finds_a_wrong_label(model):
    wrong = FRAME.copy()
    wrong.loc[1200, "species"] = "Adelie"
    expected = accuracy_score(wrong["species"], model.predict(wrong))
    assert model.evaluate(wrong)["accuracy"] == pytest.approx(expected)
    assert model.evaluate(X, wrong["species"])["accuracy"] == pytest.approx(expected)
    assert model.label_errors(wrong).index[0] == 1200


def test_a_model_explains_and_lists_its_parts(model):
    [item] = model.explain(FRAME[:1], by="columns", top=7)["items"]
    total = sum(term["contribution"] for term in item["contributions"]) + item["baseline"]
    assert total + item["remainder"] == pytest.approx(item["decision_value"])
    assert len(model.machines()) == 3
    assert "island=Dream" in model.preprocessing()["encoded_features"]
    vectors = model.support_vectors(label="Gentoo", include="features")
    assert {vector["features"]["island"] for vector in vectors} == {"Biscoe"}


@pytest.mark.parametrize("name", ["birds.maxmargin", "birds.joblib"])
def test_a_saved_model_predicts_and_retrains_alike(tmp_path, name):
    fields = {"ignore": ["year"], "estimator": SVC(C=7), "tags": {"month": "May"}}
    first = maxmargin.train(FRAME, target="species", **fields)
    first.save(tmp_path / name)
    loaded = maxmargin.load(tmp_path / name)
    assert loaded.describe()["tags"] == {"month": "May"}
    again = maxmargin.train(PATH, like=loaded)
    assert (again.estimator.C, "year" in again.features) == (7, False)
    for other in (loaded, again):
        np.testing.assert_allclose(other.decision_values(PATH), first.decision_values(PATH))


def test_reading_options_decide_how_a_file_is_read(tmp_path):
    path = tmp_path / "export.csv"
    path.write_text("size;kind\n" + "".join(f"{n}.500;{'ab'[n > 9]}\n" for n in range(1, 21)))
    with pytest.raises(InvalidInputError, match=r"read_table\(decimal='\.'\) or read_table\("):
        maxmargin.train(path, target="kind")
    table = maxmargin.read_table(path, decimal=",")
    assert (table.shape, table.describe()["preview"][0]["size"]) == ((20, 2), 1500)
    assert maxmargin.train(table, target="kind").predict([[2000], [19000]]).tolist() == ["a", "b"]
    assert list(tmp_path.iterdir()) == [path]


def test_a_packed_file_leaves_nothing_beside_itself(tmp_path):
    FRAME.to_csv(path := tmp_path / "birds.csv.gz", index=False)
    assert pickle.loads(pickle.dumps(maxmargin.read_table(path))).shape == FRAME.shape
    assert list(tmp_path.iterdir()) == [path]


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_matrix, np.ndarray.tolist])
def test_a_matrix_gets_the_estimators_own_fit(form):
    x = np.random.default_rng(0).normal(size=(80, 3))
    y = (x[:, 0] > 0).astype(int)
    weights = {0: np.float64(2), 1: 1}
    model = maxmargin.train(form(x), y, estimator={"C": 3, "class_weight": weights, "tol": 1e-9})
    bare = SVC(C=3, class_weight=weights, tol=1e-9).fit(x, y)
    np.testing.assert_allclose(model.decision_values(x), bare.decision_values(x), atol=1e-5)


@pytest.mark.filterwarnings("ignore:.*alone predicts")
def test_a_search_a_goal_and_a_second_data_set():
    adelie = FRAME.assign(species=SPECIES == "Adelie")
    model = maxmargin.train(
        adelie[::2],
        target="species",
        validation={"dataset": adelie[1::2]},
        search={"grid": {"C": np.array([1, 10])}},
        goal=Goal(min_recall=0.95),
    )
    assert (model.metrics["validation"]["n_rows"], model.threshold is None) == (172, False)
    assert [one["params"] for one in model.metrics["search"]["candidates"]] == [{"C": 1}, {"C": 10}]


def test_update_and_compress_keep_the_settings():
    fields = {"target": "species", "estimator": {"kernel": "linear", "solver": "sgd"}}
    with pytest.warns(MaxmarginWarning, match="Training never saw"):
        updated = maxmargin.train(FRAME[::2], **fields).update(FRAME[1::2].assign(island="New"))
    assert updated.describe()["settings"] == fields
    small = maxmargin.train(FRAME, target="species", estimator={"C": 1}).compress(10, FRAME)
    assert len(small.support_vectors()) <= 30
    assert small.describe()["settings"]["estimator"] == {"C": 1}


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"targt": "species"}, "did you mean 'target'"),
        ({"target": "specie"}, "Did you mean 'species'"),
        ({}, "Name the column to predict"),
        ({"target": "species", "validation": {"folds": 1}}, "validation.folds must be"),
        ({"target": "species", "reading": {"decimals": ","}}, "did you mean 'decimal'"),
        ({"target": "species", "like": SVC()}, "like takes a Model"),
    ],
)
def test_a_wrong_keyword_is_refused_with_its_remedy(fields, message):
    with pytest.raises(InvalidInputError, match=message):
        maxmargin.train(PATH, **fields)


def test_a_monitor_cancels_and_a_bar_shows_the_stages(monkeypatch):
    (monitor := Monitor()).cancel()
    with pytest.raises(CancelledError):
        maxmargin.train(PATH, target="species", monitor=monitor)
    monkeypatch.setattr(progress, "DELAY_S", 0)
    with redirect_stderr(drawn := io.StringIO()):
        maxmargin.train(PATH, target="species", progress=True)
    assert "%|" in drawn.getvalue()


def test_the_bar_shows_no_more_time_than_the_limit_leaves(monkeypatch):
    shown = queue.SimpleQueue()
    monkeypatch.setattr(progress, "show_stage", lambda *arguments: shown.put(arguments[-1]))
    (monitor := Monitor(50)).begin_stage("fit", 1e-9, 1e-9)
    with redirect_stderr(io.StringIO()), progress.showing_progress(monitor, shown=True):
        assert shown.get(timeout=30) <= 50


@pytest.mark.parametrize(("left", "said"), [(61, "01:01"), (-1, "00:00"), (None, "?")])
def test_the_bar_words_the_time_left(left, said):
    with redirect_stderr(io.StringIO()), progress.job_bar(shown=True) as bar:
        progress.show_stage(bar, "fit", 0.5, left)
        assert str(bar).endswith(f", {said} left")


def test_the_summary_is_short_and_has_no_terminal_code():
    frame = FRAME.rename(columns={"bill_length_mm": "bill\x1b[2J"})
    model = maxmargin.train(frame, target="species")
    first, score, columns = repr(model).splitlines()
    assert first.startswith("Model of 'species': ")
    assert "svc" in first
    assert f"{model.describe()['validation_score']['value']:.4g}" in score
    assert "bill\\x1b[2J" in columns


@pytest.mark.filterwarnings("ignore::maxmargin.MaxmarginWarning")
def test_the_automatic_estimators_work_in_scikit_learns_tools():
    assert cross_val_score(maxmargin.AutoSVC(), X, SPECIES, cv=2).min() > 0.95
    is_adelie, folds = SPECIES == "Adelie", KFold(2, shuffle=True, random_state=0)
    plain = maxmargin.AutoSVC(search="none")
    assert cross_val_score(plain, X, is_adelie, cv=folds, scoring="roc_auc").min() > 0.95
    grid = {"estimator": [{"C": 1e-3}, {"C": 10}]}
    weighed = FRAME.dropna().sample(frac=1, random_state=0)
    x, mass = weighed.drop(columns="body_mass_g"), weighed["body_mass_g"]
    search = GridSearchCV(maxmargin.AutoSVR(seed=3), grid, cv=2).fit(x, mass)
    best = search.best_estimator_
    assert repr(clone(best)) == "AutoSVR(estimator={'C': 10}, seed=3)"
    assert best.score(x, mass) == pytest.approx(r2_score(mass, best.predict(x)))


def test_importing_the_library_loads_no_reader():
    code = "import maxmargin, sys; print({'polars', 'pydantic', 'pandas'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"


def test_a_label_that_training_never_saw_is_the_most_doubtful():
    x = np.random.default_rng(0).normal(size=(100, 2))
    y = np.where(x[:, 0] > 0, "right", "left")
    model = maxmargin.train(x, y, progress=False)
    y[7], y[x[:, 0].argmax()] = "lefft", "left"
    assert model.label_errors(x, y)["row"].to_list()[:2] == [7, x[:, 0].argmax()]
