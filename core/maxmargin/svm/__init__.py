"""scikit-learn's `sklearn.svm`, on Maxmargin's solvers.

Each class extends scikit-learn's own, so it has the same arguments, checks and attributes. Only the
calls of LIBSVM and LIBLINEAR are replaced, by `kernel_classes` and `linear_classes`.
"""

from contextlib import suppress
from importlib.util import find_spec

if not find_spec("sklearn"):
    raise ImportError("maxmargin.svm needs scikit-learn: pip install '.[sklearn]' in the clone.")

from sklearn.svm import l1_min_c

from maxmargin.svm.kernel_classes import SVC, SVR, NuSVC, NuSVR, OneClassSVM
from maxmargin.svm.linear_classes import LinearSVC, LinearSVR

__all__ = ["SVC", "SVR", "LinearSVC", "LinearSVR", "NuSVC", "NuSVR", "OneClassSVM", "l1_min_c"]

_CLASSES = (SVC, SVR, LinearSVC, LinearSVR, NuSVC, NuSVR, OneClassSVM)
for _ours in _CLASSES:
    _ours.__module__ = __name__  # so that pickles name this package, which never moves

# skl2onnx finds a converter by an estimator's exact class, so it must be told of ours. It may be
# absent, or broken beside this scikit-learn, and then its own import tells its users why.
with suppress(Exception):
    from skl2onnx._parse import sklearn_parsers_map
    from skl2onnx._supported_operators import sklearn_operator_name_map

    for _ours in _CLASSES:
        for _table in (sklearn_operator_name_map, sklearn_parsers_map):
            if _ours.__bases__[-1] in _table:
                _table[_ours] = _table[_ours.__bases__[-1]]
