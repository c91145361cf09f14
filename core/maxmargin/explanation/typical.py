"""A few rows that stand for all the training rows."""

import numpy as np

from maxmargin.data.matrices import Matrix, is_sparse, to_dense
from maxmargin.data.tables import Data
from maxmargin.errors import InvalidInputError
from maxmargin.model import Model
from maxmargin.preprocessing.preprocessor import Preprocessor
from maxmargin.runtime.blas import serial_blas
from maxmargin.runtime.chunks import chunk_length

N_TYPICAL = 32  # the first so many suffice to explain a row against
MAX_TYPICAL, MAX_TYPICAL_CELLS = 256, 100_000
MAX_CANDIDATES = 500


def typical_rows(preprocessor: Preprocessor, data: Data) -> Matrix:
    """Returns rows from `encode_columns`. Kernel herding chooses each to bring the set nearest to
    the whole, so that any first few match it better than a random sample would."""
    n_rows = data.shape[0]
    size = np.clip(chunk_length(cells=_cells(preprocessor, data)), N_TYPICAL, MAX_CANDIDATES)
    sample = np.sort(np.random.default_rng(0).choice(n_rows, min(n_rows, size), replace=False))
    x = preprocessor.encode_columns(data[sample], [])
    if len(sample) <= N_TYPICAL:
        return x
    scaled = (x if is_sparse(x) else x - x.mean(axis=0)).astype(np.float64)
    scaled = scaled / (abs(scaled).max() or 1)
    with serial_blas():
        products = to_dense(scaled @ scaled.T)
    squares = products.diagonal()[:, None] + products.diagonal() - 2 * products
    likeness = np.exp(-squares / (squares.mean() or 1))
    to_all, to_chosen, chosen = likeness.mean(axis=0), np.zeros(len(sample)), list[int]()
    most = np.clip(MAX_TYPICAL_CELLS * len(sample) // max(1, x.size), N_TYPICAL, MAX_TYPICAL)
    for count in range(1, min(most, len(sample)) + 1):
        chosen.append(int((count * to_all - to_chosen).argmax()))
        to_chosen += likeness[chosen[-1]]
        to_chosen[chosen[-1]] = np.inf
    return x[np.array(chosen)]


def _cells(preprocessor: Preprocessor, data: Data) -> float:
    return max(preprocessor.row_cells, getattr(data, "size", 0) / data.shape[0])


def typical_of(model: Model) -> Matrix:
    """Returns the model's typical rows, or says why it has none."""
    if model.estimator.kernel_family.is_precomputed:
        raise InvalidInputError(
            "A model of precomputed kernel values has no columns. Ask explain, with by left out, "
            "which training rows weighed most.",
            code="not_explainable",
        )
    if model.typical is None:
        lacks = model.needs_rows if model.rows_left_out else model.needs_retraining
        raise lacks("typical rows, which columns are explained against")
    return model.typical


def all_typical_of(model: Model) -> Matrix:
    """An export may keep only their mean, which serves a linear decision value alone."""
    if model.rows_left_out:
        raise model.needs_rows("typical rows, which columns are explained against")
    return typical_of(model)
