"""Recognises the rows that a model was trained on, by a 32-bit fingerprint of their features.

Models store the fingerprints, so the way to compute them is part of the model format.
"""

import zlib
from collections.abc import Iterable

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from maxmargin.data.matrices import Matrix, is_sparse, row_blocks
from maxmargin.data.tables import Categorical, Column, Data, Dates, Table, match_key
from maxmargin.preprocessing.columns.text import Texts
from maxmargin.validation.copies import first_copies

STANDARD_ERRORS = 3  # by which the matches must exceed those of chance
DAY_S = 86_400
MISSING = 0x7FC00000  # the bits of float32's usual NaN

Fingerprints = NDArray[np.integer]
Bits = NDArray[np.uint64]


def training_fingerprints(data: Data) -> Fingerprints:
    """Returns them sorted. A copy counts once, so any that repeat do so by chance."""
    found = fingerprints(data)
    ordered = np.sort(found)
    if (ordered[1:] != ordered[:-1]).all():
        return ordered
    return np.sort(found[first_copies(data) == np.arange(len(found))])


def seen_rows(trained: Fingerprints, data: Data) -> NDArray[np.bool_]:
    """Marks the rows that training had, unless new rows would match as often.

    By Good and Turing, a new row equals a known one as often as a known row has an equal.
    """
    given = fingerprints(data)
    matches, counts = np.isin(given, trained), np.unique(trained, return_counts=True)[1]
    chance = min(1, counts[counts > 1].sum() / max(1, len(trained)) + len(trained) / 2**32)
    variance = chance * (1 - chance) * len(given) * (1 + 2 * len(given) / max(1, len(trained)))
    is_telling = matches.sum() > chance * len(given) + STANDARD_ERRORS * np.sqrt(variance)
    return matches & (is_telling or np.array_equal(np.sort(given), trained))


def fingerprints(data: Data) -> Fingerprints:
    """A row has the same one in a table, a dense matrix and a sparse one, in either precision."""
    if isinstance(data, Table):
        sums, factors = np.zeros(data.shape[0], np.uint64), _factors(np.arange(data.shape[1]))
        for cells, factor in zip(data.columns.values(), factors, strict=True):
            sums += _column_bits(cells) * factor
    elif is_sparse(data):
        rows = sparse.csr_array(data)
        totals = np.cumsum(_bits(rows.data) * _factors(rows.indices))
        sums = np.diff(np.append(np.uint64(0), totals)[rows.indptr])
    else:
        factors = _factors(np.arange(data.shape[1]))
        sums = np.concatenate([_bits(data[rows]) @ factors for rows in row_blocks(data)])
    return (_mixed(sums) >> np.uint64(32)).astype(np.uint32).view(np.int32)


def _column_bits(cells: Column) -> Bits:
    if isinstance(cells, Texts):
        return _text_bits(cells.cells)
    if isinstance(cells, Categorical):
        return _text_bits([*cells.categories, None])[cells.codes]
    if isinstance(cells, Dates):
        return np.nan_to_num(cells.days * DAY_S, nan=MISSING).round().astype(int).view(np.uint64)
    return _bits(cells)


def _text_bits(texts: Iterable[str | None]) -> Bits:
    keys = (match_key(text or "").encode(errors="replace") for text in texts)
    return np.fromiter(map(zlib.crc32, keys), np.uint64)


def _bits(numbers: Matrix) -> Bits:
    with np.errstate(over="ignore"):
        single = numbers.astype(np.float32) + np.float32(0)  # the sum turns −0 into 0
    return np.where(np.isnan(single), MISSING, single.view(np.uint32)).astype(np.uint64)


def _factors(columns: NDArray[np.integer]) -> Bits:
    return _mixed(columns.astype(np.uint64) + np.uint64(1)) | np.uint64(1)


def _mixed(bits: Bits) -> Bits:
    """Each bit of the result depends on all those given, by the constants of SplitMix64."""
    for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB)):
        bits = (bits ^ (bits >> np.uint64(shift))) * np.uint64(factor)
    return bits ^ (bits >> np.uint64(31))
