"""A table of customers, for the browser's flows."""

import re

import numpy as np

API_WORDS = re.compile(
    r"\?\w+=|estimator\.|\bignore\b|in types|max_iter|class_weight"
    r"|time_limit_s|MAXMARGIN_|instances\["
)


def customers(seed=0, n_rows=200, shift=0, **more):
    """Those with many calls and few months leave. `more` has a function of `left` for a column."""
    random = np.random.default_rng(seed)
    calls, months = random.poisson(3, n_rows), random.integers(1, 60, n_rows)
    left = calls - months / 15 + random.normal(0, 0.7, n_rows) > 2.5
    columns = {"customer": [f"C-{seed}-{at:04}" for at in range(n_rows)], "calls": calls + shift}
    columns |= {"months": months, "left": np.where(left, "yes", "no")}
    columns |= {name: make(left) for name, make in more.items()}
    return "\n".join(
        ",".join(map(str, row)) for row in [columns, *zip(*columns.values(), strict=True)]
    )


def trained(service, name, content=None, **settings):
    dataset = service.upload(content or customers(), name=f"{name}.csv")["id"]
    return service.train(name, dataset=dataset, **{"target": "left"} | settings)
