"""Lets the fits of one sweep share kernel values, which then also score them.

The values of C always can. The folds can too, if preprocessing left their rows as they were.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from maxmargin.data.matrices import Indices, as_matrix
from maxmargin.kernels.cache import CacheView, KernelCache
from maxmargin.kernels.space import has_long_dense_rows
from maxmargin.selection.folds import Fold
from maxmargin.validation.examples import Examples


@dataclass(frozen=True)
class SharedFold:
    fold: Fold
    cache: CacheView | None = None
    scored: Indices | None = None  # in the store: the fold's `training` rows, then `validation`


@dataclass
class Sharing:
    examples: Examples  # all that the folds are taken from
    across_folds: bool

    def of(self, fold: Fold) -> SharedFold:
        x, held_out, labels = fold.encoded.x, fold.validation.x, fold.examples.labels
        if fold.classes is None or labels is None or not has_long_dense_rows(x):
            return SharedFold(fold)
        if self.across_folds and fold.is_as_given and self.examples.times is None:
            store, others = self._whole, fold.left_out
            rows = np.delete(np.arange(len(self.examples.rows)), others)
        else:
            rows, others = np.split(np.arange(len(x) + len(held_out)), [len(x)])
            codes = _codes(labels)  # the held-out rows are a group of their own
            codes = np.append(codes, np.full(len(others), codes.max() + 1))
            store = KernelCache(lambda: np.vstack([x, held_out]), codes)
        return SharedFold(
            fold, CacheView(store, rows), np.append(rows[fold.training.places], others)
        )

    @cached_property
    def _whole(self) -> KernelCache:
        data = self.examples.data
        return KernelCache(lambda: as_matrix(data), _codes(self.examples.labels))


def _codes(labels: Any) -> Indices:
    codes: Indices = np.unique(labels, return_inverse=True)[1]
    return codes
