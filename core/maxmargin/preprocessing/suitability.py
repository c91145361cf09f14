"""The scaling that suits a kernel, and data or scaling that it cannot take."""

from collections.abc import Collection

import numpy as np

from maxmargin.data.matrices import Indices, Matrix
from maxmargin.data.tables import Data, Table
from maxmargin.errors import InvalidInputError, Notice, quoted
from maxmargin.kernels.families import Kernel
from maxmargin.kernels.families.precomputed import check_matrix
from maxmargin.preprocessing.numbers import must_stay_sparse
from maxmargin.preprocessing.scaling import Scale, uneven_ranges

SHIFTING = ("standard", "minmax", "robust", "quantile")
BY_ORDER = ("robust", "quantile")


def default_scale(data: Data, kernels: Collection[Kernel]) -> str:
    """Chooses one scaling for all the kernels of a search. maxabs keeps the columns' zeros."""
    if not isinstance(data, Table):
        return "none"
    wanted = {kernel.default_scale or "standard" for kernel in kernels}
    return wanted.pop() if len(wanted) == 1 else "maxabs"


def check_suitable(kernel: Kernel, data: Data, rows: Indices, scale: Scale) -> None:
    """`rows` are the numbers of the data's rows in their data set."""
    if scale in BY_ORDER and must_stay_sparse(data):
        raise _refusal(
            f"The scale {quoted(scale)} would make this large sparse data dense. "
            'Use "maxabs" or "unit".'
        )
    if kernel.is_precomputed:
        _, x = _numbers(data)
        if scale != "none" or x.shape[1] < data.shape[1]:
            raise _refusal("The precomputed kernel takes only numbers, and no scale.")
        check_matrix(x, rows)
    elif not kernel.takes_negatives:
        if scale in SHIFTING:
            raise _refusal(
                f"The {kernel.name} kernel takes no negative values, and the scale {quoted(scale)} "
                'makes some. Use "none" or "maxabs".'
            )
        names, x = _numbers(data)
        kernel.check_rows(x, rows, names.__getitem__ if names else int)


def unscaled_notices(data: Data, kernel: Kernel) -> list[Notice]:
    """Warns about data that is left unscaled by default."""
    if kernel.is_precomputed or not (x := _numbers(data)[1]).shape[1]:
        return []
    return uneven_ranges(x, "maxabs" if kernel.default_scale else "standard")


def _numbers(data: Data) -> tuple[list[str], Matrix]:
    """Returns a table's numeric columns and their names, or a matrix as it is."""
    if not isinstance(data, Table):
        return [], data
    numeric = {name: cells for name, cells in data.columns.items() if isinstance(cells, np.ndarray)}
    return list(numeric), np.array(list(numeric.values())).reshape(-1, data.shape[0]).T


def _refusal(detail: str) -> InvalidInputError:
    return InvalidInputError(detail, code="invalid_parameter")
