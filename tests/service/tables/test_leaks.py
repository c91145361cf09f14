import numpy as np
import pytest

from tests.service.datasets.files import as_csv
from tests.service.harness import codes

N = 1000
RANDOM = np.random.default_rng(0)
CLASSES = np.sort(RANDOM.integers(2, size=N))  # a file sorted by its target
RARE = (np.arange(N) < 15).astype(int)
PRICES = np.sort(RANDOM.lognormal(size=N))
INNOCENT = {
    "noise": RANDOM.normal(size=N),
    "constant": np.ones(N),
    "position": np.arange(N),
    "code": [f"c{row}" for row in range(N)],
}


def leak_warnings(service, target, **columns):
    columns |= INNOCENT | {"y": target}
    dataset = service.upload(as_csv([list(columns), *zip(*columns.values(), strict=True)]))
    job = service.train(
        dataset=dataset["id"], target="y", types={"code": "categorical"}, validation="none"
    )
    assert job.get()["features"] == list(columns)[:-1]
    return [
        warning["detail"] for warning in job.job["warnings"] if warning["code"] == "likely_leak"
    ]


def test_columns_that_give_a_class_away_are_flagged_and_kept(service):
    [detail] = leak_warnings(
        service,
        CLASSES,
        helpful=CLASSES + RANDOM.normal(0, 0.5, N),
        refund=CLASSES * RANDOM.uniform(1, 9, N),
        reason=np.where(CLASSES, RANDOM.choice(["price", "moved"], N), ""),
        nearly=CLASSES ^ (np.arange(N) % 100 == 0),
    )
    assert "columns 'refund', 'reason', 'nearly' alone" in detail


def test_a_column_that_gives_a_quantity_away_is_flagged(service):
    helpful = PRICES * RANDOM.lognormal(0, 0.4, N)
    [detail] = leak_warnings(service, PRICES, helpful=helpful, tax=np.round(PRICES * 0.2, 2))
    assert "column 'tax' alone" in detail


@pytest.mark.parametrize("leaks", [False, True])
def test_a_rare_class_raises_only_a_true_alarm(service, leaks):
    flag = RARE if leaks else RARE | (RANDOM.random(N) < 0.03)
    assert len(leak_warnings(service, RARE, flag=flag)) == leaks


def test_a_tiny_table_raises_no_alarm(service):
    rows = [{"size": size * size, "big": size > 10} for size in range(22)]
    assert "likely_leak" not in codes(service.train(x=rows, target="big", validation="none").job)
