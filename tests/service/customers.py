"""A small table whose target follows its columns, for tests of a model's life in production."""

import numpy as np

QUICK = {"estimator": {"kernel": "linear", "probability": True}, "validation": {"folds": 3}}


def customers(n_rows=400, seed=0, **replaced):
    """The rows, and whether each customer left. A keyword gives a column one value."""
    random = np.random.default_rng(seed)
    months, bills = random.uniform(0, 60, n_rows).round(2), random.normal(60, 20, n_rows).round(2)
    plans = random.choice(["basic", "plus"], n_rows)
    risk = (bills - 60) / 10 - (months - 30) / 10 + (plans == "basic") + random.normal(size=n_rows)
    rows = [
        {"months": month, "bill": bill, "plan": plan} | replaced
        for month, bill, plan in zip(months.tolist(), bills.tolist(), plans.tolist(), strict=True)
    ]
    return rows, np.where(risk > 1, "yes", "no").tolist()


def as_csv(rows, labels, ids=None):
    cells = [[*row.values(), label] for row, label in zip(rows, labels, strict=True)]
    lines = [[*rows[0], "left"], *cells]
    if ids is not None:
        lines = [[one, *line] for one, line in zip(["id", *ids], lines, strict=True)]
    return "".join(",".join(map(str, line)) + "\n" for line in lines)


def train(service, name=None, seed=0, **fields):
    rows, labels = customers(seed=seed)
    dataset = service.upload(as_csv(rows, labels))["id"]
    return service.train(name, dataset=dataset, target="left", **QUICK | fields)


def point(service, name, alias="production", **body):
    return service.put(f"/v1/models/{name}/aliases/{alias}", json=body)
