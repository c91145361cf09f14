"""The features that a linear solver sees, and the way from its fits back to a `Solution`."""

import math
import threading
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np
from scipy import sparse

from maxmargin.data.matrices import (
    Floats,
    Indices,
    Matrix,
    column_moments,
    is_sparse,
    stacked,
    to_dense,
)
from maxmargin.errors import Notice
from maxmargin.fitted.decision import DecisionFunctions, KernelFunctions, LinearFunctions
from maxmargin.fitted.diagnosis import large_scale
from maxmargin.fitted.machine import Machine
from maxmargin.fitted.solution import Solution
from maxmargin.formulations.fit import Fit
from maxmargin.kernels.families import Kernel
from maxmargin.kernels.nystrom import NystromMap
from maxmargin.linalg.centred import sample_rows
from maxmargin.monitor import Monitor
from maxmargin.solvers.certificate import Optimality, combine
from maxmargin.solvers.linear.design import Design
from maxmargin.solvers.linear.stream import Checkpoint

DENSE_FROM_DENSITY = 0.5  # from where dense rows are faster, and hardly larger
SPARSE_BELOW_DENSITY, SPARSE_FROM_FEATURES = 0.1, 200
FEATURES_TIME_SHARE = 0.5  # of a time limit


class Part(NamedTuple):
    """The result of one optimisation problem: one machine, or several that were fitted jointly."""

    machines: list[Machine]
    weights: Matrix  # a row for each machine, over the space's features
    optimality: Optimality
    online: Checkpoint | None = None  # from which `partial_fit` can go on


class LinearSpace:
    """The rows of `x` as they are, or their Nyström features."""

    def __init__(
        self,
        x: Matrix,
        nystrom: NystromMap | None,
        threads: int,
        monitor: Monitor,
        *,
        has_bias: bool = True,
    ) -> None:
        self.x, self._has_bias = x, has_bias
        self.nystrom = nystrom
        self.features = x if nystrom is None else nystrom.features(x, threads, monitor)
        if is_sparse(self.features) and x.nnz >= DENSE_FROM_DENSITY * math.prod(x.shape):
            self.features = x.toarray()
        self._offset: Floats | None = None
        self._whole: Design | None = None
        self._lock = threading.Lock()

    @classmethod
    def build(
        cls, fit: Fit[Any], kernel: Kernel, n_components: int | None, seed: int, threads: int
    ) -> Self:
        """Without `n_components` the kernel must be the linear one."""
        x, monitor, notices = fit.x, fit.monitor, fit.notices
        if n_components is None:
            return cls(x, None, threads, monitor)
        nystrom = NystromMap.sample(x, kernel, n_components, seed, threads, monitor)
        if math.isfinite(monitor.deadline):
            seconds = FEATURES_TIME_SHARE * monitor.seconds_left
            nystrom = nystrom.within(seconds, x, threads, monitor)
        if nystrom.cut_short:
            detail = (
                f"The time limit left room for {nystrom.n_components} of the {n_components} "
                "components. Allow more time for a closer approximation."
            )
            notices.append(Notice(code="fewer_components", detail=detail))
        if not nystrom.whitener.any():
            detail = (
                f"The {kernel.name} kernel gives these landmarks no features, so the model gives "
                "every row the same answer. Raise n_components, or change the kernel's constants."
            )
            notices.append(Notice(code="constant_model", detail=detail))
        notices += large_scale(nystrom.space)
        # Another CPU or time limit may give other features, which saved weights would not suit.
        monitor.journal.depend_on(nystrom.whitener)
        return cls(x, nystrom, threads, monitor)

    @cached_property
    def variances(self) -> Floats:
        sample = sample_rows(self.features)
        return column_moments(sample, np.ones(sample.shape[0])).variance

    def make_sparse(self) -> None:
        """Where most cells hold their column's usual value, as one-hot and standardised counts do,
        take that away. Only the intercepts notice, and `solution` restores them."""
        if is_sparse(x := self.features) or self.nystrom or x.shape[1] < SPARSE_FROM_FEATURES:
            return
        sample = sample_rows(x)[::8]
        usual = np.sort(sample, axis=0)[len(sample) // 2]
        if np.mean(sample != usual) < SPARSE_BELOW_DENSITY:
            rows, columns = np.divmod(np.flatnonzero(x != usual), x.shape[1])
            self._offset = usual.astype(np.float64)
            values, starts = (
                x[rows, columns] - self._offset[columns],
                rows.searchsorted(np.arange(len(x) + 1)),
            )
            self.features = sparse.csr_array((values, columns.astype(np.int32), starts), x.shape)

    def design(self, rows: Indices) -> Design:
        """Problems on all the rows, in their order, share one."""
        if not np.array_equal(rows, np.arange(self.x.shape[0])):
            return Design(self.features, rows, None, self._has_bias)
        with self._lock:
            if self._whole is None:
                self._whole = Design(self.features, rows, None, self._has_bias)
            return self._whole

    def part(self, machines: list[Machine], weights: Floats, optimality: Optimality) -> Part:
        """A pair of classes uses few of a text's features, so sparse rows get sparse weights."""
        stored = sparse.csr_array(weights) if is_sparse(self.features) else weights
        return Part(machines, stored, optimality)

    def solution(self, parts: Sequence[Part]) -> Solution:
        machines = [machine for part in parts for machine in part.machines]
        optimality = combine([part.optimality for part in parts])
        weights = _stacked([part.weights for part in parts])
        functions: DecisionFunctions = LinearFunctions(weights)
        if self._offset is not None:
            weights = to_dense(weights)
            functions, shifts = LinearFunctions(weights), (weights @ self._offset).tolist()
            machines = [
                replace(m, intercept=m.intercept - shift)
                for m, shift in zip(machines, shifts, strict=True)
            ]
        if (nystrom := self.nystrom) is not None:
            coefficients = nystrom.fold(weights)
            if nystrom.kernel.is_linear:
                functions = LinearFunctions(coefficients @ nystrom.landmarks)
            else:
                functions = KernelFunctions(nystrom.kernel, nystrom.landmarks, coefficients)
            optimality = _approximate(optimality)
            machines = [replace(m, optimality=_approximate(m.optimality)) for m in machines]
        return Solution.of(functions, machines, self.x, optimality)


def _stacked(weights: list[Matrix]) -> Matrix:
    whole = stacked(weights)
    is_full = is_sparse(whole) and whole.nnz >= DENSE_FROM_DENSITY * math.prod(whole.shape)
    return to_dense(whole) if is_full else whole


def _approximate(optimality: Optimality) -> Optimality:
    return {**optimality, "approximate": True}
