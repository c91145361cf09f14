"""The former homes of the classes that the pickles of formats 1 and 2 name.

Later pickles name no class by its module, so this list grows only if one that those two name moves.
"""

import sys
from abc import ABC
from pkgutil import resolve_name
from types import ModuleType
from typing import Any

from maxmargin.kernels.families import STORED_KERNEL


class NamedKernel(ABC):  # noqa: B024  (laid out as a Kernel, so that it can become one)
    """Kernels were one class, which held its family's name."""

    def __setstate__(self, state: dict[str, Any]) -> None:
        kernel = STORED_KERNEL.read(state)
        self.__dict__, self.__class__ = vars(kernel), type(kernel)


MOVED = {
    "estimators.error_bars:ErrorBars": "fitted.error_bars:ErrorBars",
    "estimators.memory:Memory": "fitted.online_state:OnlineState",
    "estimators.probabilities:Sigmoids": "fitted.probabilities:Sigmoids",
    "estimators.solution:Solution": "fitted.solution:Solution",
    "kernels.functions:Kernel": "model_file.former_names:NamedKernel",
    "model:TargetScale": "pipeline:TargetScale",
    "preprocessing.categories:CategoryEncoder": "preprocessing.columns.categorical:CategoryEncoder",
    "preprocessing.dates:DateEncoder": "preprocessing.columns.date:DateEncoder",
    "preprocessing.preprocessor:Places": "preprocessing.preprocessor:Layout",
    "table:Categorical": "data.tables:Categorical",
    "table:Dates": "data.tables:Dates",
    "table:Table": "data.tables:Table",
}

for _former, _present in MOVED.items():
    _module, _name = f"maxmargin.{_former}".split(":")
    _kind = resolve_name(f"maxmargin.{_present}")
    setattr(sys.modules.setdefault(_module, ModuleType(_module)), _name, _kind)
