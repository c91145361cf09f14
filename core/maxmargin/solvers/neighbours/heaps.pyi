from typing import Any

from numpy.typing import NDArray

from maxmargin.data.matrices import Floats, Indices, Matrix

class NeighbourHeaps:
    def __init__(self, count: int, p: float, query_terms: Floats, unit: float) -> None: ...
    def nearest_first(self) -> tuple[Floats, Indices]: ...
    def offer_dense(
        self,
        queries: Floats,
        tile: NDArray[Any],
        first_row: int,
        bounds: NDArray[Any] | None,
        row_terms: Floats | None,
    ) -> None: ...
    def offer_sparse(
        self,
        queries: Matrix,
        tile: Matrix,
        first_row: int,
        bounds: Floats | None,
        row_terms: Floats | None,
    ) -> None: ...
