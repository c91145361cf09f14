"""The default model, which a training gets if it names no kernel, constant or search."""

import numpy as np
import pandas as pd
import pytest
from scipy import sparse, special
from sklearn.metrics import f1_score, log_loss, r2_score, recall_score, roc_auc_score

import maxmargin
from maxmargin import SVC, CancelledError, InvalidInputError, Monitor, journal
from maxmargin.selection import recipes
from tests.core.cases import codes

pytestmark = pytest.mark.filterwarnings("ignore::maxmargin.MaxmarginWarning")

RNG = np.random.default_rng(0)
X, NOISE, LUCK = RNG.normal(size=(4000, 3)), RNG.normal(size=4000), RNG.random(4000)
CHANCE = special.expit(2 * X[:, 0] + 2 * abs(X[:, 1]) - 1.5)
TWO, VALUES = LUCK < CHANCE, X[:, 0] + 2 * abs(X[:, 1]) + 0.3 * NOISE
THREE = np.array(["a", "b", "c"])[np.digitize(VALUES, [1, 2.2])]
TASKS = {"two": TWO, "three": THREE, "values": VALUES}
NEW = slice(1000, None)  # rows that no model trains on
QUICK = {"validation": {"folds": 2}}


def train(y, n_rows=80, x=X, **fields):
    return maxmargin.train(x[:n_rows], y[:n_rows], threads=1, **fields)


def is_default(model):
    return bool(model.metrics.get("search")) and model.metrics["validation"] is not None


def answers(model, x=X[NEW]):
    return model.predict(x) if model.classes_ is None else model.predict_proba(x)


@pytest.fixture(scope="module")
def models():
    return {name: train(y, 300 if name == "two" else 150) for name, y in TASKS.items()}


@pytest.mark.parametrize("task", TASKS)
def test_a_seed_gives_one_result_on_any_number_of_threads(task):
    x, y = X[:70], TASKS[task][:70]
    one, other = (maxmargin.train(x, y, seed=3, threads=n, **QUICK) for n in (1, 3))
    assert one.metrics["search"]["best"] == other.metrics["search"]["best"]
    np.testing.assert_allclose(answers(one), answers(other), atol=1e-9)


def test_it_finds_what_a_linear_model_cannot(models):
    chances = answers(models["two"])[:, 1]
    assert roc_auc_score(TWO[NEW], chances) > roc_auc_score(TWO[NEW], CHANCE[NEW]) - 0.03
    assert np.mean(models["three"].predict(X[NEW]) == THREE[NEW]) > 0.75
    assert r2_score(VALUES[NEW], answers(models["values"])) > 0.9


@pytest.mark.parametrize("seed", range(2))
@pytest.mark.parametrize(("is_binary", "score"), [(True, "roc_auc"), (False, "r2")])
def test_it_is_never_behind_its_linear_baseline(is_binary, score, seed):
    values = X @ [1, -1, 0.5] + NOISE
    metrics = train(values > 0 if is_binary else values, 60, seed=seed, **QUICK).metrics
    assert metrics["validation"][score] >= metrics["baselines"]["linear"][score] - 1e-9


def test_its_probabilities_are_calibrated(models):
    chances = answers(models["two"])[:, 1]
    assert log_loss(TWO[NEW], chances) < log_loss(TWO[NEW], CHANCE[NEW]) + 0.05
    for some in np.array_split(np.argsort(chances), 4):
        assert chances[some].mean() == pytest.approx(TWO[NEW][some].mean(), abs=0.08)
    chances = answers(three := models["three"])
    np.testing.assert_allclose(chances.sum(axis=1), 1)
    np.testing.assert_array_equal(three.classes_[chances.argmax(axis=1)], three.predict(X[NEW]))
    assert log_loss(THREE[NEW], chances) < 0.6


@pytest.mark.parametrize("spread", [0.1, 1.0])
def test_many_small_classes_get_the_confidence_that_they_earn(spread):
    random = np.random.default_rng(0)
    y = np.arange(2000) % 20
    x = random.normal(size=(20, 8))[y] + spread * random.normal(size=(2000, 8))
    model = maxmargin.train(x[:300], y[:300].astype(str), progress=False)
    accuracy = np.mean(model.predict(x[300:]) == y[300:].astype(str))
    assert model.predict_proba(x[300:]).max(axis=1).mean() == pytest.approx(accuracy, abs=0.06)


