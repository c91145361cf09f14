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
from maxmargin.runtime import former_names  # noqa: F401  (so that earlier pickles load)
from maxmargin.version import __version__

if TYPE_CHECKING:
    from maxmargin.estimators.knn import KNN
    from maxmargin.estimators.least_squares import LeastSquares
    from maxmargin.estimators.nu_svc import NuSVC
    from maxmargin.estimators.one_class import OneClassSVM
    from maxmargin.estimators.perceptron import Perceptron
    from maxmargin.estimators.rvm import RVC, RVR
    from maxmargin.estimators.svc import SVC
    from maxmargin.estimators.svr import SVR, NuSVR
    from maxmargin.io.sources import read_table
    from maxmargin.model import Model
    from maxmargin.model_file import load
    from maxmargin.monitor import Monitor
    from maxmargin.scoring.goals import Goal
    from maxmargin.training.auto import AutoSVC, AutoSVR
    from maxmargin.training.compression import compress
    from maxmargin.training.front_door import train

# Each is imported on first use, so that a client or a command waits for no solver.
_MODULES = {
    "estimators.knn": ["KNN"],
    "estimators.least_squares": ["LeastSquares"],
    "estimators.nu_svc": ["NuSVC"],
    "estimators.one_class": ["OneClassSVM"],
    "estimators.perceptron": ["Perceptron"],
    "estimators.rvm": ["RVC", "RVR"],
    "estimators.svc": ["SVC"],
    "estimators.svr": ["SVR", "NuSVR"],
    "io.sources": ["read_table"],
    "model": ["Model"],
    "model_file": ["load"],
    "monitor": ["Monitor"],
    "scoring.goals": ["Goal"],
    "training.auto": ["AutoSVC", "AutoSVR"],
    "training.compression": ["compress"],
    "training.front_door": ["train"],
}
_MODULE_OF = {name: module for module, names in _MODULES.items() for name in names}


def __getattr__(name: str) -> Any:
    if name not in _MODULE_OF:
        raise AttributeError(f"module 'maxmargin' has no attribute {name!r}")
    globals()[name] = getattr(import_module(f"maxmargin.{_MODULE_OF[name]}"), name)
    return globals()[name]


def _class_named(name: str) -> Any:
    """Returns the class that a pickle means by this name, or None."""
    if name in _MODULE_OF:
        return __getattr__(name)
    from maxmargin.exchange.imported_estimators import IMPORTED_ESTIMATORS
    from maxmargin.exchange.imported_model import ImportedModel

    private: list[type] = [ImportedModel, *IMPORTED_ESTIMATORS.values()]
    return {kind.__name__: kind for kind in private}.get(name)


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
