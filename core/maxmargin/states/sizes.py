"""The named sizes that the parts of a state must agree on, and the refusal of a file.

The main sizes are "features" as the estimator takes them, "mapped" features as its kernel does,
"classes", "machines", "vectors" (its distinct support vectors) and "entries" (of all machines).
"""

from typing import Any, TypeAlias

from maxmargin.errors import InvalidInputError

Size: TypeAlias = int | str | None  # a number, a name, or None for any


class Sizes(dict[str, int]):
    """The first use of a name fixes its size for the rest of the file."""

    def __init__(self, format_version: int) -> None:
        self.format_version = format_version
        self.aliases: dict[str, Size] = {}

    def check(self, actual: int, size: Size, place: str) -> None:
        size = self.aliases.get(size, size) if isinstance(size, str) else size
        expected = self.setdefault(size, actual) if isinstance(size, str) else size
        what = f", the number of {size}" * isinstance(size, str)
        require(expected in (None, actual), f"a size of {place}", f"{expected}{what}, not {actual}")


def invalid_archive(cause: str) -> InvalidInputError:
    return InvalidInputError(
        f"The file is no model in the maxmargin format: {cause}. Export it again.",
        code="invalid_model_file",
    )


def require(holds: Any, place: str, expected: str) -> None:
    if not holds:
        raise invalid_archive(f"{place[:200]} must be {expected}")


def field(state: Any, *keys: str) -> Any:
    """Returns what a state that is not yet checked has under these keys, or None."""
    for key in keys:
        state = state.get(key) if isinstance(state, dict) else None
    return state
