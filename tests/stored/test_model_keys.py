"""The keys of a model file are its format: to change one, raise FORMAT_VERSION."""

from dataclasses import replace
from pathlib import Path
from unittest import mock

import joblib
from scipy import sparse

from maxmargin import SVC, SVR, Goal
from maxmargin.data.tables import Table
from maxmargin.estimators import parameters
from maxmargin.fitted import solution
from maxmargin.model_file import save
from maxmargin.preprocessing.columns.text import Texts
from maxmargin.preprocessing.text.embedding import Embedding
from maxmargin.preprocessing.text.tfidf import Tfidf
from maxmargin.states.upgrades import FORMAT_VERSION
from tests.stored.samples import TABLE, TEXTS, X, estimators, fenced_model, model_of, written_model
from tests.tiny_encoder import write_encoder

REPORTS = ("metrics", "curves", "warnings")  # passed on to clients as they are


def key_lists(value, path):
    """A line for each object: where it is, and its keys."""
    if isinstance(value, list):
        return {line for item in value for line in key_lists(item, f"{path}[]")}
    if not isinstance(value, dict):
        return set()
    parts = (key_lists(value[key], f"{path}.{key}") for key in value if key not in REPORTS)
    return {f"{path}: {' '.join(sorted(value))}"}.union(*parts)


def written_keys(folder):
    forms = TABLE, replace(TABLE, missing=("-999",)), sparse.csr_array(X * (X > 0))
    fits = [(estimator, data) for estimator in estimators().values() for data in forms]
    for method in (Tfidf(), Embedding(write_encoder(folder / "encoder"))):
        fits.append((SVC(), Table({"note": Texts.from_cells(TEXTS, method)})))
    lines = set()
    for estimator, data in fits:
        save(model_of(estimator, data), folder / "model")
        lines |= key_lists(joblib.load(folder / "model"), "model")
    save(model_of(SVC(feature_learning="full"), TABLE, scale="quantile"), folder / "model")
    lines |= key_lists(joblib.load(folder / "model"), "model")
    curved = SVC(feature_learning="curves", blend=[{"weight": 0.3, "kernel": "matern"}])
    save(model_of(curved, TABLE), folder / "model")
    lines |= key_lists(joblib.load(folder / "model"), "model")
    for estimator, goal in ((SVR(), Goal("mae")), (SVC(), Goal("macro_f1"))):
        save(model_of(estimator, TABLE, validation="auto", goal=goal), folder / "model")
        lines |= key_lists(joblib.load(folder / "model"), "model")
    for model in (written_model(), fenced_model()):
        save(model, folder / "model")
        lines |= key_lists(joblib.load(folder / "model"), "model")
    with mock.patch.object(parameters, "MIN_REGION_ROWS", 1):
        save(model_of(SVC(region_rows=len(X) // 2), X), folder / "model")
    lines |= key_lists(joblib.load(folder / "model"), "model")
    with mock.patch.object(solution, "MIN_MACHINES", 2):
        save(model_of(SVC(), X), folder / "model")
    return sorted(lines | key_lists(joblib.load(folder / "model"), "model"))


def test_the_keys_are_those_of_the_format(tmp_path):
    pinned = Path(__file__).with_name(f"format-{FORMAT_VERSION}.keys")
    assert written_keys(tmp_path) == pinned.read_text().splitlines()
