"""What a stored model holds of a calibration that scikit-learn fitted."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from maxmargin.model_file.shapes import Array, Items, Shape, Sizes, Where, by_key, check

KNOTS = Where(
    Array("real", 2, None),
    lambda it: it.size and (np.diff(it[0]) > 0).all() and ((it[1] >= 0) & (it[1] <= 1)).all(),
    "ascending scores with their probabilities",
)


@dataclass
class Fold(Shape):
    """It has the model's features and machines, and vectors of its own."""

    solution: Any

    def check(self, value: Any, sizes: Sizes, place: str) -> None:
        check(value, self.solution, {key: sizes[key] for key in ("features", "machines")}, place)


@dataclass
class CalibrationShape(Shape):
    solution: Any  # the description of one

    def check(self, value: Any, sizes: Sizes, place: str) -> None:
        n_curves = 1 if sizes["classes"] == 2 else sizes["classes"]
        methods = {
            "sigmoid": {"curves": Items(Array("real", 2), n_curves)},
            "isotonic": {"curves": Items(KNOTS, n_curves)},
            "temperature": {"curves": Items(Array("real", 1), 1)},
        }
        parts = {"calibrators": [by_key("method", methods)], "later_folds": [Fold(self.solution)]}
        whole = Where(
            parts,
            lambda it: len(it["calibrators"]) == len(it["later_folds"]) + 1,
            "a calibrator for each fold",
        )
        check(value, whole, sizes, place)
