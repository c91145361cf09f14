"""The two forms that a model's decision functions take, short of their intercepts."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar, TypeAlias

from scipy import sparse

from maxmargin.data.matrices import Matrix, matrix_from_state, matrix_to_state
from maxmargin.kernels.expansion import FLOAT32_ERROR, KernelExpansion, LinearExpansion
from maxmargin.kernels.families import Kernel, kernel_from_state
from maxmargin.kernels.families.linear import Linear
from maxmargin.kernels.families.tabulated import Tabulated
from maxmargin.kernels.table_space import TableExpansion


@dataclass(frozen=True)
class LinearFunctions:
    """weights[machine] · x"""

    weights: Matrix  # machines by features, dense or sparse
    kernel: ClassVar[Kernel] = Linear()

    @cached_property
    def expansion(self) -> LinearExpansion:
        return LinearExpansion(self.weights)

    def to_state(self) -> dict[str, Any]:
        return {"weights": matrix_to_state(self.weights)}


@dataclass(frozen=True)
class KernelFunctions:
    """Σⱼ coefficients[machine, j] · k(basisⱼ, x), over support vectors or landmarks."""

    kernel: Kernel
    basis: Matrix
    coefficients: Matrix  # machines by basis rows, dense or sparse
    max_error: float = FLOAT32_ERROR  # that float32 may add to a decision value

    @cached_property
    def expansion(self) -> KernelExpansion | LinearExpansion | TableExpansion:
        if isinstance(self.kernel, Tabulated):
            return TableExpansion(self.kernel, self.basis, sparse.csr_array(self.coefficients))
        if not self.basis.shape[0]:
            shape = (self.coefficients.shape[0], self.basis.shape[1])
            return LinearExpansion(sparse.csr_array(shape))
        return KernelExpansion(
            self.kernel, self.basis, sparse.csr_array(self.coefficients), self.max_error
        )

    def to_state(self) -> dict[str, Any]:
        return {
            "kernel": self.kernel.to_state(),
            "basis": matrix_to_state(self.basis),
            "coefficients": matrix_to_state(self.coefficients),
        }


DecisionFunctions: TypeAlias = LinearFunctions | KernelFunctions


def functions_from_state(state: dict[str, Any]) -> DecisionFunctions:
    if "weights" in state:
        return LinearFunctions(matrix_from_state(state["weights"]))
    basis, coefficients = (matrix_from_state(state[name]) for name in ("basis", "coefficients"))
    return KernelFunctions(kernel_from_state(state["kernel"]), basis, coefficients)
