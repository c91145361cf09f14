"""The two forms that a model's decision functions take, short of their intercepts."""

from dataclasses import dataclass
from functools import cached_property
from typing import Annotated, Any, ClassVar, TypeAlias

import numpy as np
from scipy import sparse

from maxmargin.data.matrices import Matrix
from maxmargin.fitted.regions import LocalExpansion, Regions
from maxmargin.kernels.expansion import FLOAT32_ERROR, KernelExpansion, LinearExpansion
from maxmargin.kernels.families import STORED_KERNEL, Kernel
from maxmargin.kernels.families.linear import Linear
from maxmargin.kernels.families.tabulated import Tabulated
from maxmargin.kernels.table_space import TableExpansion
from maxmargin.states.arrays import Array, MatrixOf
from maxmargin.states.shapes import NOT_STORED, Either, Since, Stored
from maxmargin.states.sizes import field


@dataclass(frozen=True)
class LinearFunctions(Stored):
    """weights[machine] · x"""

    weights: Annotated[Matrix, MatrixOf("functions", "features", is_sorted=False)]
    kernel: ClassVar[Kernel] = Linear()

    @cached_property
    def expansion(self) -> LinearExpansion:
        return LinearExpansion(self.weights)


@dataclass(frozen=True)
class KernelFunctions(Stored):
    """Σⱼ coefficients[machine, j] · k(basisⱼ, x), over support vectors or landmarks."""

    kernel: Annotated[Kernel, STORED_KERNEL]
    basis: Annotated[Matrix, MatrixOf("basis rows", "kernel features")]
    coefficients: Annotated[Matrix, MatrixOf("functions", "basis rows", is_sorted=False)]
    max_error: Annotated[float, NOT_STORED] = FLOAT32_ERROR  # that float32 may add to a value
    regions: Annotated[Regions | None, Since(3)] = None  # with them, j is in the region of x

    @classmethod
    def state_shape(cls, state: Any) -> Any:
        if field(state, "kernel", "name") != "precomputed":
            return cls.stored_fields()
        places = Array("real", "basis rows", 2, low=0, below="features")
        return cls.stored_fields() | {"basis": places}

    @cached_property
    def expansion(self) -> KernelExpansion | LinearExpansion | TableExpansion | LocalExpansion:
        coefficients = sparse.csr_array(self.coefficients)
        if isinstance(self.kernel, Tabulated):
            return TableExpansion(self.kernel, self.basis, coefficients)
        if (regions := self.regions) is None:
            return self._over(self.basis, coefficients)
        each = (np.flatnonzero(regions.of_basis == at) for at in range(len(regions.intercepts)))
        parts = [self._over(self.basis[own], coefficients[:, own]) for own in each]
        return LocalExpansion(regions, parts)

    def _over(self, basis: Matrix, coefficients: Matrix) -> KernelExpansion | LinearExpansion:
        if not basis.shape[0]:
            return LinearExpansion(sparse.csr_array((coefficients.shape[0], basis.shape[1])))
        return KernelExpansion(self.kernel, basis, coefficients, self.max_error)


DecisionFunctions: TypeAlias = LinearFunctions | KernelFunctions
STORED_FUNCTIONS = Either(
    lambda state: KernelFunctions if field(state, "weights") is None else LinearFunctions
)
