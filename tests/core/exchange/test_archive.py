"""The `maxmargin` format: every model comes back whole, and no changed file does harm."""

import copy
import json
import zipfile
from dataclasses import replace
from unittest import mock

import numpy as np
import pytest
from scipy import sparse
from sklearn import svm
from sklearn.calibration import CalibratedClassifierCV

import maxmargin
from maxmargin import SVC, InvalidInputError, ModelFileError, model_file
from maxmargin.data.tables import Table
from maxmargin.exchange.sklearn.pipeline import convert
from maxmargin.fitted import solution
from maxmargin.model_file.container import read_container, write_container
from maxmargin.preprocessing.columns.text import Texts
from maxmargin.preprocessing.text.embedding import Embedding
from maxmargin.training.training import Training
from maxmargin.validation.examples import Examples
from tests.stored import samples
from tests.stored.samples import CLASSES, TABLE, TABLE_ROWS, TEXTS, X, model_of
from tests.tiny_encoder import write_encoder


@pytest.fixture(scope="module")
def models(tmp_path_factory):
    """By name, each with rows to ask it about."""
    found = {
        name: (one if isinstance(one, maxmargin.Model) else convert(one), rows)
        for name, (one, rows) in samples.fitted().items()
    }
    for name, estimator in samples.estimators().items():
        found[f"{name} of a table"] = (
            model_of(estimator, replace(TABLE, missing=("-9",))),
            TABLE_ROWS,
        )
    wide = sparse.random_array((30, 60), density=0.1, format="csr", rng=0)
    for name in ("svc", "knn", "rvr", "sgd", "perceptron"):
        found[f"sparse {name}"] = model_of(samples.estimators()[name], wide), wide
    encoder = Embedding(write_encoder(tmp_path_factory.mktemp("encoder") / "tiny"))
    found["embedding"] = model_of(SVC(), Table({"$array": Texts.from_cells(TEXTS, encoder)})), ["b"]
    found["validated"] = model_of(maxmargin.SVR(), TABLE, validation="auto"), TABLE_ROWS
    found["joint"] = model_of(SVC(kernel="linear", solver="sgd", multiclass="weston_watkins"), X), X
    curves = {"kernel": "laplacian", "feature_learning": "curves"}
    members = [{"weight": 0.2, **curves, "kernel": "matern"}, {"weight": 0.2, "kernel": "linear"}]
    members[1]["feature_learning"] = None
    found["blend"] = model_of(SVC(**curves, blend=members), X), X
    found["given values"] = model_of(SVC(kernel="precomputed"), X @ X.T), X @ X.T
    several = Examples(X, X > 0, np.ones(30), np.arange(30))
    found["label sets"] = Training(several, SVC()).run(maxmargin.Monitor()).model, X
    with mock.patch.object(solution, "MIN_MACHINES", 2):
        found["many machines"] = model_of(SVC(), X), X
    return found


def test_every_model_comes_back_whole(models, tmp_path):
    first, second = tmp_path / "first", tmp_path / "second"
    for name, (model, rows) in models.items():
        model_file.write_archive(model, first, training_rows=True)
        model_file.write_archive(opened := maxmargin.load(first), second, training_rows=True)
        assert first.read_bytes() == second.read_bytes(), name
        before, after = (one.apply(one.reader.read(rows, []), []) for one in (model, opened))
        np.testing.assert_equal(before._replace(std=None), after._replace(std=None))
        assert before.std is None or after.std == pytest.approx(before.std, rel=1e-12)


@pytest.mark.parametrize("suffix", ["maxmargin", "joblib"])
def test_every_model_answers_alike_without_its_rows(models, tmp_path, suffix):
    for name, (model, rows) in models.items():
        model.save(path := tmp_path / f"model.{suffix}", training_rows=False)
        assert zipfile.is_zipfile(path) == (suffix == "maxmargin")
        opened = maxmargin.load(path)
        assert opened.support_data.shape[0] == opened.estimator.support_vectors_.shape[0] == 0, name
        assert opened.support_labels is None
        assert opened.typical is None or opened.typical.shape[0] == 1
        before, after = (one.apply(one.reader.read(rows, []), []) for one in (model, opened))
        np.testing.assert_equal(before._replace(std=None), after._replace(std=None))
        assert before.std is None or after.std == pytest.approx(before.std, rel=1e-12)


def test_by_default_rows_stay_only_in_a_model_that_predicts_from_them(models, tmp_path):
    for name, are_kept in {"svc": True, "knn": True, "linear": False, "nystrom": False}.items():
        model = models[f"{name} of a table"][0]
        n_vectors = len(model.support_rows)
        model.save(tmp_path / "model")
        opened = maxmargin.load(tmp_path / "model")
        assert opened.rows_left_out != are_kept, name
        assert opened.support_data.shape[0] == n_vectors * are_kept
        assert len(model.estimator.support_) == n_vectors  # the original is untouched


