"""A training that is killed at a save resumes from it, and ends where an unbroken one does."""

import numpy as np
import pytest
from scipy import sparse

from maxmargin import (
    KNN,
    RVC,
    RVR,
    SVC,
    SVR,
    Goal,
    Monitor,
    NuSVC,
    NuSVR,
    OneClassSVM,
    Perceptron,
    journal,
)
from maxmargin.data.splits import Folds
from maxmargin.data.tables import Categorical, Table
from maxmargin.runtime import chunks
from maxmargin.selection.grid import every_combination
from maxmargin.solvers.dual import base, smo
from maxmargin.training import checkpoints
from maxmargin.training.training import Training
from maxmargin.validation.examples import Examples
from tests.core.cases import searching, searching_best

pytestmark = pytest.mark.usefixtures("as_if_large")

RNG = np.random.default_rng(0)
X = RNG.normal(size=(360, 5))
VALUES = np.sin(X[:, 0]) + X[:, 1] + 0.4 * RNG.normal(size=len(X))
TWO, THREE = VALUES > 0, np.array(["a", "b", "c"], dtype=object)[np.digitize(VALUES, [-0.5, 0.5])]
TOL = 1e-6


class KilledError(Exception):
    pass


class Store:
    """Dies after its last allowed save."""

    def __init__(self, state=None, n_allowed=np.inf):
        self.state, self.n_allowed, self.saves = state, n_allowed, []

    def load(self):
        return self.state

    def save(self, state):
        self.saves.append(state)
        if len(self.saves) >= self.n_allowed:
            raise KilledError


@pytest.fixture(autouse=True)
def _saves_at_every_chance(monkeypatch):
    """Each save then marks a little work, so their number measures what a run had left to do."""
    for name in ("INTERVAL_S", "MAX_INTERVAL_SHARE", "MIN_STEP_S"):
        monkeypatch.setattr(journal, name, 0)
    monkeypatch.setattr(smo, "SHRINK_FROM_VARIABLES", 0)
    monkeypatch.setattr(smo, "ROUNDS_BETWEEN_CHECKS", 2)
    monkeypatch.setattr(base, "START_CHUNK", 32)


def examples(y, x=X):
    return Examples(x, y, np.ones(len(X)), np.arange(len(X)))


def training(estimator, y, x=X, validation="none", **more):
    kind = searching if "candidates" in more else Training
    return kind(examples(y, x), estimator.set_params(threads=1), validation=validation, **more)


def run(work, state=None, **limit):
    store = Store(state)
    return work.run(Monitor(checkpoints=store, **limit)).model, store.saves


def answers(model):
    prediction = model.answer(X)
    return prediction.scores if prediction.decision_values is None else prediction.decision_values


FITS = {
    "two classes": (SVC(C=10, tol=TOL), TWO),
    "many classes": (SVC(C=10, tol=TOL), THREE),
    "hard margin": (SVC(hard_margin=True, gamma=1, tol=TOL), TWO),
    "squared hinge": (SVC(loss="squared_hinge", C=10, tol=TOL), TWO),
    "blend": (SVC(tol=TOL, blend=[{"weight": 0.4, "kernel": "matern", "C": 10}]), TWO),
    "platt": (SVC(solver="platt", tol=TOL), THREE),
    "regression": (SVR(tol=TOL), VALUES),
    "nu classes": (NuSVC(nu=0.5, tol=TOL), TWO),
    "nu regression": (NuSVR(tol=TOL), VALUES),
    "one class": (OneClassSVM(tol=TOL), None),
    "dual_cd": (SVC(kernel="linear", solver="dual_cd", tol=1e-9), THREE),
    "joint": (SVC(kernel="linear", multiclass="weston_watkins", tol=1e-9), THREE),
    "linear regression": (SVR(kernel="linear", solver="dual_cd", tol=1e-5), VALUES),
    "components": (SVC(n_components=30, tol=1e-9), THREE),
    "sgd": (SVC(kernel="linear", solver="sgd"), THREE),
    "subgradient": (SVC(kernel="linear", solver="subgradient", max_iter=30), TWO),
    "perceptron": (Perceptron(max_iter=10), THREE),
    "rvc": (RVC(), THREE),
    "rvr": (RVR(), VALUES),
}