def test_rare_categories_add_their_effects_without_fitting_noise():
    random = np.random.default_rng(0)
    x, shops = random.normal(size=(1600, 3)), (500 * random.random(1600) ** 2).astype(int)
    y = random.normal(size=500)[shops] + x[:, 0] * x[:, 1] + 0.5 * random.normal(size=1600)
    table = pd.DataFrame(x, columns=[*"abc"]).assign(kind=[f"k{shop}" for shop in shops], y=y)
    estimator = {"kernel": "laplacian", "feature_learning": "curves", "C": 3}
    model = maxmargin.train(table[:1000], target="y", estimator=estimator, validation="none")
    assert model.evaluate(table[1000:])["rmse"] < 0.9


def test_a_target_with_little_noise_gets_a_narrow_tube():
    x = np.random.default_rng(0).uniform(-1, 1, (600, 3))
    model = maxmargin.train(x[:300], x[:300, 0] ** 3, progress=False)
    assert r2_score(x[300:, 0] ** 3, model.predict(x[300:])) > 0.9998


@pytest.mark.parametrize("skew", [0, 1])
def test_an_exactly_linear_target_goes_on_beyond_the_data(skew):
    x = np.random.default_rng(0).uniform(1, 2, (400, 3)) ** (1 + 9 * skew)
    x[:, 1:] = np.log(x[:, 1:])
    model = maxmargin.train(x, x @ [5, 2, 1], progress=False)
    np.testing.assert_allclose(model.predict(x * 1.3), 1.3 * x @ [5, 2, 1], atol=0.05 * x.std())


def test_an_answer_does_not_depend_on_the_last_digit():
    random = np.random.default_rng(0)
    before, after = random.integers(40, 50, (2, 300, 2)) / 10
    x = after - before
    model = maxmargin.train(x, np.sin(4 * x).sum(axis=1), progress=False)
    np.testing.assert_allclose(model.predict(x.round(1)), model.predict(x), atol=1e-5)


def test_columns_that_count_only_together_are_found():
    x = np.random.default_rng(0).normal(size=(2000, 12))
    y = x[:, :3].prod(axis=1) > 0
    model = maxmargin.train(x[:1500], y[:1500], progress=False)
    assert np.mean(model.predict(x[1500:]) == y[1500:]) > 0.8


def test_probabilities_can_be_declined():
    model = train(TWO, estimator={"probability": False}, **QUICK)
    assert is_default(model)
    assert model.metrics["validation"]["log_loss"] is None
    with pytest.raises(InvalidInputError, match="probabilit"):
        answers(model)


@pytest.mark.parametrize(
    ("common", "rare", "named", "positive"),
    [
        ("Yes", "No", None, "Yes"),
        ("ja", "nein", None, "ja"),
        (True, False, None, True),
        (1, 0, None, 1),
        (1, -1, None, 1),
        ("stays", "leaves", None, "leaves"),
        ("good", "poor", None, "poor"),
        ("good", "poor", "good", "good"),
    ],
)
def test_the_positive_class_is_the_affirmed_or_else_the_rarer(common, rare, named, positive):
    y = np.where(X[:, 0] > 0.5, rare, common)
    model = train(y, 40, estimator={"positive_class": named}, **QUICK)
    assert is_default(model)
    assert model.classes_[model.estimator.positive_number_] == positive
    assert roc_auc_score(y[NEW] == positive, model.decision_values(X[NEW])[:, 0]) > 0.9


@pytest.mark.parametrize("rare", [True, False])
def test_a_rare_class_is_found(rare, models):
    y = (special.expit(1.2 * X[:, 0] - 3) > LUCK) == rare
    model = train(y, 600, **QUICK)
    assert "threshold_chosen" in codes(model.warnings)
    assert model.metrics["validation"]["threshold"] == model.threshold
    assert recall_score(y[NEW], model.predict(X[NEW]), pos_label=rare) > 0.25
    assert f1_score(y[NEW], model.predict(X[NEW]), pos_label=rare) > 0.25
    assert (models["two"].threshold, codes(models["two"].warnings)) == (None, [])