def test_no_fold_of_a_calibrated_linear_model_keeps_its_rows(tmp_path):
    fitted = CalibratedClassifierCV(svm.SVC(kernel="linear"), cv=3).fit(X, CLASSES)
    convert(fitted).save(path := tmp_path / "model")
    opened = maxmargin.load(path)
    assert [fold.vectors.shape[0] for fold in opened.estimator.calibration_.later_folds] == [0, 0]
    np.testing.assert_allclose(opened.predict_proba(X), fitted.predict_proba(X), atol=1e-9)


def places(value, path=()):
    if isinstance(value, dict | list) and path[:1] not in (("metrics",), ("curves",)):
        for key in value if isinstance(value, dict) else range(len(value))[:1]:
            yield from places(value[key], (*path, key))
    if path:
        yield path, value


def damaged(value):
    if isinstance(value, np.ndarray):
        yield from (value[:-1], value[..., :-1], np.repeat(value, 2, -1), value[None], value[::-1])
        yield from (value.astype(np.float16), value * 0, value.tolist())
        if value.dtype.kind == "i":
            yield from (value + np.int32(1), value - np.int32(1), value + np.int64(2**31), -value)
    elif isinstance(value, int):
        yield from (-1, 0, value + 1, 2**40)
    elif isinstance(value, list):
        yield from (value[1:], value * 2, [])
    yield None if value is not None else np.arange(3)


@pytest.mark.filterwarnings("ignore")
def test_no_change_to_a_file_reaches_past_an_array(models, tmp_path, monkeypatch):
    """Under the sanitizers, a read outside an array ends the process."""
    random, n_tried, n_refused = np.random.default_rng(0), 0, 0
    for model, rows in models.values():
        model_file.write_archive(model, tmp_path / "model")
        state = read_container(tmp_path / "model", np.inf)
        changes = [(path, other) for path, value in places(state) for other in damaged(value)]
        for number in random.choice(len(changes), 30, replace=False):
            (*parents, key), other = changes[number]
            inner = changed = copy.deepcopy(state)
            for parent in parents:
                inner = inner[parent]
            inner[key], n_tried = (
                np.ascontiguousarray(other) if isinstance(other, np.ndarray) else other,
                n_tried + 1,
            )
            monkeypatch.setattr(model_file, "read_container", lambda *_, given=changed: given)
            try:
                opened = model_file.read_archive("changed")
            except (InvalidInputError, ModelFileError):
                n_refused += 1
                continue
            try:
                opened.answer(rows)
            except InvalidInputError:
                continue
    assert n_tried / 2 < n_refused < n_tried


@pytest.mark.parametrize(
    ("path", "change", "message"),
    [
        ("functions.coefficients.columns", lambda it: it + 1, "outside its shape"),
        ("functions.coefficients.row_starts", lambda it: it[[0, 2, 1, 3]], "must rise"),
        ("functions.coefficients.shape", lambda it: [it[0], it[1] + 1], "number of vectors"),
        ("functions.basis", lambda it: it[:, :2], "number of features"),
        ("functions.basis", lambda it: it * np.nan, "must be finite"),
        ("functions.kernel", lambda it: it | {"function": "os.system"}, "an object of"),
        ("machines", lambda it: [it[0] | {"sides": [9, 0]}, *it[1:]], "each pair of classes"),
    ],
)
def test_a_refusal_names_the_part(tmp_path, path, change, message):
    model_file.write_archive(model_of(SVC(), X), file := tmp_path / "model")
    state, (*parents, key) = read_container(file, np.inf), path.split(".")
    inner = state["estimator"]["solution"]
    for parent in parents:
        inner = inner[parent]
    inner[key] = change(inner[key])
    write_container(state, file)
    with pytest.raises(InvalidInputError, match=message):
        maxmargin.load(file)


def pickled_array(file):
    np.save(file, np.array([print], object), allow_pickle=True)


@pytest.mark.parametrize(
    ("index", "write", "message"),
    [
        ({"a": {"$array": "0.npy"}}, pickled_array, "Python objects"),
        ([{"$array": "0.npy"}] * 2, lambda file: np.save(file, np.ones(2)), "twice"),
        ({}, lambda file: file.write(bytes(20_000)), "over the limit"),
        (json.loads("[" * 50 + "]" * 50), lambda file: None, "too deeply"),
        ({"format_version": 2, "a": float("nan")}, lambda file: None, "not finite"),
        ([], lambda file: None, "format_version"),
    ],
)
def test_a_hostile_zip_is_refused(tmp_path, index, write, message):
    with zipfile.ZipFile(tmp_path / "zip", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("model.json", json.dumps(index))
        with archive.open("0.npy", "w") as file:
            write(file)
    with pytest.raises(InvalidInputError, match=message):
        model_file.read_archive(tmp_path / "zip", max_bytes=10_000)


def test_joblib_later_formats_and_functions_are_refused(tmp_path):
    model_file.save(model_of(SVC(), X), file := tmp_path / "model")
    with pytest.raises(InvalidInputError, match="no such zip"):
        model_file.read_archive(file)
    write_container({"format_version": 99}, file)
    with pytest.raises(ModelFileError, match="Upgrade Maxmargin"):
        maxmargin.load(file)
    with pytest.raises(InvalidInputError, match="no function"):
        model_file.write_archive(convert(SVC(kernel=np.inner).fit(X, CLASSES)), file)
