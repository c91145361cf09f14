"""Writes the made-up tables of the guides into the folder data/."""

from datetime import date, timedelta
from pathlib import Path

import numpy as np
import polars as pl


def customers(count: int, seed: int) -> pl.DataFrame:
    """About one in ten leaves: mostly new customers on a monthly plan, and those who complain."""
    random = np.random.default_rng(seed)
    plan = random.choice(["monthly", "yearly"], count)
    months = random.integers(1, 61, count)
    complaints = random.poisson(1, count)
    risk = 1.5 * (plan == "monthly") - months / 15 + complaints - 3
    return pl.DataFrame(
        {
            "id": 10_000 * seed + np.arange(count),
            "plan": plan,
            "months": months,
            "complaints": complaints,
            "bill": random.normal(40, 10, count).round(2),
            "left": np.where(risk + random.logistic(size=count) > 0, "yes", "no"),
        }
    )


def houses(count: int) -> pl.DataFrame:
    """Prices, in thousands, have a long tail, and the agent's fee gives them away."""
    random = np.random.default_rng(0)
    postcode = random.integers(4, size=count)
    area = random.lognormal(4.5, 0.5, count).round()
    age = random.integers(80, size=count)
    per_metre = np.array([2, 5, 2.5, 4])[postcode] * (1 + ((age - 40) / 60) ** 2)
    price = (area * per_metre * random.lognormal(0, 0.1, count)).round(1)
    return pl.DataFrame(
        {
            "sold": [date(2024, 1, 1) + timedelta(days=day) for day in range(count)],
            "postcode": 10_115 + 2 * postcode,
            "area": area,
            "age": age,
            "fee": (0.03 * price).round(2),
            "price": price,
        }
    )


if __name__ == "__main__":
    folder = Path("data")
    folder.mkdir(exist_ok=True)
    for seed, month in enumerate(["may", "june", "july"], start=1):
        customers(800, seed).write_csv(folder / f"{month}.csv")
    in_cents = customers(800, seed=2).with_columns((pl.col("bill") * 100).round())
    in_cents.write_csv(folder / "june-in-cents.csv")
    houses(400).write_csv(folder / "houses.csv")