def test_a_skewed_target_is_transformed_and_keeps_its_mean(models):
    y = np.exp(X[:, 0] + X[:, 1] / 2 + 0.2 * NOISE)
    model = train(y, 200, **QUICK)
    assert model.target_scale.transform in ("log", "sqrt")
    assert answers(model).min() >= 0
    assert answers(model).mean() == pytest.approx(y[NEW].mean(), rel=0.12)
    assert models["values"].target_scale.transform is None


def test_a_named_transform_stays():
    model = train(np.exp(X[:, 0]), 50, target_transform="sqrt", **QUICK)
    assert (is_default(model), model.target_scale.transform) == (True, "sqrt")


@pytest.mark.parametrize("drift", [0, 6])
def test_a_target_that_moves_with_a_date_is_validated_on_later_rows(drift):
    y = X[:90, 0] + np.linspace(0, drift, 90) + 0.3 * NOISE[:90]
    frame = pd.DataFrame({"day": pd.date_range("2024-01-01", periods=90), "x": X[:90, 0], "y": y})
    model = maxmargin.train(frame, target="y", threads=1)
    assert ("validated_by_time" in codes(model.warnings)) == bool(drift)
    assert model.metrics["validation"].get("time") == ("day" if drift else None)


@pytest.mark.parametrize("n_columns", [50, 300])
def test_wide_noise_scores_chance(n_columns):
    x = np.random.default_rng(1).normal(size=(100, n_columns))
    model = train(LUCK < 0.5, 100, x, **QUICK)
    assert model.metrics["validation"]["roc_auc"] < 0.65
    assert "no_better_than_constant" in codes(model.warnings)


@pytest.mark.parametrize(
    ("fields", "bare"),
    [
        ({"search": "none"}, SVC()),
        ({"validation": "none"}, SVC()),
        ({"estimator": {"kernel": "rbf"}}, SVC()),
        ({"estimator": SVC(kernel="rbf", C=1)}, SVC()),
        ({"estimator": {"C": 3}}, SVC(C=3)),
        ({"estimator": {"kernel": "linear"}}, SVC(kernel="linear")),
    ],
)
def test_any_other_request_fits_what_it_names(fields, bare):
    model = train(TWO, **fields)
    assert "search" not in model.metrics
    assert not model.estimator.has_probabilities
    expected = bare.fit(X[:80], TWO[:80]).decision_values(X[NEW])
    np.testing.assert_allclose(model.decision_values(X[NEW]), expected, atol=0.01)


@pytest.mark.parametrize(
    "y",
    [
        list("aab"),
        list("abc"),
        list("aabb"),
        list("aaaaab"),
        list("aaabbbc"),
        list("aaaaaabbbbbc"),
        list("aabbccddeeff"),
        [0.5, 1.5, 4.5],
        [0.5, 1.5, 2.5, 3.5, 40.5],
        [0.5] * 11 + [1.25],
    ],
    ids=lambda y: "".join(map(str, y)),
)
def test_a_few_rows_give_a_model(y):
    x = np.column_stack([np.arange(len(y)), X[: len(y), 0]])
    model = maxmargin.train(x, y, threads=1, estimator={"type": "svc" if y[0] == "a" else "svr"})
    assert len(model.predict(x)) == len(y)
    assert is_default(model) == (len(y) > 10) != ("no_validation" in codes(model.warnings))
    assert np.isfinite(answers(model, x) if is_default(model) else model.decision_values(x)).all()


def test_many_rows_are_fitted_in_regions(monkeypatch):
    for name in ("MAX_EXACT_ROWS", "REGION_ROWS", "MIN_REGION_ROWS"):
        monkeypatch.setattr(recipes, name, 100)
    model = train(VALUES > 1.5, 300, validation={"holdout": 0.3})
    assert len(model.estimator.solution_.regions.intercepts) == 4
    assert model.estimator.optimality_["approximate"]
    assert roc_auc_score(VALUES[NEW] > 1.5, answers(model)[:, 1]) > 0.95


def test_labels_in_sets():
    y = [["left"] * int(a < 0) + ["far"] * int(abs(b) > 0.7) for a, b, _ in X[:400]]
    model = train(y, 100, **QUICK)
    assert is_default(model)
    assert answers(model).shape == (3000, 2)
    assert model.evaluate(X[100:400], y[100:])["micro_f1"] > 0.85


