from typing import Any

import numpy as np
from numpy.typing import NDArray

from maxmargin.matrices import Floats, Indices

def hinge_primal(squared_norm: float, margins: Floats, costs: Floats) -> float | None: ...
def margin_kinds(margins: Floats, signs: Floats, tol: float) -> NDArray[np.int8]: ...
def support_columns(rows: Indices, beta: Floats, margins: Floats, tol: float) -> dict[str, Any]: ...
