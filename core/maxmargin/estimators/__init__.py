"""The public estimators, which follow scikit-learn's conventions, and their bases.

`base.py` states the contract that they all keep.
"""

from typing import Any

from maxmargin.estimators.base import Estimator
from maxmargin.estimators.knn import KNN
from maxmargin.estimators.least_squares import LeastSquares
from maxmargin.estimators.nu_svc import NuSVC
from maxmargin.estimators.one_class import OneClassSVM
from maxmargin.estimators.perceptron import Perceptron
from maxmargin.estimators.rvm import RVC, RVR
from maxmargin.estimators.svc import SVC
from maxmargin.estimators.svr import SVR, NuSVR

_ALL: tuple[type[Estimator[Any]], ...] = (
    *(SVC, SVR, NuSVC, NuSVR, OneClassSVM),
    *(RVC, RVR),
    *(Perceptron, LeastSquares, KNN),
)
# By the `type` that requests and model files name.
ESTIMATORS = {estimator.type_name: estimator for estimator in _ALL}
