"""Evaluates fitted machines on a device."""

import numpy as np

from maxmargin.data.matrices import Floats, Matrix
from maxmargin.kernels.device.base import Device
from maxmargin.kernels.device.rows import BLOCK_CELLS, DeviceRows, precision
from maxmargin.kernels.expansion import KernelExpansion
from maxmargin.kernels.families import Kernel
from maxmargin.runtime.chunks import chunks


class DeviceExpansion(KernelExpansion):
    """The vectors stay on the device for as long as this lasts."""

    keeps_dense = True

    def __init__(
        self, kernel: Kernel, vectors: Matrix, coefficients: Matrix, device: Device
    ) -> None:
        super().__init__(kernel, vectors, coefficients)
        space, by_vector = self._space, coefficients.T.toarray(order="C")
        with device.working():
            self._rows = DeviceRows(device, kernel, vectors, space.centre, space.rows.norms)
            self._weights = device.upload(by_vector[:, 0] if by_vector.shape[1] == 1 else by_vector)

    def __call__(self, x: Matrix, threads: int) -> Floats:
        sums = np.empty((x.shape[0], self._coefficients.shape[0]))
        for part in chunks(len(sums), BLOCK_CELLS // max(x.shape[1], sums.shape[1])):
            self._evaluate_on_device(x[part], sums[part], threads)
        return sums

    def _evaluate_on_device(self, x: Matrix, out: Floats, threads: int) -> None:
        space, rows, device = self._space, self._rows, self._rows.device
        space.check_range(queries := space.embed(x))
        if space.needs_exact_distances(queries):
            out[:] = super().__call__(x, threads)
            return
        with device.working():
            others = DeviceRows(device, rows.kernel, x, space.centre, queries.norms)
            terms, targets = (
                device.xp.arange(some.count, dtype=np.int32) for some in (rows, others)
            )
            weights = self._weights.astype(precision(self._needs_double(queries)), copy=False)
            sums = device.xp.zeros((len(out), *weights.shape[1:]))
            rows.add(terms, weights, others, targets, sums, check=lambda: None)
            device.download(sums, out.reshape(sums.shape))
