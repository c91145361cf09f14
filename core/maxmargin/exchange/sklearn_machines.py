"""Reads the attributes of scikit-learn's fitted kernel machines."""

from typing import Any

import numpy as np
from scipy import sparse

from maxmargin.data.matrices import is_sparse, to_dense
from maxmargin.exchange.libsvm_layout import LibsvmModel
from maxmargin.kernels.families import Kernel, make_kernel
from maxmargin.kernels.families.precomputed import places_of


def kernel_of(machine: Any) -> Kernel:
    name = "precomputed" if callable(machine.kernel) else machine.kernel
    return make_kernel(name, float(machine._gamma), float(machine.coef0), int(machine.degree))


def layout_of(machine: Any) -> LibsvmModel:
    """A classifier's labels are the classes' numbers. The private attributes have LIBSVM's signs,
    which scikit-learn reverses in the public ones for two classes."""
    kernel, vectors, parts = kernel_of(machine), machine.support_vectors_, {}
    if kernel.name == "precomputed":
        vectors = places_of(machine.support_, machine.support_)
    elif is_sparse(vectors):
        vectors = sparse.csr_array(vectors)
    if hasattr(machine, "classes_"):
        parts = {"labels": np.arange(len(machine.classes_)), "class_sizes": machine._n_support}
        if len(machine._probA):
            parts |= {"prob_a": machine._probA, "prob_b": machine._probB}
    return LibsvmModel(
        svm_type=machine._impl,
        kernel=kernel,
        vectors=vectors,
        coefficients=to_dense(machine._dual_coef_).T,
        rho=-machine._intercept_,
        **parts,
    )
