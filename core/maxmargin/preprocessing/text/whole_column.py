"""What the folds of a text column share."""

from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray


@dataclass(frozen=True)
class WholeColumn:
    """Every part that is cut from a column keeps this, so that a text is embedded only once."""

    cells: NDArray[np.object_]
    vectors: dict[str, dict[str, NDArray[np.float32]]] = field(default_factory=dict)  # by digest
