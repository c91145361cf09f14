"""Reads LIBSVM's data files as its programs do."""

from pathlib import Path
from typing import NamedTuple

import numpy as np
from scipy import sparse

from maxmargin.data.libsvm_text import parse_rows
from maxmargin.data.matrices import Floats, Matrix
from maxmargin.errors import InvalidInputError

MAX_INDEX = 1 << 26


class Rows(NamedTuple):
    x: Matrix  # sparse, with a column for each index from 0
    labels: Floats


def read_rows(path: str) -> Rows:
    text = Path(path).read_text("utf-8-sig", errors="replace")
    x, labels, lines, several = parse_rows(text, MAX_INDEX, lambda line: f"Line {line} of {path}")
    if not len(lines):
        raise InvalidInputError(f"{path} has no rows.")
    if wrong := [*several, *np.flatnonzero(np.isnan(labels))]:
        raise InvalidInputError(f"Line {lines[min(wrong)]} of {path} must start with one label.")
    return Rows(x, labels)


def widened(x: Matrix, width: int) -> Matrix:
    return sparse.csr_array((x.data, x.indices, x.indptr), (x.shape[0], max(width, x.shape[1])))
