"""The public data sets, found by name anywhere under the folders that the user gives."""

import lzma
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from examples.images import read_images

Array = NDArray[Any]
Folders = Sequence[Path]

IMAGE_SETS = ("fashion-mnist", "mnist", "cifar-10")
WIDEST_DENSE = 10_000


class Data(NamedTuple):
    x: Any  # dense, unless it is too wide
    y: Array
    test_x: Any
    test_y: Array


class MissingDataError(Exception):
    pass


def find(folders: Folders, name: str) -> Path:
    for folder in folders:
        for spelling in (name, f"{name}.xz"):
            if path := next(folder.rglob(spelling), None):
                return path
    raise MissingDataError(f"{name} is in none of the folders")


def load(folders: Folders, name: str, n_rows: int | None = None) -> Data:
    """A set with no test file is tested on every fifth training row."""
    if name in IMAGE_SETS:
        training, test = read_images(find(folders, name))
        return Data(
            training.pixels[:n_rows] / np.float32(255),
            training.labels[:n_rows].astype(np.int32),
            test.pixels / np.float32(255),
            test.labels.astype(np.int32),
        )
    paths = [find(folders, name)]
    paths += [path for end in (".t", ".t.xz") if (path := paths[0].with_name(name + end)).exists()]
    x, y, *rest = _read_libsvm(paths[:2])
    if name == "cadata":
        x, y = (x - x.mean(axis=0)) / x.std(axis=0), y / 100_000
    test_x, test_y = rest or (x[::5], y[::5])
    return Data(x[:n_rows], y[:n_rows], test_x, test_y)


def _read_libsvm(paths: list[Path]) -> list[Any]:
    from sklearn.datasets import load_svmlight_files

    parts = load_svmlight_files([lzma.open(p) if p.suffix == ".xz" else p for p in paths])  # noqa: SIM115
    if parts[0].shape[1] <= WIDEST_DENSE:
        parts[::2] = [matrix.toarray() for matrix in parts[::2]]
    return list(parts)


def with_two_classes(data: Data) -> Data:
    """The odd labels against the even ones."""
    return data._replace(y=data.y % 2, test_y=data.test_y % 2)
