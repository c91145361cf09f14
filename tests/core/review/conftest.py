import warnings

import numpy as np
import pandas as pd
import pytest

import maxmargin


@pytest.fixture(scope="session")
def loans():
    """Income lowers the risk and the plan raises it. In the south, the labels are noise."""
    random, count = np.random.default_rng(0), 900
    frame = pd.DataFrame(
        {
            "income": random.normal(50, 10, count).round(2),
            "noise": random.integers(3, size=count),
            "plan": random.choice(["basic", "<b>plus</b> $1 $2"], count),
            "region": random.choice(["north", "east", "south"], count),
            "opened": pd.Timestamp("2020-01-01")
            + pd.to_timedelta(random.integers(300, size=count), "D"),
        }
    )
    risk = (50 - frame.income) / 3 + 2 * (frame.plan == "basic") + random.normal(size=count)
    late = np.where(frame.region == "south", random.random(count) < 0.5, risk > 1)
    return frame.assign(late=np.where(late, "yes", "no"), loss=np.exp(risk / 4).round(3))


@pytest.fixture(scope="session")
def trained(loans):
    def train(target, **fields):
        ignore = list({"late", "loss", "plan" if target == "region" else "late"} - {target})
        monitor = maxmargin.Monitor()
        with warnings.catch_warnings(action="ignore", category=maxmargin.MaxmarginWarning):
            return maxmargin.train(loans, target=target, ignore=ignore, monitor=monitor, **fields)

    return train


@pytest.fixture(scope="session")
def classifier(trained):
    return trained("late")


@pytest.fixture(scope="session")
def regressor(trained):
    return trained("loss", target_transform="log", search="none")


@pytest.fixture(scope="session")
def of_three(trained):
    return trained("region", search="none", estimator={"probability": True})
