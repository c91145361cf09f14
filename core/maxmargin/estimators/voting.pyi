from collections.abc import Sequence

from maxmargin.estimators.multiclass import Sides
from maxmargin.matrices import Floats

def count_votes(values: Floats, sides: Sequence[Sides], n_classes: int) -> Floats: ...
