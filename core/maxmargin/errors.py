"""The library's errors and warnings. Each has a stable `code` for programs to match on."""

import difflib
import reprlib
import warnings
from collections.abc import Iterable
from itertools import islice
from typing import TypedDict

import numpy as np


class Notice(TypedDict):
    """A warning as data, so that it can be stored with a model and sent to a client."""

    code: str
    detail: str


class MaxmarginWarning(UserWarning):
    pass


class MaxmarginError(Exception):
    code = "error"

    def __init__(self, detail: str, *, code: str | None = None) -> None:
        super().__init__(detail)
        self.detail = detail
        if code is not None:
            self.code = code


class InvalidInputError(MaxmarginError, ValueError):
    code = "invalid_input"


class InvalidTypeError(InvalidInputError, TypeError):
    pass


class NotSeparableError(InvalidInputError):
    code = "not_separable"


class KernelOverflowError(InvalidInputError):
    code = "kernel_overflow"


class ModelFileError(MaxmarginError):
    code = "model_damaged"


class DeviceError(MaxmarginError):
    code = "device_unavailable"


class DeviceMemoryError(DeviceError, MemoryError):
    code = "out_of_device_memory"


class CancelledError(MaxmarginError):
    code = "cancelled"


def quoted(value: object) -> str:
    """A user's value, short enough to stand in a message."""
    value = value.item() if isinstance(value, np.generic) else value
    text = reprlib.repr(value) if isinstance(value, list | dict) else repr(value)
    return text if len(text) <= 60 else text[:57] + "..."


def listed(values: Iterable[object], most: int = 8) -> str:
    shown = [quoted(value) for value in islice(values, most + 1)]
    return ", ".join(shown[:most]) + (", ..." if len(shown) > most else "")


def nearest(word: str, choices: Iterable[str]) -> str | None:
    matches = difflib.get_close_matches(word[:200], list(islice(choices, 10_000)), n=1)
    return matches[0] if matches else None


def warn(notices: Iterable[Notice], stacklevel: int) -> None:
    for notice in notices:
        warnings.warn(notice["detail"], MaxmarginWarning, stacklevel=stacklevel + 1)
