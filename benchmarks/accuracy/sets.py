"""The tables of the accuracy benchmark, each with its target in the column `y`."""

import lzma
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import polars as pl
from sklearn import datasets

from benchmarks.data import Folders, find, load

ADULT_OPTIONS: dict[str, Any] = {"has_header": False, "new_columns": [*"abcdefghijklmn", "y"]}


class DataSet(NamedTuple):
    read: Callable[[Folders], pl.DataFrame]
    is_regression: bool = False


def csv_reader(
    name: str, target: str, *left_out: str, **options: Any
) -> Callable[[Folders], pl.DataFrame]:
    def read(folders: Folders) -> pl.DataFrame:
        path = find(folders, name)
        content = lzma.decompress(path.read_bytes()) if path.suffix == ".xz" else path.read_bytes()
        if name == "adult.data":  # it has a space after each comma
            content = content.replace(b", ", b",")
        table = pl.read_csv(content, infer_schema_length=None, **options)
        return table.drop(left_out).rename({target: "y"}).drop_nulls("y")

    return read


_csv = partial(csv_reader, null_values=["NA", "?", " ", ""])


def _table(x: Any, y: Any) -> pl.DataFrame:
    return pl.DataFrame(x, orient="row").with_columns(y=y)


def _matrix(name: str, folders: Folders) -> pl.DataFrame:
    data = load(folders, name)
    return _table(data.x, data.y)


def _bundled(loader: Any, _: Folders) -> pl.DataFrame:
    return _table(*loader(return_X_y=True))


SETS = {
    "titanic": DataSet(_csv("titanic.csv", "Survived", "PassengerId", "Name", "Ticket", "Cabin")),
    "winequality-red": DataSet(_csv("winequality-red.csv", "quality", separator=";"), True),
    "telco-churn": DataSet(_csv("telco-churn.csv", "Churn", "customerID")),
    "housing": DataSet(_csv("housing.csv", "median_house_value"), True),
    "adult": DataSet(_csv("adult.data", "y", **ADULT_OPTIONS)),
    "bank-full": DataSet(_csv("bank-full.csv", "y", "duration", separator=";")),
    "breast-cancer": DataSet(partial(_bundled, datasets.load_breast_cancer)),
    "diabetes": DataSet(partial(_bundled, datasets.load_diabetes), True),
    "svmguide3": DataSet(partial(_matrix, "svmguide3")),
    "abalone": DataSet(partial(_matrix, "abalone"), True),
    "letter": DataSet(partial(_matrix, "letter.scale")),
    "penguins": DataSet(_csv("penguins.csv", "species")),
    "flights": DataSet(_csv("flights.csv", "late")),
}
ONLY_BY_NAME = ("penguins", "flights")
LARGE = ("housing", "adult", "bank-full", "protein", "flights")
# Of the default model's rules, only ε and the calibration were compared with these in view.
ASIDE = (
    "online-shoppers",
    "mammography",
    "magic",
    "eucalyptus",
    "page-blocks",
    "fish-toxicity",
    "cpu-act",
    "house-8l",
)


def indexed(folders: Folders) -> dict[str, DataSet]:
    """Returns the tables that an `index.csv` lists, each with its `name`, `target` and `task`."""
    index = find(folders, "index.csv")
    return {
        name: DataSet(partial(_listed, index.parent, name, target), task == "regression")
        for name, target, task in pl.read_csv(index).select("name", "target", "task").rows()
    }


def _listed(folder: Path, name: str, target: str, _: Folders) -> pl.DataFrame:
    table = csv_reader(f"{name}.csv", target)([folder])
    return table.with_columns(pl.col(pl.Boolean).cast(pl.String))
