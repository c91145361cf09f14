"""Support vector machines on NumPy arrays, with a certificate for every fit."""

from maxmargin.errors import (
    CancelledError,
    InvalidInputError,
    KernelOverflowError,
    MaxmarginError,
    MaxmarginWarning,
    ModelFileError,
    NotSeparableError,
)
from maxmargin.estimators.svc import SVC
from maxmargin.model import Model
from maxmargin.model_file import load
from maxmargin.monitor import Monitor
from maxmargin.version import __version__

__all__ = [
    "SVC",
    "CancelledError",
    "InvalidInputError",
    "KernelOverflowError",
    "MaxmarginError",
    "MaxmarginWarning",
    "Model",
    "ModelFileError",
    "Monitor",
    "NotSeparableError",
    "__version__",
    "load",
]
