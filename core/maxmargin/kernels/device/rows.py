"""A data set on a device, and the sums of its kernel values."""

import threading
from collections.abc import Callable

import numpy as np
from numpy.typing import DTypeLike

from maxmargin.data.matrices import Floats, Matrix, to_dense
from maxmargin.kernels.device.base import MAX_SHORT_ROW, Array, Device, Panel
from maxmargin.kernels.families import Kernel
from maxmargin.runtime.chunks import chunks

BLOCK_SIDE = 4096
BLOCK_CELLS = BLOCK_SIDE**2  # in a temporary array, which bounds a thread's memory
MAX_SHORT_VALUES = 1 << 31  # between two looks at the stop flag
GRAM_SHARE = 0.5  # of the free memory

# Raises to stop the work.
Check = Callable[[], None]

_ALLOCATING = threading.Lock()  # fits side by side must not count on the same free memory


def precision(in_double: bool) -> DTypeLike:
    return np.float64 if in_double else np.float32


class DeviceRows:
    """`norms` are those of the rows less the centre. Use it within `device.working()`."""

    def __init__(
        self, device: Device, kernel: Kernel, x: Matrix, centre: Floats, norms: Floats
    ) -> None:
        self.device, self.kernel = device, kernel
        self.count, n_features = x.shape
        self.are_short = n_features <= MAX_SHORT_ROW
        # Each width of short rows has its own compiled code, so few widths are used.
        width = n_features + -n_features % 8 if self.are_short else n_features
        values, shift = device.xp.zeros((self.count, width)), device.upload(centre)
        for part in chunks(self.count, BLOCK_CELLS // width):
            block = device.upload(to_dense(x[part]))
            device.xp.subtract(block, shift, out=values[part, :n_features])
        self._panels = {True: Panel(values, device.upload(norms))}
        self._block_side = max(1, min(BLOCK_SIDE, BLOCK_CELLS // width))
        self._lock = threading.Lock()
        self.gram: Array | None = None

    def panel(self, in_double: bool) -> Panel:
        with self._lock:
            if in_double not in self._panels:
                with self.device.working():
                    narrow = (array.astype(np.float32) for array in self._panels[True])
                    self._panels[False] = Panel._make(narrow)
            return self._panels[in_double]

    def values(self, first: Panel, second: Panel) -> Array:
        products = first.values @ second.values.T
        self.device.finish(self.kernel, products, first.norms, second.norms)
        return products

    def store_gram(self, in_double: bool, may_go_on: Callable[[], bool]) -> None:
        """Keep all kernel values of long rows, for all problems on them, if there is room."""
        panel, xp = self.panel(in_double), self.device.xp
        with _ALLOCATING:
            n_bytes = self.count**2 * panel.values.itemsize
            if self.are_short or n_bytes > GRAM_SHARE * self.device.free_bytes():
                return
            gram = xp.empty((self.count, self.count), panel.values.dtype)
        parts = chunks(self.count, self._block_side)
        blocks = [Panel(panel.values[part], panel.norms[part]) for part in parts]
        for i, rows in enumerate(parts):
            for j, columns in enumerate(parts[i:], i):
                if not may_go_on():
                    return
                with self.device.working():
                    values = self.values(blocks[i], blocks[j])
                    gram[columns, rows] = values.T
                    gram[rows, columns] = values
        self.gram = gram

    def add(
        self,
        terms: Array,
        weights: Array,
        others: "DeviceRows",
        targets: Array,
        sums: Array,
        check: Check,
    ) -> None:
        """sums[t] += Σⱼ weights[j] · k(row terms[j], the others' row targets[t]), in the weights'
        precision. `weights` and `sums` may have a column for each of several machines."""
        in_double = weights.dtype == np.float64
        source, target = self.panel(in_double), others.panel(in_double)
        if self.are_short and weights.ndim == 1:
            for part in chunks(len(terms), MAX_SHORT_VALUES // len(targets)):
                with self.device.working():
                    check()
                    self.device.add_short(
                        self.kernel, source, terms[part], weights[part], target, targets, sums
                    )
            return
        for part in chunks(len(terms), self._block_side):
            taken = source.take(terms[part])
            height = BLOCK_CELLS // max(*taken.values.shape, weights.size // len(weights))
            for rows in chunks(len(targets), height):
                with self.device.working():
                    check()
                    sums[rows] += self.values(target.take(targets[rows]), taken) @ weights[part]
