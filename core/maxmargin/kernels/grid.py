"""Finds values that lie on one even grid, as pixels do, also once divided by 255.

Their dot products are then those of bytes (see `mm_levels` in `simd/tiles.h`). A float is off its
level by its own rounding, so levels stand in for float32 kernel values only, never in an audit.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from maxmargin.data.matrices import Floats, Matrix, is_sparse
from maxmargin.kernels.tiles import level_gain
from maxmargin.linalg.centred import sample_rows

TOP_LEVEL = 255
MIN_FEATURES = 128  # shorter rows go through the fused sums
MAX_FEATURES = 2**31 // TOP_LEVEL**2  # so that a product fits in 32 bits
SAMPLE_CELLS = 1 << 16
SLACK = 2.5e-7  # of the grid's width: a few roundings in float32


class Grid(NamedTuple):
    origin: float
    step: float
    slack: float

    def nearest(self, values: Floats) -> NDArray[np.uint8]:
        levels = np.rint((values - self.origin) / self.step)
        return np.clip(levels, 0, TOP_LEVEL).astype(np.uint8)

    def snapped(self, values: Floats) -> Floats:
        return self.origin + self.step * self.nearest(values).astype(np.float64)

    def holds(self, values: Floats) -> bool:
        return bool((np.abs(self.snapped(values) - values) <= self.slack).all())


def find_grid(x: Matrix) -> Grid | None:
    """The grid of a sample of the values, if they have one and this CPU gains from it."""
    if level_gain() == 1 or not MIN_FEATURES <= x.shape[1] <= MAX_FEATURES:
        return None
    cells = x.data if is_sparse(x) else sample_rows(x).ravel()
    if not len(cells):
        return None
    picked = cells[:: len(cells) // SAMPLE_CELLS | 1]
    values = np.append(picked, [cells.min(), cells.max()] + [0.0] * is_sparse(x))
    values = np.unique(values).astype(np.float64)
    if not 2 <= len(values) <= TOP_LEVEL + 1:
        return None
    with np.errstate(over="ignore", invalid="ignore"):
        width = values[-1] - values[0]
        n_steps = np.rint(width / np.diff(values).min())
    if not (n_steps <= TOP_LEVEL and 1e-12 < width < 1e12):
        return None
    step, slack = float(width / n_steps), float(SLACK * width)
    grids = [Grid(float(values[0]), step, slack)]
    if values[0] > 0:  # the sample may lack the lowest levels
        grids.insert(0, Grid(0.0, float(values[-1] / np.rint(values[-1] / step)), slack))
    return next((grid for grid in grids if grid.holds(values)), None)