@pytest.mark.parametrize("n_columns", [10, 2500])
def test_sparse_rows(n_columns):
    rest = sparse.random_array((400, n_columns), density=1 / n_columns, rng=0)
    x, y = sparse.hstack([3 * X[:400, :1], rest], format="csr"), X[:400, 0] > 0
    model = train(y, 100, x, **QUICK)
    assert is_default(model)
    assert np.mean(model.predict(x[100:]) == y[100:]) > 0.85


@pytest.mark.parametrize("beside", [[], ["x", "z"]])
def test_text(beside):
    words = np.random.default_rng(0).choice([f"word{n}" for n in range(40)], (200, 6))
    notes = [f"{' '.join(some)} {kind * 4}" for some, kind in zip(words, THREE[:200], strict=True)]
    frame = pd.DataFrame({"note": notes, "x": NOISE[:200], "z": LUCK[:200]})[["note", *beside]]
    model = train(THREE, 90, frame, text={"note": "tfidf"}, **QUICK)
    assert is_default(model)
    assert np.mean(model.predict(frame[90:]) == THREE[90:200]) > 0.95


def test_columns_keep_their_curves_beside_prose():
    rng = np.random.default_rng(1)
    words = ["".join(rng.choice(list("aeiklmnrst"), 6)) for _ in range(300)]
    is_urgent = LUCK < 0.5
    notes = [" ".join([*rng.choice(words, 7), "urgent" if it else "calm"]) for it in is_urgent]
    frame = pd.DataFrame({"x": X[:, 0], "z": X[:, 1], "note": notes, "y": VALUES + 2 * is_urgent})
    model = maxmargin.train(frame[:200], target="y", **QUICK)
    assert r2_score(frame["y"][-300:], model.predict(frame[-300:].drop(columns="y"))) > 0.85


@pytest.mark.parametrize("task", TASKS)
def test_rows_of_no_weight_teach_nothing(task):
    y, counts = TASKS[task][:200].copy(), np.arange(200) % 2
    y[counts == 0] = y[0]
    model = train(y, 200, weight=(2.0 * counts).tolist(), **QUICK)
    scores = model.evaluate(X[NEW], TASKS[task][NEW])
    assert is_default(model)
    assert scores["r2" if task == "values" else "balanced_accuracy"] > 0.68


def test_groups_stay_together():
    """A group shares a label and nearly a place, so folds at random would score well."""
    group = np.arange(160) // 4
    frame = pd.DataFrame(X[group] + 0.01 * X[1000:1160], columns=list("abc")).assign(group=group)
    model = train(LUCK[group] < 0.5, 160, frame, validation={"group": "group", "folds": 2})
    assert model.metrics["validation"]["n_groups"] == 40
    assert model.metrics["validation"]["roc_auc"] < 0.75


@pytest.mark.parametrize("task", TASKS)
def test_a_hold_out_or_a_second_data_set_validates(task):
    frame = pd.DataFrame(X[:130], columns=list("abc")).assign(y=TASKS[task][:130])
    for validation, n_rows in (({"holdout": 0.25}, 20), ({"dataset": frame[80:]}, 50)):
        model = maxmargin.train(frame[:80], target="y", validation=validation, threads=1)
        assert is_default(model)
        assert model.metrics["validation"]["n_rows"] == pytest.approx(n_rows, abs=1)
        assert np.isfinite(np.asarray(answers(model, frame))).all()


def test_a_goal_sets_the_threshold():
    model = train(TWO, 300, goal={"min_recall": 0.95}, **QUICK)
    assert is_default(model)
    assert model.metrics["validation"]["threshold"] == model.threshold < 0.5
    np.testing.assert_array_equal(model.predict(X[NEW]), answers(model)[:, 1] >= model.threshold)
    assert recall_score(TWO[NEW], model.predict(X[NEW])) > 0.9


@pytest.mark.parametrize("weights", ["balanced", {"rare": 8}], ids=str)
def test_class_weights_move_the_labels(weights):
    y = np.where(special.expit(3 * X[:, 0] - 3.5) > LUCK, "rare", "common")
    model = train(y, 400, estimator={"class_weight": weights}, **QUICK)
    assert is_default(model)
    assert recall_score(y[NEW], model.predict(X[NEW]), pos_label="rare") > 0.75


