"""The tables of the accuracy benchmark, each with its target in the column `y`."""

import io
import lzma
from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import polars as pl
from sklearn import datasets

from benchmarks.data import Folders, find, load


class DataSet(NamedTuple):
    read: Callable[[Folders], pl.DataFrame]
    is_regression: bool = False
    at_full_size: bool = False  # also, besides on 4,000 rows


def _csv(
    name: str, target: str, *left_out: str, **options: Any
) -> Callable[[Folders], pl.DataFrame]:
    def read(folders: Folders) -> pl.DataFrame:
        path = find(folders, name)
        content = lzma.decompress(path.read_bytes()) if path.suffix == ".xz" else path.read_bytes()
        table = pl.read_csv(
            io.BytesIO(content.replace(b", ", b",")),
            null_values=["NA", "?", " ", ""],
            infer_schema_length=None,
            **options,
        )
        return table.drop(left_out).rename({target: "y"}).drop_nulls("y")

    return read


def _table(x: Any, y: Any) -> pl.DataFrame:
    return pl.DataFrame(x, orient="row").with_columns(y=y)


def _matrix(name: str, folders: Folders) -> pl.DataFrame:
    data = load(folders, name)
    return _table(data.x, data.y)


def _bundled(loader: Any, _: Folders) -> pl.DataFrame:
    return _table(*loader(return_X_y=True))


def _few_of_many(_: Folders) -> pl.DataFrame:
    """Five of 2,000 columns matter."""
    rng = np.random.default_rng(0)
    x = rng.normal(size=(400, 2000))
    return _table(x.round(4), (x[:, :5].sum(axis=1) + rng.normal(size=400) / 2 > 0).astype(int))


def _xor(_: Folders) -> pl.DataFrame:
    x = np.random.default_rng(0).normal(size=(2500, 50))
    return _table(x.round(4), (x[:, 0] * x[:, 1] > 0).astype(int))


def _friedman(_: Folders) -> pl.DataFrame:
    return _table(*datasets.make_friedman1(2500, 100, noise=1, random_state=0))


SETS = {
    "penguins": DataSet(_csv("penguins.csv", "species")),
    "titanic": DataSet(_csv("titanic.csv", "Survived", "PassengerId", "Name", "Ticket", "Cabin")),
    "winequality-red": DataSet(_csv("winequality-red.csv", "quality", separator=";"), True),
    "telco-churn": DataSet(_csv("telco-churn.csv", "Churn", "customerID"), at_full_size=True),
    "housing": DataSet(_csv("housing.csv", "median_house_value"), True, True),
    "adult": DataSet(
        _csv("adult.data", "y", has_header=False, new_columns=[*"abcdefghijklmn", "y"]),
        at_full_size=True,
    ),
    "bank-full": DataSet(_csv("bank-full.csv", "y", "duration", separator=";"), at_full_size=True),
    "flights": DataSet(_csv("flights.csv", "late"), at_full_size=True),
    "breast-cancer": DataSet(partial(_bundled, datasets.load_breast_cancer)),
    "diabetes": DataSet(partial(_bundled, datasets.load_diabetes), True),
    "svmguide3": DataSet(partial(_matrix, "svmguide3")),
    "abalone": DataSet(partial(_matrix, "abalone"), True),
    "letter": DataSet(partial(_matrix, "letter.scale")),
    "usps": DataSet(partial(_matrix, "usps")),
    "bbbp": DataSet(partial(_matrix, "bbbp.morgan")),
    "five-of-2000": DataSet(_few_of_many),
    "xor-of-50": DataSet(_xor),
    "friedman-of-100": DataSet(_friedman, True),
}
