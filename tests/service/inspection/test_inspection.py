import csv

import numpy as np
import pytest

from tests.service.harness import PENGUINS, problem


def plain(cell):
    return None if cell == "NA" else float(cell) if cell[0].isdigit() else cell


ROWS = [{k: plain(v) for k, v in row.items()} for row in csv.DictReader(PENGUINS.splitlines())]
KERNELS = {
    "linear": lambda a, b, params: a @ b.T,
    "rbf": lambda a, b, params: np.exp(-params["gamma"] * ((a[:, None] - b) ** 2).sum(axis=2)),
    "poly": lambda a, b, params: (params["gamma"] * a @ b.T + params["coef0"]) ** params["degree"],
    "sigmoid": lambda a, b, params: np.tanh(params["gamma"] * a @ b.T + params["coef0"]),
}


def encode(rows, preprocessing, *, scaled=True):
    def cells(row):
        for column in preprocessing["columns"]:
            value = column["impute"] if row[column["name"]] is None else row[column["name"]]
            if column["type"] == "categorical":
                yield from (value == category for category in column["categories"])
            else:
                yield (value - column["shift"]) / column["divisor"] if scaled else value

    return np.array([list(cells(row)) for row in rows])


@pytest.fixture
def train(service, penguins):
    dataset = penguins.get()["dataset"]
    return lambda **body: service.train(
        dataset=dataset, target="species", validation="none", **body
    )


@pytest.mark.parametrize(
    ("estimator", "scale"),
    [
        ({"kernel": "rbf"}, "standard"),
        ({"kernel": "rbf", "multiclass": "ovr"}, {"divide": 100}),
        ({"kernel": "linear"}, "minmax"),
        ({"kernel": "poly", "coef0": 1}, "maxabs"),
        ({"kernel": "sigmoid", "positive_class": "Adelie"}, "standard"),
    ],
)
def test_decision_values_can_be_rebuilt_from_the_api(train, estimator, scale):
    version = train(estimator=estimator, scale=scale)
    params, preprocessing = version.get()["estimator"], version.get("preprocessing")
    served = version.values(ROWS)
    for machine in version.items("machines"):
        items = version.items("support-vectors", machine=machine["index"], include="features")
        vectors = encode([item["features"] for item in items], preprocessing)
        kernel = KERNELS[params["kernel"]](encode(ROWS, preprocessing), vectors, params)
        values = kernel @ [item["coefficient"] for item in items] + machine["scaled_intercept"]
        assert values == pytest.approx(served[:, machine["index"]], abs=1e-8)
        assert len(items) == machine["n_support_vectors"]
        for item in items:
            row = ROWS[item["row"]]
            assert {**item["features"], "species": item["label"]} == row
            margin = values[item["row"]] * (1 if row["species"] == machine["positive"] else -1)
            assert item["slack"] == pytest.approx(max(0, 1 - margin), abs=1e-4)
            kind = "misclassified" if margin < 0 else "inside_margin"
            assert item["kind"] == ("on_margin" if item["slack"] <= params["tol"] else kind)


def test_linear_weights_apply_to_unscaled_input(train):
    version = train(estimator={"kernel": "linear"})
    preprocessing, machines = (
        version.get("preprocessing"),
        version.items("machines", include="weights"),
    )
    weights = np.array([machine["weights"] for machine in machines])
    values = encode(ROWS, preprocessing, scaled=False) @ weights.T
    values += [machine["intercept"] for machine in machines]
    assert values == pytest.approx(version.values(ROWS), abs=1e-8)
    by_size = sorted(
        zip(preprocessing["encoded_features"], weights[0], strict=True), key=lambda p: -abs(p[1])
    )
    assert version.items("machines", include="weights", top=3)[0]["weights"] == dict(by_size[:3])


def test_machines_come_in_pair_order_and_add_up_to_the_certificate(service, penguins):
    machines = penguins.items("machines")
    assert [(machine["negative"], machine["positive"]) for machine in machines] == [
        ("Adelie", "Chinstrap"),
        ("Adelie", "Gentoo"),
        ("Chinstrap", "Gentoo"),
    ]
    total = sum(machine["optimality"]["dual"] for machine in machines)
    assert penguins.get()["optimality"]["dual"] == pytest.approx(total)
    problem(service.get(f"{penguins.path}/machines?include=weights"), code="not_linear")


def test_support_vectors_filter_sort_and_page(service, penguins):
    every = penguins.items("support-vectors")
    assert "features" not in every[0]
    assert penguins.get()["n_support_vectors"] == len({item["row"] for item in every})
    chosen = penguins.items("support-vectors", label="Adelie", kind="inside_margin")
    assert chosen == [i for i in every if (i["label"], i["kind"]) == ("Adelie", "inside_margin")]
    assert chosen
    page = penguins.get("support-vectors", sort="-slack", limit=3, offset=1)
    assert page["total"] == len(every)
    assert page["items"] == sorted(every, key=lambda item: -item["slack"])[1:4]
    for query in ("machine=3", "label=Emperor", "kind=odd", "sort=age", "limit=10001"):
        problem(service.get(f"{penguins.path}/support-vectors?{query}"))
