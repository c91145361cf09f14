"""What the folds of a text column share."""

from dataclasses import dataclass, field
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np
from numpy.typing import NDArray

from maxmargin.data.matrices import Indices
from maxmargin.preprocessing.text.ngrams import Sizes
from maxmargin.preprocessing.text.term_counts import TermCounts


@dataclass(frozen=True)
class WholeColumn:
    """Every part that is cut from a column keeps this, so that a text is read only once."""

    cells: NDArray[np.object_]
    vectors: dict[str, dict[str, NDArray[np.float32]]] = field(default_factory=dict)  # by digest
    counts: dict[tuple[Sizes, Sizes], TermCounts] = field(default_factory=dict)
    # For each vocabulary that was fitted on a part, where it has each of the counted terms.
    places: WeakKeyDictionary[Any, Indices] = field(default_factory=WeakKeyDictionary)

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.cells,)
