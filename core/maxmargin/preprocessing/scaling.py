"""Each way of scaling is a shift and a divisor for every column: (x − shift) / divisor."""

from collections.abc import Callable, Mapping
from typing import TypeAlias

import numpy as np
from scipy import sparse

from maxmargin.data.matrices import (
    Floats,
    Matrix,
    column_moments,
    column_ranges,
    is_sparse,
    to_dense,
)
from maxmargin.errors import InvalidInputError, Notice, advised
from maxmargin.preprocessing.quantiles import column_quantiles

Scale: TypeAlias = str | Mapping[str, float]  # a name below, or {"divide": 255}

UNEVEN_RANGES = 100
ROUNDING = {8: 1e-13, 4: 5e-7}  # by a float's bytes; spreadsheets write only 15 digits


def _ranges(x: Matrix) -> tuple[Floats, Floats]:
    """Returns each column's ends, as equal if only rounding parts them (0.3 and 0.1 + 0.2)."""
    low, high = column_ranges(x)
    size = np.maximum(np.abs(low), np.abs(high))
    are_exact = (low % 1 == 0) & (high % 1 == 0) & (size <= 2**53)
    is_constant = high / 2 - low / 2 <= size / 2 * ROUNDING.get(x.dtype.itemsize, 0)
    return low, np.where(is_constant & ~are_exact, low, high)


def _standard(x: Matrix, weights: Floats) -> tuple[Floats, Floats]:
    mean, variance = column_moments(x, weights)
    low, high = _ranges(x)
    return np.where(low < high, mean, low), np.where(low < high, np.sqrt(variance), 0)


def _minmax(x: Matrix, weights: Floats) -> tuple[Floats, Floats]:
    low, high = _ranges(x)
    return low / 2 + high / 2, high / 2 - low / 2


def _maxabs(x: Matrix, weights: Floats) -> tuple[Floats, Floats]:
    low, high = column_ranges(x)
    return np.zeros(len(low)), np.maximum(-low, high)


def _robust(x: Matrix, weights: Floats) -> tuple[Floats, Floats]:
    """Returns the median and the interquartile range, or the standard deviation if that is 0."""
    low, median, high = column_quantiles(x, weights, np.array([0.25, 0.5, 0.75]))
    deviation = _standard(x, weights)[1]
    return median, np.where((high > low) & (deviation > 0), high - low, deviation)


def _none(x: Matrix, weights: Floats) -> tuple[Floats, Floats]:
    return np.zeros(x.shape[1]), np.ones(x.shape[1])


SCALERS: dict[str, Callable[[Matrix, Floats], tuple[Floats, Floats]]] = {
    "standard": _standard,
    "minmax": _minmax,
    "maxabs": _maxabs,
    "robust": _robust,
    "quantile": _standard,  # of the ranks, which `NumberEncoder` takes first
    "unit": _none,  # `Preprocessor` then divides each row by its length
    "none": _none,
}


def fit_scale(scale: Scale, x: Matrix, weights: Floats) -> tuple[Floats, Floats]:
    if not isinstance(scale, str):
        return np.zeros(x.shape[1]), np.full(x.shape[1], float(scale["divide"]))
    with np.errstate(over="ignore", invalid="ignore"):
        shift, divisor = SCALERS[scale](x, weights)
    if not np.isfinite(divisor).all():
        raise InvalidInputError(
            f"The values are so large that {scale} scaling overflows. Try minmax.", code="overflow"
        )
    return shift, np.where(divisor > 0, divisor, 1.0)


def unit_rows(x: Matrix) -> Matrix:
    """Divides each row by its length. A row of zeros stays."""
    with np.errstate(over="ignore", invalid="ignore"):
        x = _rows_over(x, abs(x).max(axis=1))  # so that no square overflows or vanishes
        return _rows_over(x, (x * x).sum(axis=1) ** 0.5)


def _rows_over(x: Matrix, sizes: Matrix) -> Matrix:
    sizes = to_dense(sizes).ravel()
    sizes = np.where(sizes > 0, sizes, 1)
    if not is_sparse(x):
        return x / sizes[:, None]
    values = x.data / sizes.repeat(np.diff(x.indptr))
    return sparse.csr_array((values, x.indices, x.indptr), x.shape)


def uneven_ranges(x: Matrix, remedy: str = "standard") -> list[Notice]:
    low, high = _ranges(x)
    ranges = np.sort((high / 2 - low / 2)[high > low])
    # Against the lower quartile, since a few nearly constant columns do no harm.
    if not len(ranges) or ranges[-1] / UNEVEN_RANGES <= (small := ranges[(len(ranges) - 1) // 4]):
        return []
    cause = (
        f"The columns' ranges differ widely (from {2 * float(small):.3g} to "
        f"{2 * float(ranges[-1]):.3g}), so the widest will dominate."
    )
    advice = f'Try "scale": "{remedy}", or leave out the estimator\'s fields for the default model.'
    return [advised("unscaled_features", cause, advice, suggested=[remedy])]
