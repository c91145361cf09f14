"""The library and the service are one road, so the same file and fields give the same model."""

import warnings

import numpy as np
import pytest

import maxmargin
from maxmargin.client import RemoteModel
from tests.service.harness import PENGUINS, ROOT

PATH = ROOT / "examples" / "penguins.csv"
REQUESTS = {
    "defaults": {"target": "species", "search": None},
    "seeded": {"target": "sex", "seed": 7, "estimator": {"probability": True}},
    "regression": {"target": "body_mass_g", "target_transform": "log", "ignore": ["year"]},
    "search": {"target": "species", "search": "auto", "validation": {"folds": 3}, "seed": 1},
    "goal": {"target": "sex", "goal": {"min_recall": 0.95}, "validation": {"group": "year"}},
}


@pytest.mark.parametrize("fields", REQUESTS.values(), ids=REQUESTS)
def test_both_give_the_same_model(service, tmp_path, fields):
    fields = {"search": "none"} | fields
    version = service.train(dataset=service.upload(PENGUINS)["id"], **fields)
    exported = service.get(f"{version.path}/export?format=maxmargin&training_rows=true")
    (tmp_path / "served").write_bytes(exported.content)
    with warnings.catch_warnings(action="ignore", category=maxmargin.MaxmarginWarning):
        ours, theirs = maxmargin.train(PATH, **fields), maxmargin.load(tmp_path / "served")
    np.testing.assert_array_equal(ours.decision_values(PATH), theirs.decision_values(PATH))
    assert ours.describe() == theirs.describe()
    assert (ours.metrics, ours.importance) == (theirs.metrics, theirs.importance)


def test_both_kinds_of_model_have_the_same_methods():
    of_a_service = {"delete", "held", "promote", "save_scores", "start", "version"}
    attributes = {"curves", "importance", "metrics"}  # the released `Model` has them as fields
    public = {name for name in vars(RemoteModel) if not name.startswith("_")}
    lacking = {name for name in public if not callable(getattr(maxmargin.Model, name, None))}
    assert lacking == of_a_service | attributes
