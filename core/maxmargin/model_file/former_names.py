"""Where earlier releases kept what users' pickles and programs name.

Importing this module makes each former module importable, with the names that it had.
"""

import sys
from abc import ABC
from importlib import import_module
from types import ModuleType
from typing import Any

from maxmargin import model
from maxmargin.kernels.families import kernel_from_state
from maxmargin.pipeline import TargetScale
from maxmargin.preprocessing import preprocessor


class NamedKernel(ABC):  # noqa: B024  (laid out as a Kernel, so that it can become one)
    """Kernels were one class, which held its family's name."""

    def __setstate__(self, state: dict[str, Any]) -> None:
        kernel: Any = kernel_from_state(state)
        self.__dict__, self.__class__ = vars(kernel), type(kernel)


# A former module: the modules that now have its names, and those names that have changed.
FORMER_MODULES: dict[str, tuple[list[str], dict[str, str]]] = {
    "estimators.error_bars": (["fitted.error_bars"], {}),
    "estimators.memory": (["fitted.online_state"], {"Memory": "OnlineState"}),
    "estimators.probabilities": (["fitted.probabilities"], {}),
    "estimators.solution": (["fitted.solution"], {}),
    "kernels.functions": (["model_file.former_names"], {"Kernel": "NamedKernel"}),
    "preprocessing.categories": (["preprocessing.columns.categorical"], {}),
    "preprocessing.dates": (["preprocessing.columns.date"], {}),
    "splits": (["data.splits"], {}),
    "table": (["data.tables"], {}),
}

vars(model)["TargetScale"] = TargetScale
vars(preprocessor)["Places"] = preprocessor.Layout  # a cached value, which loading drops

for _former, (_modules, _renamed) in FORMER_MODULES.items():
    _alias = ModuleType(f"maxmargin.{_former}")
    for _module in _modules:
        vars(_alias).update(vars(import_module(f"maxmargin.{_module}")) | vars(_alias))
    vars(_alias).update({old: getattr(_alias, new) for old, new in _renamed.items()})
    sys.modules[_alias.__name__] = _alias
    _parent, _, _name = _alias.__name__.rpartition(".")
    setattr(import_module(_parent), _name, _alias)
