"""Values that differ stay apart, from the upload to the prediction."""

import pytest

from tests.service.datasets.files import as_csv
from tests.service.harness import codes


def table(*pairs):
    return as_csv([["key", "y"], *pairs * 10])


def train(service, content, query=None, **fields):
    dataset = service.upload(content, **query or {})["id"]
    return service.train(dataset=dataset, target="y", validation="none", **fields)


def test_a_missing_category_is_learnt(service):
    model = train(service, table(("EU", "a"), ("EU", "a"), ("AS", "a"), ("NA", "b")))
    assert model.predict([["NA"], [None], ["EU"]]) == ["b", "b", "a"]


def test_an_uploads_markers_last_into_predictions_and_scoring(service):
    content = table(("NA", "a"), ("", "b"), ("EU", "c"))
    model = train(service, content, {"missing": "unknown"})
    assert model.predict([["NA"], ["unknown"], [None]]) == ["a", "b", "b"]
    scored = model.result("evaluate", dataset=service.upload(content)["id"]).json()
    assert scored["accuracy"] == 1


def test_merged_spellings_are_reported_and_can_be_kept_apart(service):
    content = table(("Aa", "X"), ("aa", "x"), ("AA", "z"))
    merged = train(service, content)
    assert codes(merged.job).count("merged_spellings") == 2
    assert len(merged.get()["classes"]) == 2
    apart = train(service, content, {"case_sensitive": True})
    assert (codes(apart.job), apart.predict([["Aa"], ["aa"], ["AA"]])) == ([], ["X", "x", "z"])


def test_typed_codes_are_compared_as_written(service):
    content = table(("1.2", "a"), ("1.20", "b"), ("300", "c"))
    model = train(service, content, types={"key": "categorical"})
    assert model.predict([["1.2"], ["1.20"], ["300.0"]]) == ["a", "b", "c"]


@pytest.mark.parametrize("name", ["", "Unnamed: 0"])
def test_an_index_is_no_feature(service, name):
    rows = [[at * 7 % 40, at % 3, at * 7 % 40 < 20] for at in range(40)]
    model = train(service, as_csv([[name, "a", "y"], *rows]))
    assert (model.get()["features"], codes(model.job)) == (["a"], [])
