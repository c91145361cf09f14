"""The binary subproblem of a class pair: the rows that one machine learns from."""

from typing import NamedTuple

import numpy as np

from maxmargin.data.classes import ClassTargets
from maxmargin.data.matrices import Floats, Indices
from maxmargin.errors import quoted
from maxmargin.fitted.multiclass import ClassPair
from maxmargin.formulations.subproblem_passes import interleave

SIGNS = np.array([-1.0, 1.0])


class Subproblem(NamedTuple):
    name: str  # for messages
    rows: Indices  # ascending places among the targets
    signs: Floats


def subproblem(targets: ClassTargets, pair: ClassPair) -> Subproblem:
    names, (positive, negative) = targets.classes.tolist(), pair
    rows: Indices
    if negative is None:
        rows, signs = np.arange(len(targets.codes)), SIGNS.take(targets.has_class(positive))
        opponent = "the rest"
    else:
        rows, signs = interleave(targets.members[positive], targets.members[negative])
        opponent = quoted(names[negative])
    return Subproblem(f"class {quoted(names[positive])} from {opponent}", rows, signs)


def subproblem_size(targets: ClassTargets, pair: ClassPair) -> int:
    """The rows of the classes that the pair names, by which the largest machines start first."""
    return sum(int(targets.counts[number]) for number in pair if number is not None)
