"""Pickles of estimators and models hold their versioned states, so that any module may move."""

from functools import cached_property
from typing import Any, Self

import numpy as np

import maxmargin
from maxmargin.states.shapes import Stored
from maxmargin.states.upgrades import FORMAT_VERSION, upgraded


class PickledByName:
    """Its pickle calls `maxmargin._blank` with the name of our class, or with a user's subclass."""

    def __reduce__(self) -> tuple[Any, ...]:
        kind = type(self)
        is_ours = maxmargin._class_named(kind.__name__) is kind
        return maxmargin._blank, (kind.__name__ if is_ours else kind,), self.__getstate__()


class Pickled(PickledByName, Stored):
    """Beside the stored fields, a pickle keeps all other attributes, such as given parameters."""

    def __getstate__(self) -> dict[str, Any]:
        attributes, state = self._uncached(vars(self)), {}
        for key, one in self.stored_fields().items():
            if one.name in attributes:
                state[key] = one.shape.write(value := attributes.pop(one.name))
                if isinstance(value, np.ndarray) and isinstance(state[key], list):
                    # Single labels would lose their dtype in a list.
                    are_sets = any(isinstance(label, list) for label in state[key])
                    state[key] = state[key] if are_sets else value
        return {"format_version": FORMAT_VERSION, "attributes": attributes, **state}

    def __setstate__(self, state: dict[str, Any]) -> None:
        if "format_version" in state:
            state = upgraded(state)
            vars(self).update(state["attributes"], **self.read_fields(state))
        else:  # the releases of formats 1 and 2 pickled the attributes themselves
            former = {"memory_": "online_state_"}
            vars(self).update({former.get(k, k): v for k, v in self._uncached(state).items()})

    def __copy__(self) -> Self:
        """Shares the fitted parts, with what they have cached."""
        other = object.__new__(type(self))
        vars(other).update(vars(self))
        return other

    @classmethod
    def _uncached(cls, attributes: dict[str, Any]) -> dict[str, Any]:
        return {
            name: value
            for name, value in attributes.items()
            if not isinstance(getattr(cls, name, None), cached_property)
        }
