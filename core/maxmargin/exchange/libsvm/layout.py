"""What a LIBSVM model file holds, in its own order and with its own signs."""

from dataclasses import dataclass
from itertools import combinations

import numpy as np
from scipy import sparse

from maxmargin.data.matrices import Floats, Indices, Matrix
from maxmargin.kernels.families import FAMILIES, Kernel

# Ours, by LIBSVM's names.
SVM_TYPES = {
    "c_svc": "svc",
    "nu_svc": "nu_svc",
    "one_class": "one_class",
    "epsilon_svr": "svr",
    "nu_svr": "nu_svr",
}
KERNEL_TYPES = {kind.libsvm_name: name for name, kind in FAMILIES.items() if kind.libsvm_name}
CLASSIFIERS = ("c_svc", "nu_svc")
MAX_LABEL = 2**31 - 1


@dataclass(frozen=True, kw_only=True)
class LibsvmModel:
    """A machine's value is Σ coefficient · k(vector, x) − rho. Above 0, its first class wins.

    A classifier has a machine for each of `class_pairs`, and its vectors are grouped by class.
    """

    svm_type: str
    kernel: Kernel
    vectors: Matrix  # sparse in a file, whose index `index_base` is column 0
    index_base: int = 1
    coefficients: Floats  # a row for each vector, and a column for each class but its own
    rho: Floats
    labels: Indices | None = None
    class_sizes: Indices | None = None  # how many vectors each of `labels` has
    # The first class's probability is 1 / (1 + exp(prob_a · value + prob_b)).
    prob_a: Floats | None = None
    prob_b: Floats | None = None


def of_single_class(svm_type: str, kernel: Kernel, label: int, *, probability: bool) -> LibsvmModel:
    """What LIBSVM makes of rows that all have one label: a model with no machine."""
    sigmoids = np.zeros(0) if probability else None
    return LibsvmModel(
        svm_type=svm_type,
        kernel=kernel,
        vectors=sparse.csr_array((0, 1)),
        coefficients=np.zeros((0, 0)),
        rho=np.zeros(0),
        labels=np.array([label]),
        class_sizes=np.array([0]),
        prob_a=sigmoids,
        prob_b=sigmoids,
    )


def class_pairs(n_classes: int) -> list[tuple[int, int]]:
    """Each machine's first and second class, as places in the file's labels."""
    return list(combinations(range(n_classes), 2))


def coefficient_column(side: Indices | int, rival: Indices | int) -> Indices:
    """Where a vector of the class `side` keeps its coefficient against `rival`."""
    return np.asarray(rival - (rival > side))
