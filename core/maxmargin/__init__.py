"""Support vector machines on NumPy arrays, with a certificate for every fit."""

from maxmargin import former_names  # noqa: F401  (so that earlier pickles load)
from maxmargin.compression import compress
from maxmargin.errors import (
    CancelledError,
    InvalidInputError,
    KernelOverflowError,
    MaxmarginError,
    MaxmarginWarning,
    ModelFileError,
    NotSeparableError,
)
from maxmargin.estimators.knn import KNN
from maxmargin.estimators.least_squares import LeastSquares
from maxmargin.estimators.nu_svc import NuSVC
from maxmargin.estimators.one_class import OneClassSVM
from maxmargin.estimators.perceptron import Perceptron
from maxmargin.estimators.rvm import RVC, RVR
from maxmargin.estimators.svc import SVC
from maxmargin.estimators.svr import SVR, NuSVR
from maxmargin.model import Model
from maxmargin.model_file import load
from maxmargin.monitor import Monitor
from maxmargin.scoring.goals import Goal
from maxmargin.version import __version__

__all__ = [
    "KNN",
    "RVC",
    "RVR",
    "SVC",
    "SVR",
    "CancelledError",
    "Goal",
    "InvalidInputError",
    "KernelOverflowError",
    "LeastSquares",
    "MaxmarginError",
    "MaxmarginWarning",
    "Model",
    "ModelFileError",
    "Monitor",
    "NotSeparableError",
    "NuSVC",
    "NuSVR",
    "OneClassSVM",
    "Perceptron",
    "__version__",
    "compress",
    "load",
]
