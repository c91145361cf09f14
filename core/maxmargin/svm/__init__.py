"""scikit-learn's `sklearn.svm`, on Maxmargin's solvers.

Each class extends scikit-learn's own, so it has the same arguments, checks and attributes. What is
replaced is every call of LIBSVM or LIBLINEAR: `kernel_classes` and `linear_classes` do that.
"""

from contextlib import suppress
from importlib.util import find_spec

if not find_spec("sklearn"):
    raise ImportError("maxmargin.svm needs scikit-learn: pip install '.[sklearn]' in the clone.")

from sklearn.svm import l1_min_c

from maxmargin.svm.kernel_classes import SVC, SVR, NuSVC, NuSVR, OneClassSVM
from maxmargin.svm.linear_classes import LinearSVC, LinearSVR
from maxmargin.svm.onnx_registration import register_converters

__all__ = ["SVC", "SVR", "LinearSVC", "LinearSVR", "NuSVC", "NuSVR", "OneClassSVM", "l1_min_c"]

# skl2onnx may be absent, or broken beside this scikit-learn. Its own import tells its users why.
with suppress(Exception):
    register_converters([SVC, SVR, LinearSVC, LinearSVR, NuSVC, NuSVR, OneClassSVM])
