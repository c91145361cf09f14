import numpy as np
import pytest

from tests.service.harness import PENGUINS, TWO_POINTS


@pytest.mark.parametrize("search", [None, {"grid": {"C": [1e-3, 1], "gamma": [0.01, 0.2]}}])
def test_the_validation_curve_is_that_of_the_validation_scores(service, search):
    dataset = service.upload(PENGUINS)["id"]
    estimator = {"positive_class": "female"}
    model = service.train(dataset=dataset, target="sex", estimator=estimator, search=search)
    scores, curves = model.get("metrics")["validation"], model.get("curves")["validation"]
    [curve] = curves["per_class"]
    assert (curve["label"], curves["n_rows"]) == ("female", scores["n_rows"])
    area = np.trapezoid(curve["roc"]["y"], curve["roc"]["x"])
    assert area == pytest.approx(scores["roc_auc"], abs=2e-3)
    assert "curves" not in scores


def test_each_of_several_classes_has_curves(penguins):
    curves = penguins.get("curves")
    labels = [curve["label"] for curve in curves["validation"]["per_class"]]
    assert labels == penguins.get()["classes"]
    assert sum(curves["training"]["margins"]["counts"]) == 344


def test_without_validation_there_are_only_training_curves(service):
    curves = service.train(**TWO_POINTS, estimator={"type": "svr"}).get("curves")
    assert curves["validation"] is None
    assert curves["training"]["scatter"]["actual"] == [-1, 1]
