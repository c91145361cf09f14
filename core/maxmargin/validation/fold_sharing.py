"""Lets a training's folds use the kernel values of its fit on all rows."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from maxmargin.data.classes import ClassTargets
from maxmargin.data.matrices import Indices, first_non_finite
from maxmargin.data.targets import Targets
from maxmargin.estimators.base import Estimator
from maxmargin.kernels.cache import CacheView, KernelCache
from maxmargin.kernels.space import has_costly_values
from maxmargin.monitor import Monitor
from maxmargin.preprocessing.scaling import Scale
from maxmargin.validation.examples import Examples, encode


def whole_cache(examples: Examples, targets: Targets, scale: Scale) -> CacheView | None:
    """None unless the rows are long, and every fold would encode them alike."""
    data = examples.data
    learns_nothing = isinstance(scale, Mapping) or scale in ("none", "unit")
    if not (learns_nothing and isinstance(data, np.ndarray) and has_costly_values(data)):
        return None
    if not isinstance(targets, ClassTargets) or targets.is_multilabel:
        return None
    # A row of weight 0 must touch nothing, and a fold would fill a gap with its own mean.
    if len(targets.rows) < len(data) or first_non_finite(data):
        return None
    store = KernelCache(lambda: encode(examples, targets, scale, [], Monitor()).x, targets.codes)
    return CacheView(store, np.arange(len(data)))


def sharing(
    whole: CacheView | None, estimator: Estimator[Any], places: Indices
) -> tuple[Estimator[Any], CacheView | None]:
    """For the fold on these places, with the γ of the values that the cache was asked for."""
    if whole is None or (kernel := whole.store.kernel) is None:
        return estimator, None
    return estimator.unfitted_copy(gamma=kernel.gamma), CacheView(whole.store, places)
