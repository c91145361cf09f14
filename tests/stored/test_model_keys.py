"""The keys of a model file are its format: to change one, raise FORMAT_VERSION."""

from dataclasses import replace
from pathlib import Path

import joblib
from scipy import sparse

from maxmargin.model_file import FORMAT_VERSION, save
from tests.stored.samples import TABLE, X, estimators, model_of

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
    lines = set()
    for estimator in estimators().values():
        for data in (TABLE, replace(TABLE, missing=("-999",)), sparse.csr_array(X * (X > 0))):
            save(model_of(estimator, data), folder / "model")
            lines |= key_lists(joblib.load(folder / "model"), "model")
    return sorted(lines)


def test_the_keys_are_those_of_the_format(tmp_path):
    pinned = Path(__file__).with_name(f"format-{FORMAT_VERSION}.keys")
    assert written_keys(tmp_path) == pinned.read_text().splitlines()
