"""The library's errors and warnings. Each has a stable `code` for programs to match on."""

import difflib
import reprlib
import warnings
from collections.abc import Iterable
from itertools import islice
from typing import NotRequired, Self, TypedDict

import numpy as np

MAX_NAMED_COLUMNS = 100


class Notice(TypedDict):
    """A warning as data, so that it can be stored with a model and sent to a client."""

    code: str
    detail: str
    # The rest serve an interface that words the remedy itself, or offers it as a button.
    cause: NotRequired[str]  # the detail without its remedy, which names this API's fields
    columns: NotRequired[list[str]]  # the columns that the remedy is for
    suggested: NotRequired[list[str]]  # values for the setting that the remedy changes


def advised(
    code: str,
    cause: str,
    remedy: str,
    *,
    columns: Iterable[str] = (),
    suggested: Iterable[str] = (),
) -> Notice:
    """Makes a notice from a cause and a remedy, which are whole sentences."""
    notice = Notice(code=code, detail=f"{cause} {remedy}", cause=cause)
    if names := list(islice(columns, MAX_NAMED_COLUMNS)):
        notice["columns"] = names
    if values := list(suggested):
        notice["suggested"] = values
    return notice


class MaxmarginWarning(UserWarning):
    """All of the library's warnings have this category."""


class MaxmarginError(Exception):
    """Every error of the library has a `code` for programs, and a `detail` for people."""

    code = "error"
    _advice: Notice | None = None

    def __init__(self, detail: str, *, code: str | None = None) -> None:
        super().__init__(printable(detail))  # as a traceback shows it
        self.detail = detail
        if code is not None:
            self.code = code

    @classmethod
    def of(cls, notice: Notice) -> Self:
        error = cls(notice["detail"], code=notice["code"])
        error._advice = notice
        return error

    @property
    def notice(self) -> Notice:
        return self._advice or Notice(code=self.code, detail=self.detail)


class InvalidInputError(MaxmarginError, ValueError):
    """The data or a setting cannot be used as it is."""

    code = "invalid_input"


class InvalidTypeError(InvalidInputError, TypeError):
    """An argument has the wrong type."""


class NotSeparableError(InvalidInputError):
    """A hard margin was asked for, but none separates the classes."""

    code = "not_separable"


class KernelOverflowError(InvalidInputError):
    """A row is so large that the kernel's values overflow."""

    code = "kernel_overflow"


class InvalidRequestError(InvalidInputError):
    """A field is unknown, has a wrong value, or contradicts another."""

    code = "invalid_request"


class TooLargeError(MaxmarginError):
    """The work would exceed a limit of size or memory."""

    code = "too_large"


class ModelFileError(MaxmarginError):
    """A model file is damaged, or is not one that this release can read."""

    code = "model_damaged"


class CancelledError(MaxmarginError):
    """The work was stopped by `Monitor.cancel`."""

    code = "cancelled"


def printable(text: str, keep: str = "") -> str:
    """Escapes each character that a terminal might act on."""
    return "".join(one if one.isprintable() or one in keep else ascii(one)[1:-1] for one in text)


def quoted(value: object) -> str:
    """Quotes a user's value, shortened to fit in a message."""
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
        warnings.warn(printable(notice["detail"]), MaxmarginWarning, stacklevel=stacklevel + 1)
