"""Support vector machines: `train` goes from a file or a frame to a validated model."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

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
from maxmargin.exchange.imported_estimators import IMPORTED_ESTIMATORS
from maxmargin.exchange.imported_model import ImportedModel
from maxmargin.model import Model
from maxmargin.model_file import (
    former_names,  # noqa: F401  (so that earlier pickles load)
    load,
)
from maxmargin.monitor import Monitor
from maxmargin.scoring.goals import Goal
from maxmargin.training.compression import compress
from maxmargin.version import __version__

if TYPE_CHECKING:
    from maxmargin.io.sources import read_table
    from maxmargin.training.auto import AutoSVC, AutoSVR
    from maxmargin.training.front_door import train

# These need Polars and pydantic, which a program that only fits estimators should not wait for.
_ON_FIRST_USE = {
    "AutoSVC": "training.auto",
    "AutoSVR": "training.auto",
    "read_table": "io.sources",
    "train": "training.front_door",
}


def __getattr__(name: str) -> Any:
    if name not in _ON_FIRST_USE:
        raise AttributeError(f"module 'maxmargin' has no attribute {name!r}")
    return getattr(import_module(f"maxmargin.{_ON_FIRST_USE[name]}"), name)


def _class_named(name: str) -> Any:
    """Returns the class that a pickle means by this name, or None."""
    private: list[type] = [ImportedModel, *IMPORTED_ESTIMATORS.values()]
    imported = {kind.__name__: kind for kind in private}
    return __getattr__(name) if name in _ON_FIRST_USE else (globals() | imported).get(name)


def _blank(kind: str | type) -> Any:
    """Every pickle of ours calls this function by name, so it must never move."""
    return object.__new__(_class_named(kind) if isinstance(kind, str) else kind)


def __dir__() -> list[str]:
    return __all__


__all__ = [
    "KNN",
    "RVC",
    "RVR",
    "SVC",
    "SVR",
    "AutoSVC",
    "AutoSVR",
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
    "read_table",
    "train",
]
