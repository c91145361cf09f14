"""How a request names a version: `name`, `name@3`, `name@latest` or `name@alias`."""

import re
from typing import NamedTuple, Self

from maxmargin.errors import InvalidInputError, quoted

NAME_PATTERN = r"^[A-Za-z0-9][A-Za-z0-9._-]{0,127}$"
LATEST = "latest"
DEFAULT_ALIAS = "production"
MAX_VERSION = 2**31 - 1


def checked_name(name: str, what: str = "model name") -> str:
    if not re.fullmatch(NAME_PATTERN, name):
        raise InvalidInputError(
            f"{quoted(name)} is not a valid {what}: use up to 128 letters, digits, dots, dashes "
            "and underscores, starting with a letter or a digit.",
            code="invalid_name",
        )
    return name


def checked_alias(alias: str) -> str:
    if checked_name(alias, "alias").isdigit() or alias == LATEST:
        raise InvalidInputError(
            f"{quoted(alias)} cannot be an alias, since it already names a version.",
            code="invalid_name",
        )
    return alias


class Ref(NamedTuple):
    name: str
    selector: str | None

    def __str__(self) -> str:
        return self.name if self.selector is None else f"{self.name}@{self.selector}"

    @classmethod
    def parse(cls, text: str) -> Self:
        name, at, selector = text.partition("@")
        return cls(checked_name(name), checked_name(selector, "version or alias") if at else None)