@pytest.mark.parametrize("name", FITS)
def test_a_fit_resumes_to_the_same_optimum(name):
    work = training(*FITS[name])
    whole, saves = run(work)
    np.testing.assert_array_equal(answers(whole), answers(work.run(Monitor()).model))
    assert len(saves) >= 4
    for at in (0, len(saves) // 3, 2 * len(saves) // 3, len(saves) - 1):
        resumed, later = run(work, saves[at])
        np.testing.assert_allclose(answers(resumed), answers(whole), atol=2e-3)
        ours, theirs = resumed.estimator.optimality_, whole.estimator.optimality_
        assert ours["converged"] == theirs["converged"]
        assert (ours["dual"] or 0) == pytest.approx(theirs["dual"] or 0, rel=1e-7)
        if at >= 2 * len(saves) // 3:
            assert len(later) < 0.75 * len(saves)
    assert not later


def test_shrunk_variables_resume_with_true_gradients():
    work = training(SVC(C=100, tol=TOL), TWO)
    whole, saves = run(work)
    shrunk = [state for state in saves if b'["shrunk", [[' in state]
    assert len(shrunk) > 2
    for state in shrunk:
        model, _ = run(work, state)
        machine = model.estimator.machines_[0]
        margins = (2 * TWO - 1) * model.decision_values(X)[:, 0]
        np.testing.assert_allclose(machine.margins, margins[machine.rows], atol=1e-4)
        np.testing.assert_allclose(answers(model), answers(whole), atol=1e-3)


@pytest.mark.parametrize(
    ("estimator", "y", "more"),
    [
        (SVC(probability=True, tol=TOL), THREE, {}),
        (SVC(kernel="linear", solver="sgd"), THREE, {"x": sparse.csr_array(X * (X > 1))}),
        (KNN(), THREE, {}),
        (KNN(), THREE, {"validation": examples(THREE, X + 0.1)}),
        (SVC(tol=TOL), TWO, {"candidates": every_combination({"C": [1, 4], "gamma": [0.1, 1]})}),
        (KNN(), THREE, {"candidates": every_combination({"k": [1, 5, 9]})}),
        (SVC(tol=1e-5), TWO, {"candidates": None, "fixed": ["gamma"]}),
    ],
)
def test_folds_and_candidates_are_not_repeated(estimator, y, more, monkeypatch):
    monkeypatch.setattr(chunks, "MAX_COST", 1e6)
    monkeypatch.setattr(smo, "ROUNDS_BETWEEN_CHECKS", 100)
    work = training(estimator, y, **{"validation": Folds(2), **more})
    whole, saves = run(work)
    for at in (len(saves) // 3, 2 * len(saves) // 3, len(saves) - 1):
        resumed, later = run(work, saves[at])
        assert len(later) <= len(saves) - at + 3
        assert resumed.metrics.get("search") == whole.metrics.get("search")
        for part in ("training", "validation"):
            assert resumed.metrics[part]["accuracy"] == whole.metrics[part]["accuracy"]
        assert resumed.curves["validation"].keys() == whole.curves["validation"].keys()
        np.testing.assert_allclose(answers(resumed), answers(whole), atol=1e-3)


def test_a_resumed_online_model_can_be_updated():
    work = training(Perceptron(max_iter=3), THREE)
    whole, saves = run(work)
    updated = [m.estimator.partial_fit(X, THREE) for m in (whole, run(work, saves[-1])[0])]
    np.testing.assert_array_equal(updated[0].coef_, updated[1].coef_)


def test_machines_on_several_threads_survive_one_death_after_another():
    work = Training(examples(THREE), SVC(C=10, tol=TOL, threads=3), validation=Folds(2))
    state, model, n_deaths = None, None, 0
    while model is None and n_deaths < 100:
        store = Store(state, n_allowed=8)
        try:
            model = work.run(Monitor(checkpoints=store)).model
        except KilledError:
            state, n_deaths = store.saves[-1], n_deaths + 1
    assert 1 < n_deaths < 100
    np.testing.assert_allclose(answers(model), answers(work.run(Monitor()).model), atol=1e-3)


def table(first):
    return Table({"x": X[:, 0].copy(), "kind": Categorical(TWO.astype(np.int32), [first, "b"])})


def test_equal_data_in_other_objects_resumes():
    _, saves = run(training(SVC(), THREE, table("a")))
    assert not run(training(SVC(memory_mb=64), THREE.copy(), table("a")), saves[-1])[1]


@pytest.mark.parametrize(
    "other",
    [
        training(SVC(C=2), TWO),
        training(SVC(), ~TWO),
        training(SVC(), TWO, X + 1e-9 * np.eye(*X.shape)),
        training(SVC(), TWO, scale="standard"),
        training(SVC(), TWO, seed=1),
        training(SVC(), TWO, validation=Folds(2)),
        training(NuSVC(), TWO),
        Training(Examples(X, TWO, 1 + TWO, np.arange(len(X))), SVC(threads=1), validation="none"),
    ],
)
def test_another_problem_starts_afresh(other):
    _, saves = run(training(SVC(), TWO))
    assert len(run(other, saves[-1])[1]) == len(run(other)[1])


def test_a_damaged_checkpoint_or_that_of_another_release_is_ignored(monkeypatch):
    work = training(SVC(), TWO)
    _, saves = run(work)
    good = saves[-1]
    flipped = [good[:at] + bytes([good[at] ^ 1]) + good[at + 1 :] for at in (0, 40, len(good) - 1)]
    for state in (b"", b"junk", good[:-1], good + b"\0", *flipped):
        assert len(run(work, state)[1]) == len(saves)
    monkeypatch.setattr(checkpoints, "__version__", "99")
    assert len(run(work, good)[1]) == len(saves)


def test_weights_on_other_components_are_not_resumed(monkeypatch):
    work = training(SVC(n_components=30), TWO)
    whole, saves = run(work)
    inverse = np.linalg.inv
    monkeypatch.setattr(np.linalg, "inv", lambda matrix: inverse(matrix) * (1 + 1e-15))
    resumed, later = run(work, saves[-1])
    assert later
    np.testing.assert_allclose(answers(resumed), answers(whole), atol=0.1)


def test_resumed_work_counts_against_the_time_limit(monkeypatch):
    work, write = training(SVC(), TWO, validation=Folds(2)), checkpoints._File.write
    monkeypatch.setattr(checkpoints._File, "write", lambda file, kept, _: write(file, kept, 1000))
    model, _ = run(work, run(work)[1][0], time_limit_s=900)
    assert "no_validation" in [warning["code"] for warning in model.warnings]


@pytest.mark.parametrize(("save_s", "interval_s"), [(0.01, 10), (0.5, 25), (5, 40)])
def test_costly_saves_come_less_often(save_s, interval_s, monkeypatch):
    monkeypatch.undo()
    clock, written = [0.0], []
    monkeypatch.setattr(journal, "time", type("Clock", (), {"monotonic": lambda: clock[0]}))

    def write(entries, seconds):
        written.append(seconds)
        clock[0] += save_s

    log = journal.Journal(write, seconds=1000)
    while len(written) < 2:
        clock[0] += 0.1
        log.record("key", 1)
    assert written[0] == pytest.approx(1010, abs=0.2)
    assert written[1] - written[0] - save_s == pytest.approx(interval_s, rel=0.03)


def test_a_resumed_search_keeps_its_threshold(monkeypatch):
    """The threshold is chosen after the final fit, from the winner's out-of-fold values."""
    monitor = Monitor(checkpoints=(store := Store()))
    after_the_fit = property(lambda _: monitor.progress.stage in ("fit", "metrics"))
    monkeypatch.setattr(journal.Journal, "is_due", after_the_fit)
    fixed = {"kernel", "feature_learning", "C", "gamma"}
    work = searching_best(
        examples(TWO), SVC(), "none", Folds(2), goal=Goal(min_recall=0.9), fixed=fixed
    )
    whole = work.run(monitor).model
    assert 0 < whole.threshold < 1
    assert run(work, store.saves[-1])[0].threshold == pytest.approx(whole.threshold, abs=1e-6)
