"""The predictive standard deviation of relevance vector regression."""

import math
from dataclasses import dataclass
from typing import Annotated, Self

import numpy as np
from scipy import sparse

from maxmargin.data.matrices import Floats, Matrix
from maxmargin.errors import KernelOverflowError
from maxmargin.fitted.decision import (
    STORED_FUNCTIONS,
    DecisionFunctions,
    KernelFunctions,
    LinearFunctions,
)
from maxmargin.kernels.space import KernelSpace
from maxmargin.runtime.chunks import row_chunks
from maxmargin.solvers.rvm.kernel_basis import KernelBasis
from maxmargin.solvers.rvm.relevance import Relevance
from maxmargin.states.arrays import Array
from maxmargin.states.shapes import NOT_NEGATIVE, Aliased, Stored


@dataclass(frozen=True)
class ErrorBars(Stored):
    """std(x)² = least_std² + ‖whitener · (bases(x) − centre)‖²"""

    # A basis is the function of one relevance vector, times its weight's deviation.
    bases: Annotated[
        DecisionFunctions, Aliased(STORED_FUNCTIONS, {"functions": "bases", "basis rows": "bases"})
    ]
    centre: Annotated[Floats, Array("real", "bases")]
    whitener: Annotated[Floats, Array("real", "bases", "bases")]  # with columns of length 1
    least_std: Annotated[float, NOT_NEGATIVE]  # from the noise and the intercept
    noise_std: Annotated[float, NOT_NEGATIVE]

    @classmethod
    def of(
        cls,
        found: Relevance,
        basis: KernelBasis,
        space: KernelSpace,
        vectors: Matrix,
        spread: float,
    ) -> Self:
        """`vectors` are the rows of `found.bases`, and `spread` is the targets' deviation."""
        posterior, scales = found.posterior, basis.scales[found.bases]
        assert posterior.noise is not None
        whitener = posterior.whitener()
        deviations = np.linalg.norm(whitener, axis=0)
        factors = spread * deviations / scales
        centre = factors * (basis.means[found.bases] + scales * posterior.centre)
        diagonal = sparse.diags_array(factors, format="csr")
        bases: DecisionFunctions = KernelFunctions(space.kernel, vectors, diagonal)
        if space.kernel.is_linear:
            bases = LinearFunctions(diagonal @ space.centred(vectors))
            centre += bases.weights @ space.centre
        noise_std = spread * math.sqrt(posterior.noise)
        least_std = noise_std * math.sqrt(1 + 1 / basis.weights.sum())
        return cls(bases, centre, whitener / deviations, least_std, noise_std)

    def __call__(self, x: Matrix, threads: int) -> Floats:
        std = np.empty(x.shape[0])
        parts = row_chunks(len(std), cells=len(self.centre))
        for part in parts:
            values = self.bases.expansion(x[part] if len(parts) > 1 else x, threads)
            with np.errstate(over="ignore", invalid="ignore"):
                lengths = np.linalg.norm((values - self.centre) @ self.whitener.T, axis=1)
            std[part] = np.hypot(self.least_std, lengths)
        if len(bad := np.flatnonzero(~np.isfinite(std))):
            raise KernelOverflowError(
                f"Row {bad[0]} is so large that its standard deviation overflows."
            )
        return std
