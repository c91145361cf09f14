"""What a data set holds: a table, or a matrix, which is stored as a joblib file."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any, ClassVar, Self, TypeAlias

import joblib
import numpy as np
from numpy.typing import NDArray

from maxmargin.data.matrices import Matrix, matrix_from_state, matrix_to_state
from maxmargin_service.tables.contents import TableContents

FORMAT_VERSION = 2  # format 1 has no such key


@dataclass(frozen=True)
class MatrixContents:
    kind: ClassVar = "matrix"
    suffix: ClassVar = "joblib"

    x: Matrix  # NaN where missing
    y: NDArray[Any] | None  # from format 2 on, also lists of labels, or flags by row and label
    index_base: int | None = None  # of a LIBSVM file
    index_base_given: bool = False

    @property
    def shape(self) -> tuple[int, int]:
        return int(self.x.shape[0]), int(self.x.shape[1])

    def describe(self) -> dict[str, Any]:
        has_labels = self.y is not None
        return {
            "has_labels": has_labels,
            "index_base": self.index_base,
            "n_features": self.shape[1],
        }

    def save(self, path: Path) -> None:
        state = {
            "version": FORMAT_VERSION,
            "x": matrix_to_state(self.x),
            "y": self.y,
            "index_base": self.index_base,
            "index_base_given": self.index_base_given,
        }
        joblib.dump(state, path, protocol=4)

    @classmethod
    def load(cls, path: Path, description: dict[str, Any]) -> Self:
        # Mapped, so that checking a request reads only the labels. "c" keeps the file as it is.
        state = joblib.load(path, mmap_mode="c")
        y = None if state["y"] is None else np.array(state["y"])
        return cls(matrix_from_state(state["x"]), y, state["index_base"], state["index_base_given"])


Contents: TypeAlias = TableContents | MatrixContents
KINDS: dict[str, type[Contents]] = {"table": TableContents, "matrix": MatrixContents}
