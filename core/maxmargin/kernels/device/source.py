"""A kernel source whose sums a device computes."""

import numpy as np

from maxmargin.data.matrices import Floats, Indices
from maxmargin.kernels.device.base import Array
from maxmargin.kernels.device.rows import DeviceRows, precision
from maxmargin.kernels.sources.recomputed import KernelSource
from maxmargin.kernels.tiles import KernelOps
from maxmargin.runtime.pool import ThreadPool


class DeviceSource(KernelSource):
    """`matrix` and `diagonal` stay on the CPU: only the rescue of a crawling fit needs them."""

    def __init__(
        self, kernel_ops: KernelOps, pool: ThreadPool, rows: DeviceRows, *, may_look_up: bool
    ) -> None:
        super().__init__(kernel_ops, pool)
        self.device, self.device_rows = rows.device, rows
        self.in_double = kernel_ops.item_size == 8
        self.dtype = precision(self.in_double)
        has_gram = may_look_up and rows.gram is not None and rows.gram.dtype == self.dtype
        self.gram: Array | None = rows.gram if has_gram else None
        self.check = pool.raise_if_cancelled

    @property
    def gains_from_shrinking(self) -> bool:
        return self.gram is None

    def add(self, moved: Indices, steps: Floats, targets: Indices, gradient: Floats) -> None:
        if not (len(moved) and len(targets)):
            return
        device, rows = self.device, self.device_rows
        with device.working():
            terms, at = (device.upload(np.asarray(some, np.int32)) for some in (moved, targets))
            weights, sums = device.upload(np.asarray(steps, self.dtype)), device.upload(gradient)
            if self.gram is None:
                rows.add(terms, weights, rows, at, sums, self.check)
            else:
                device.add_stored(self.gram, terms, weights, at, sums)
            device.download(sums, gradient)