@pytest.mark.parametrize("search", [None, "none"])
def test_a_class_of_no_weight_is_left_out(search):
    model = train(THREE, estimator={"class_weight": {"a": 0, "b": 2}}, search=search, **QUICK)
    assert model.classes_.tolist() == ["b", "c"]
    (right_b, wrong_b), (wrong_c, right_c) = model.metrics["validation"]["confusion_matrix"]
    expected = (2 * right_b + right_c) / (2 * (right_b + wrong_b) + wrong_c + right_c)
    assert model.metrics["validation"]["weighted_accuracy"] == pytest.approx(expected)


def test_a_second_data_set_of_one_class_validates_by_the_labels():
    frame = pd.DataFrame(X[:120], columns=list("abc")).assign(y=TWO[:120])
    model = maxmargin.train(frame[:60], target="y", validation={"dataset": frame[60:].query("y")})
    assert model.metrics["search"]["metric"] == "accuracy"
    assert model.metrics["validation"]["accuracy"] > 0.5


@pytest.mark.parametrize("task", TASKS)
@pytest.mark.parametrize("name", ["model.maxmargin", "model.joblib"])
def test_a_saved_model_answers_alike(models, task, name, tmp_path):
    models[task].save(tmp_path / name)
    loaded = maxmargin.load(tmp_path / name)
    np.testing.assert_array_equal(answers(loaded), answers(models[task]))
    assert loaded.describe() == models[task].describe()


class Store:
    def __init__(self, state=None):
        self.state, self.saves = state, []

    def load(self):
        return self.state

    def save(self, state):
        self.saves.append(state)


@pytest.mark.parametrize("task", TASKS)
def test_a_training_resumes_to_the_same_model(task, monkeypatch):
    for name in ("INTERVAL_S", "MAX_INTERVAL_SHARE"):
        monkeypatch.setattr(journal, name, 0)

    def run(store):
        return train(TASKS[task], monitor=Monitor(checkpoints=store), **QUICK)

    whole = run(first := Store())
    np.testing.assert_array_equal(answers(whole), answers(train(TASKS[task], **QUICK)))
    for at in (len(first.saves) // 2, -1):
        resumed = run(later := Store(first.saves[at]))
        assert len(later.saves) < len(first.saves)
        assert resumed.metrics["search"]["best"] == whole.metrics["search"]["best"]
        np.testing.assert_allclose(answers(resumed), answers(whole), atol=0.01)
        assert resumed.importance is not None


class Interrupted(Monitor):
    """It acts as the stage of this number begins."""

    def __init__(self, number, act):
        super().__init__(1000)
        self.n_left, self.act = number, act

    def begin_stage(self, *stage):
        if self.n_left == 0:
            self.act(self)
        self.n_left -= 1
        super().begin_stage(*stage)


@pytest.mark.parametrize("number", [0, 2, 4])
def test_it_can_be_cancelled(number):
    with pytest.raises(CancelledError):
        train(TWO, monitor=Interrupted(number, Monitor.cancel), **QUICK)


@pytest.mark.parametrize("task", ["two", "values"])
@pytest.mark.parametrize("number", [0, 1, 3])
def test_at_the_time_limit_there_is_a_useful_model(task, number):
    def expire(monitor):
        monitor.deadline -= 1000

    model = train(TASKS[task], monitor=Interrupted(number, expire), **QUICK)
    assert "search_cut_short" in codes(model.warnings)
    assert np.isfinite(answers(model)).all()
    assert model.evaluate(X[NEW], TASKS[task][NEW])["roc_auc" if task == "two" else "r2"] > 0.6


def test_with_no_time_at_all_there_is_still_a_model():
    model = train(TWO, time_limit_s=1e-6)
    assert "search_cut_short" in codes(model.warnings)
    assert len(model.predict(X[:3])) == 3


def test_a_training_like_it_changes_only_the_field_that_it_names(models):
    chosen = models["values"].estimator.get_params()
    changed = train(VALUES, 150, like=models["values"], estimator={"C": 3}, **QUICK)
    assert chosen["feature_learning"] == "curves"
    for name in ("kernel", "feature_learning", "epsilon"):
        assert changed.estimator.get_params()[name] == chosen[name]
    assert changed.estimator.C == 3
    assert is_default(train(VALUES, 40, like=models["values"], **QUICK))


def test_a_linear_winner_has_support_vectors():
    model = train(X[:, 0] + X[:, 1] > 0, **QUICK)
    assert model.estimator.kernel == "linear"
    assert len(model.estimator.support_) > 0
