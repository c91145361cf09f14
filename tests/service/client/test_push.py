"""A pushed pipeline answers through the service as it does in scikit-learn."""

import uuid

import numpy as np
import polars as pl
import pytest
from sklearn import linear_model, svm
from sklearn.calibration import CalibratedClassifierCV

from tests.core.exchange.pipelines import AWKWARD, fit_on
from tests.service.customers import QUICK, customers


@pytest.mark.parametrize("case", AWKWARD)
def test_awkward_categories_in_a_request(client, case):
    fitted, frame = fit_on(*AWKWARD[case])
    pushed = client.push(uuid.uuid4().hex, fitted)
    assert pushed.predict(frame).tolist() == fitted.predict(frame).tolist()


@pytest.mark.parametrize("case", ["None", "spaces", "markers", "float32"])
def test_awkward_categories_in_a_file(client, tmp_path, case):
    fitted, frame = fit_on(*AWKWARD[case])
    frame.to_csv(path := tmp_path / "rows.csv", index=False)
    pushed, expected = client.push(uuid.uuid4().hex, fitted), fitted.predict(frame).tolist()
    assert pushed.predict(path).tolist() == expected
    assert pushed.score(frame)["prediction"].to_list() == expected


def test_a_calibrated_classifier(client):
    fitted, frame = fit_on(*AWKWARD["constant"], CalibratedClassifierCV(svm.SVC()))
    pushed, labels = client.push(uuid.uuid4().hex, fitted), fitted.predict(frame)
    for model in (pushed, client.pull(pushed.ref)):
        np.testing.assert_allclose(model.predict_proba(frame), fitted.predict_proba(frame), 1e-7)
    explained = pushed.explain(frame[:5])["items"]
    assert [item["prediction"] for item in explained] == labels[:5].tolist()
    assert pushed.evaluate(frame.assign(y=labels), target="y")["accuracy"] == 1


def test_several_labels_for_a_row(client):
    x = np.random.default_rng(0).normal(size=(60, 3))
    fitted = linear_model.RidgeClassifier().fit(x, (x > 0).astype(int))
    pushed = client.push(uuid.uuid4().hex, fitted)
    expected = [np.flatnonzero(row).tolist() for row in fitted.predict(x)]
    assert pushed.predict(x).tolist() == expected
    assert len(pushed.explain(x[:2])["items"]) == 2


@pytest.mark.parametrize("training_rows", [None, False])
def test_a_moved_model_keeps_its_tags_and_can_be_trained_like(client, training_rows):
    rows, labels = customers()
    frame = pl.DataFrame(rows).with_columns(left=pl.Series(labels))
    fields = {"target": "left", "ignore": ["plan"], "tags": {"month": "may"}, **QUICK}
    trained = client.train(uuid.uuid4().hex, frame, **fields)
    moved = client.push(uuid.uuid4().hex, client.pull(trained.ref, training_rows=training_rows))
    for field in ("tags", "settings", "validation_score"):
        assert moved.describe()[field] == trained.describe()[field]
    again = client.train(moved.name, frame, like=moved.name)
    assert again.held == []
    np.testing.assert_allclose(again.predict_proba(frame), trained.predict_proba(frame))
