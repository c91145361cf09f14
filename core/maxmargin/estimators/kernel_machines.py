"""Fitted machines over one set of support vectors: how they predict, and how they are stored."""

from dataclasses import asdict, dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
from scipy import sparse

from maxmargin.errors import KernelOverflowError
from maxmargin.estimators.machine import Machine
from maxmargin.estimators.multiclass import Sides
from maxmargin.kernels.expansion import KernelExpansion, LinearExpansion
from maxmargin.kernels.functions import Kernel
from maxmargin.kernels.space import KernelSpace
from maxmargin.matrices import (
    Floats,
    Indices,
    Matrix,
    matrix_from_state,
    matrix_to_state,
    to_dense,
)


@dataclass(frozen=True)
class KernelMachines:
    kernel: Kernel
    machines: list[Machine]
    support: Indices  # the distinct rows of all machines, ascending
    vectors: Matrix
    weights: Matrix | None  # machines by features, for the linear kernel

    @classmethod
    def gather(
        cls, machines: list[Machine], x: Matrix, row_numbers: Indices, space: KernelSpace
    ) -> Self:
        """From machines that were fitted on `x`, whose rows the caller knows as `row_numbers`."""
        support = np.unique(np.concatenate([machine.rows for machine in machines]))
        vectors, weights = x[support], None
        if space.kernel.name == "linear":
            # The solver saw centred rows. Σβ = 0, so only the intercept notices.
            weights = _coefficients(machines, support) @ space.centred(vectors)
            shifts = weights @ space.centre
            machines = [
                replace(machine, intercept=float(machine.intercept - shift))
                for machine, shift in zip(machines, shifts, strict=True)
            ]
        machines = [replace(machine, rows=row_numbers[machine.rows]) for machine in machines]
        return cls(space.kernel, machines, row_numbers[support], vectors, weights)

    @cached_property
    def coefficients(self) -> Matrix:
        return _coefficients(self.machines, self.support)

    @cached_property
    def intercepts(self) -> Floats:
        return np.array([machine.intercept for machine in self.machines])

    @cached_property
    def expansion(self) -> KernelExpansion | LinearExpansion:
        if self.weights is not None:
            return LinearExpansion(self.weights)
        if not len(self.support):
            return LinearExpansion(sparse.csr_array((len(self.machines), self.vectors.shape[1])))
        return KernelExpansion(self.kernel, self.vectors, self.coefficients)

    def decision_values(self, x: Matrix, threads: int) -> Floats:
        values = self.expansion(x, threads) + self.intercepts
        if not np.isfinite(values).all():
            row = int(np.isfinite(values).all(axis=1).argmin())
            raise KernelOverflowError(f"Row {row} is so large that its decision value overflows.")
        return values

    def dense_weights(self, machines: slice = slice(None)) -> Floats:
        if self.weights is None:
            raise AttributeError("Only a linear kernel has weights.")
        return to_dense(self.weights[machines])

    def to_state(self) -> dict[str, Any]:
        machines = self.machines
        return {
            "kernel": asdict(self.kernel),
            "support": self.support,
            "vectors": matrix_to_state(self.vectors),
            "weights": None if self.weights is None else matrix_to_state(self.weights),
            "machines": [
                {
                    "sides": list(machine.sides),
                    "intercept": machine.intercept,
                    "squared_norm": machine.squared_norm,
                    "n_support_vectors": len(machine.rows),
                    "optimality": dict(machine.optimality),
                }
                for machine in machines
            ],
            "rows": np.concatenate([machine.rows for machine in machines]),
            "coefficients": np.concatenate([machine.coefficients for machine in machines]),
            "margins": np.concatenate([machine.margins for machine in machines]),
        }

    @classmethod
    def from_state(cls, state: dict[str, Any]) -> Self:
        machines, start = [], 0
        for entry in state["machines"]:
            own = slice(start, start + entry["n_support_vectors"])
            start = own.stop
            machines.append(
                Machine(
                    sides=Sides(*entry["sides"]),
                    intercept=entry["intercept"],
                    squared_norm=entry["squared_norm"],
                    rows=state["rows"][own],
                    coefficients=state["coefficients"][own],
                    margins=state["margins"][own],
                    optimality=entry["optimality"],
                )
            )
        weights = None if state["weights"] is None else matrix_from_state(state["weights"])
        vectors = matrix_from_state(state["vectors"])
        return cls(Kernel(**state["kernel"]), machines, state["support"], vectors, weights)

    def __reduce__(self) -> tuple[Any, ...]:
        return self.from_state, (self.to_state(),)  # without the packed copy of the vectors


def _coefficients(machines: list[Machine], support: Indices) -> Matrix:
    values = np.concatenate([machine.coefficients for machine in machines])
    columns = np.searchsorted(support, np.concatenate([machine.rows for machine in machines]))
    starts = np.cumsum([0, *(len(machine.rows) for machine in machines)])
    return sparse.csr_array((values, columns, starts), shape=(len(machines), len(support)))
