"""The former homes of the classes that the pickles of formats 1 and 2 name.

Later pickles name no class by its module, so this list grows only if one that those two name moves.
Where the former module still exists, the name is kept there instead.
"""

import sys
from abc import ABC
from pkgutil import resolve_name
from types import ModuleType
from typing import Any


class NamedKernel(ABC):  # noqa: B024  (laid out as a Kernel, so that it can become one)
    """Kernels were one class, which held its family's name."""

    def __setstate__(self, state: dict[str, Any]) -> None:
        kernel = resolve_name("maxmargin.kernels.families:STORED_KERNEL").read(state)
        self.__dict__, self.__class__ = vars(kernel), type(kernel)


MOVED = {
    "estimators.error_bars:ErrorBars": "fitted.error_bars:ErrorBars",
    "estimators.memory:Memory": "fitted.online_state:OnlineState",
    "estimators.probabilities:Sigmoids": "fitted.probabilities:Sigmoids",
    "estimators.solution:Solution": "fitted.solution:Solution",
    "kernels.functions:Kernel": "runtime.former_names:NamedKernel",
    "preprocessing.categories:CategoryEncoder": "preprocessing.columns.categorical:CategoryEncoder",
    "preprocessing.dates:DateEncoder": "preprocessing.columns.date:DateEncoder",
    "table:Categorical": "data.tables:Categorical",
    "table:Dates": "data.tables:Dates",
    "table:Table": "data.tables:Table",
}


class _FormerModule(ModuleType):
    def __getattr__(self, name: str) -> Any:
        if (present := MOVED.get(f"{self.__name__.removeprefix('maxmargin.')}:{name}")) is None:
            raise AttributeError(name)
        return resolve_name(f"maxmargin.{present}")


for _module in {f"maxmargin.{former.partition(':')[0]}" for former in MOVED}:
    sys.modules[_module] = _FormerModule(_module)
