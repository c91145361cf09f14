import numpy as np
import pytest

from tests.service.exchange.peers import blobs
from tests.service.harness import PENGUINS, TWO_POINTS, codes, ok, problem

PENGUIN = {
    "island": "Dream",
    "bill_length_mm": 44.0,
    "bill_depth_mm": 18.0,
    "flipper_length_mm": 195,
    "body_mass_g": None,
    "sex": "female",
    "year": 2008,
}


def ask(version, instances, **options):
    return version.service.post(f"{version.path}/explain", json={"instances": instances, **options})


def total(item):
    return sum(term["contribution"] for term in item["contributions"]) + item["remainder"]


def test_the_strongest_rows_on_each_side_of_the_closest_contest_are_listed(service):
    x, y, _ = blobs(4)
    version = service.train(x=x.tolist(), y=y.tolist(), estimator={"gamma": 0.3}, validation="none")
    queries = blobs(4, 12, seed=1)[0]
    predicted = ok(version.ask(queries.tolist(), decision_values=True, scores=True))
    answer = ok(ask(version, queries.tolist(), top=3, include="features"))
    assert answer["terms"] == "support_vectors"
    vectors = version.items("support-vectors")
    for row, item in enumerate(answer["items"]):
        assert item["prediction"] == predicted["predictions"][row]
        leaders = np.argsort(predicted["scores"][row])[-2:]
        assert {item["positive"], item["negative"]} == set(leaders)
        assert total(item) == pytest.approx(predicted["decision_values"][row][item["machine"]])
        terms = {
            vector["row"]: vector["coefficient"]
            * np.exp(-0.3 * sum((x[vector["row"]] - queries[row]) ** 2))
            for vector in vectors
            if vector["machine"] == item["machine"]
        }
        ranked = sorted(terms, key=terms.get, reverse=bool(sum(terms.values()) > 0))
        strongest = sorted([*ranked[:2], ranked[-1]], key=lambda at: -abs(terms[at]))
        assert [term["row"] for term in item["contributions"]] == strongest
        for term in item["contributions"]:
            assert term["contribution"] == pytest.approx(terms[term["row"]])
            assert (term["label"], term["features"]) == (y[term["row"]], x[term["row"]].tolist())


def test_a_linear_model_is_explained_by_the_users_columns(service):
    dataset = service.upload(PENGUINS)["id"]
    version = service.train(dataset=dataset, target="species", estimator={"kernel": "linear"})
    answer = ok(ask(version, [PENGUIN, {**PENGUIN, "island": "Atlantis"}], machine=0))
    assert (answer["terms"], codes(answer)) == ("features", ["unseen_category"])
    item = answer["items"][0]
    terms = {term["name"]: term for term in item["contributions"]}
    assert all(term["value"] == PENGUIN[name] for name, term in terms.items())
    weights = version.items("machines", top=100)[0]["weights"]
    columns = {column["name"]: column for column in version.get("preprocessing")["columns"]}
    assert terms["island"]["contribution"] == pytest.approx(weights["island=Dream"])
    above_mean = 44.0 - columns["bill_length_mm"]["shift"]
    expected = weights["bill_length_mm"] * above_mean
    assert terms["bill_length_mm"]["contribution"] == pytest.approx(expected)
    assert total(item) == pytest.approx(version.values([PENGUIN])[0, 0])
    assert item["remainder"] == pytest.approx(item["intercept"])
    assert "linear" in problem(ask(version, [PENGUIN], include="features"))


def test_every_form_of_a_row_gets_the_same_explanation(service):
    version = service.train(**TWO_POINTS, estimator={"kernel": "linear"})
    rows = [[0, 3.0], {"x1": 3, "x0": 0}, {"indices": [1], "values": [3]}, "2:3"]
    first, *others = [ok(ask(version, [row]))["items"][0] for row in rows]
    assert others == [first] * 3
    assert [(term["name"], term["value"]) for term in first["contributions"]] == [("x1", 3)]


def test_refusals_name_the_cause(service, penguins):
    assert "0 to 2" in problem(ask(penguins, [PENGUIN], machine=3))
    assert "1000" in problem(ask(penguins, [PENGUIN] * 1001))
    assert "top" in problem(ask(penguins, [PENGUIN], top=0))
    neighbours = service.train(**TWO_POINTS, estimator={"type": "knn", "k": 1})
    assert "scores" in problem(ask(neighbours, [[1, 1]]), code="not_explainable")
