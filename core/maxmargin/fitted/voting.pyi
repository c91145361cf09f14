from collections.abc import Sequence

from maxmargin.data.matrices import Floats
from maxmargin.fitted.multiclass import ClassPair

def count_votes(values: Floats, class_pairs: Sequence[ClassPair], n_classes: int) -> Floats: ...
