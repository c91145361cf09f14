"""The one rule for when fits on overlapping rows share their kernel values."""

from collections.abc import Callable
from typing import Any, TypeGuard

import numpy as np

from maxmargin.data.classes import ClassTargets, exclusive_classes
from maxmargin.data.matrices import Matrix
from maxmargin.data.targets import Targets
from maxmargin.kernels.cache import CacheView, KernelCache
from maxmargin.kernels.space import has_costly_values


def can_share(targets: Targets, x: Any) -> TypeGuard[ClassTargets]:
    """Values are kept in blocks by class, and only long dense rows make that pay."""
    has_classes = exclusive_classes(targets) is not None
    return has_classes and isinstance(x, np.ndarray) and has_costly_values(x)


def shared_cache(targets: ClassTargets, n_rows: int, get_rows: Callable[[], Matrix]) -> CacheView:
    """The cache holds only `targets.rows`, since a row of weight 0 must affect nothing."""
    places = np.searchsorted(targets.rows, np.arange(n_rows))
    return CacheView(KernelCache(get_rows, targets.codes), places)
