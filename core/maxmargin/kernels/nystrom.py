"""Explicit features whose dot products approximate a kernel, and equal it on the landmarks.

With K the landmarks' kernel matrix and TᵀKT = I, a row's features are Tᵀk(landmarks, x). So linear
weights w on them are the coefficients Tw of an expansion over the landmarks.
"""

import time
from dataclasses import dataclass
from functools import cached_property
from typing import Annotated, Self

import numpy as np

from maxmargin.data.checks import require_count
from maxmargin.data.matrices import Floats, Matrix
from maxmargin.kernels.families import STORED_KERNEL, Kernel
from maxmargin.kernels.landmarks import KernelValues, pick_landmarks
from maxmargin.kernels.space import MAX_FLOAT32_VALUE, KernelSpace
from maxmargin.kernels.whitening import (
    affordable_eigenproblem,
    whiten_by_cholesky,
    whiten_positive_part,
)
from maxmargin.monitor import Monitor
from maxmargin.runtime.blas import serial_blas
from maxmargin.runtime.chunks import chunks
from maxmargin.runtime.threads import map_chunks
from maxmargin.states.arrays import Array, MatrixOf
from maxmargin.states.shapes import Since, Stored

MAX_COMPONENTS = 10_000  # T is then 800 MB
PANEL = 256  # columns of T at a time, so that its lower triangle can be skipped
TILE_ROWS = 512  # in one product with a panel
NEGLIGIBLE_SECONDS = 0.05


@dataclass(frozen=True)
class NystromMap(Stored):
    kernel: Annotated[Kernel, STORED_KERNEL]
    landmarks: Annotated[Matrix, MatrixOf("landmarks", "features")]
    whitener: Annotated[Floats, Array("float", "landmarks", "components")]  # T, largest first
    cut_short: Annotated[bool, Since(3)] = False  # by the time limit

    @classmethod
    def sample(
        cls, x: Matrix, kernel: Kernel, count: int, seed: int, threads: int, monitor: Monitor
    ) -> Self:
        """Returns a map on `count` random landmarks, less those that the others account for."""
        require_count("n_components", count, at_most=MAX_COMPONENTS)
        with serial_blas():
            chosen = pick_landmarks(x, kernel, count, seed, threads, monitor)
        landmarks = x[chosen]
        values, gram = KernelValues(kernel, landmarks), np.empty((len(chosen), len(chosen)))

        def fill(block: slice) -> None:
            monitor.raise_if_cancelled()
            gram[block] = values(landmarks[block])

        with serial_blas():
            map_chunks(fill, chunks(len(gram), TILE_ROWS), threads)
            if kernel.positive_definite:
                kept, whitener, cut_short = whiten_by_cholesky(gram, threads, monitor)
            else:
                kept = np.arange(size := affordable_eigenproblem(gram, monitor))
                cut_short, centre = size < len(gram), kernel.conditionally_positive_definite
                whitener = whiten_positive_part(gram[:size, :size], centre=centre)
        if not whitener.size:  # the kernel has no positive direction, so the model is a constant
            return cls(kernel, landmarks[:1], np.zeros((1, 1)))
        return cls(kernel, landmarks[kept], whitener, cut_short)

    @property
    def n_components(self) -> int:
        return int(self.whitener.shape[1])

    def features(self, x: Matrix, threads: int, monitor: Monitor) -> Matrix:
        """Returns the rows' features: in float32, unless the kernel's values are too large for
        it."""
        kernel_values, panels = self._kernel_values, self._panels
        fits = self.space.largest_value < MAX_FLOAT32_VALUE
        features = np.empty((x.shape[0], self.n_components), np.float32 if fits else np.float64)

        def fill(block: slice) -> None:
            monitor.raise_if_cancelled()
            values = kernel_values(x[block])
            for columns, depth in panels:
                with np.errstate(over="ignore"):  # the solvers refuse a row that overflows
                    features[block, columns] = values[:, :depth] @ self.whitener[:depth, columns]

        map_chunks(fill, chunks(x.shape[0], TILE_ROWS), threads)
        return features

    def fold(self, weights: Floats) -> Floats:
        """Returns the coefficients over the landmarks for each row of weights on the features."""
        with serial_blas():
            return weights @ self.whitener.T

    def within(self, seconds: float, x: Matrix, threads: int, monitor: Monitor) -> Self:
        """Cuts the map to its leading components if the features of `x` would take too long."""
        trial = x[:TILE_ROWS]
        self.features(trial[:1], 1, monitor)  # so that setting up is not timed
        started = time.monotonic()
        self.features(trial, 1, monitor)
        needed = (time.monotonic() - started) * x.shape[0] / trial.shape[0] / threads
        if needed <= (seconds := max(seconds, NEGLIGIBLE_SECONDS)):
            return self
        share = seconds / needed
        whitener = self.whitener[:, : max(1, int(self.n_components * share))]
        depth = _depth(whitener)
        return type(self)(
            self.kernel, self.landmarks[:depth], whitener[:depth].copy(), cut_short=True
        )

    @property
    def space(self) -> KernelSpace:
        """Returns the landmarks' kernel space."""
        return self._kernel_values.space

    @cached_property
    def _kernel_values(self) -> KernelValues:
        return KernelValues(self.kernel, self.landmarks)

    @cached_property
    def _panels(self) -> list[tuple[slice, int]]:
        panels = chunks(self.n_components, PANEL)
        return [(columns, _depth(self.whitener[:, columns])) for columns in panels]


def _depth(columns: Floats) -> int:
    """Returns how many leading rows hold all the non-zeros."""
    return int(np.flatnonzero(columns.any(axis=1)).max(initial=0)) + 1
