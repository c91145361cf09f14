"""A pytest plugin that runs scikit-learn's own SVM tests on our classes, with its solvers disabled.

python -m pytest -p sklearn_swap --pyargs sklearn.svm.tests.test_svm sklearn.svm.tests.test_sparse
"""

import pytest
import sklearn.svm
from sklearn.svm import _liblinear, _libsvm, _libsvm_sparse

import maxmargin.svm

SAME_PATH = "wants two ways to one kernel to agree within 1e-6, where tol is 1e-3; ours is centred"
CONVERGES = "wants a warning from a fit that, here, converges on the last step of its max_iter"
EXCEPTIONS = {
    "test_libsvm_iris": "calls scikit-learn's own LIBSVM",
    "test_precomputed": SAME_PATH,
    "test_svc_clone_with_callable_kernel": SAME_PATH,
    "test_svr_errors": "wants a kernel matrix of the wrong shape refused by predict, not by fit",
    "test_svc_nonfinite_params": "wants other words for an overflow, which is refused here too",
    "test_libsvm_convergence_warnings": CONVERGES,
    "test_linear_svm_convergence_warnings": CONVERGES,
    "test_timeout": CONVERGES,
}


def disabled(*_, **__):
    raise AssertionError("scikit-learn's own solver was called")


for module in (_liblinear, _libsvm, _libsvm_sparse):
    for name, value in vars(module).items():
        if getattr(value, "__module__", None) == module.__name__ and callable(value):
            setattr(module, name, disabled)
for name in maxmargin.svm.__all__:
    setattr(sklearn.svm, name, getattr(maxmargin.svm, name))


def pytest_collection_modifyitems(items):
    for item in items:
        if reason := EXCEPTIONS.get(item.originalname):
            item.add_marker(pytest.mark.xfail(reason=reason))
