"""Reads a command line as LIBSVM's programs do: flags with their values, and then file names."""

import math
import re
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

import typer

from maxmargin.errors import quoted
from maxmargin_service.cli.failure import fail


class Flag(NamedTuple):
    meaning: str
    default: Any = None
    read: Callable[[str], Any] = str
    n_values: int = 1


def number(text: str) -> float:
    if not math.isfinite(value := float(text)):
        raise ValueError(text)
    return value


def choice(meaning: str, default: int, count: int) -> Flag:
    """Returns a flag that takes a whole number from 0 to `count` − 1."""
    return Flag(meaning, default, lambda text: range(count).index(int(text)))


QUIET = Flag("print nothing", False, n_values=0)


def parse(
    arguments: Sequence[str], flags: Mapping[str, Flag], command: str, files: str
) -> tuple[dict[str, Any], list[str]]:
    """Returns the flags' values by name, and the files. In `files`, optional ones have brackets.

    A flag named "wi" stands for -w1, -w2 and so on, which keep those names. Its repeats multiply.
    """
    lines = [f"Usage: maxmargin {command} [options] {files}", ""]
    for name, flag in flags.items():
        default = f" (default {flag.default})" if flag.n_values and flag.default is not None else ""
        lines.append(f"  -{name:<3}{flag.meaning}{default}")
    if "--help" in arguments:
        typer.echo("\n".join(lines))
        raise typer.Exit
    values, left = {name: flag.default for name, flag in flags.items()}, list(arguments)
    while left and left[0].startswith("-"):
        name = left.pop(0)[1:]
        if not (known := flags.get(re.sub(r"^w[+-]?\d+$", "wi", name))) or name == "wi":
            fail("\n".join([f"There is no option {quoted('-' + name)}.", *lines]))
        texts, left = left[: known.n_values], left[known.n_values :]
        try:
            given = [known.read(text) for text, _ in zip(texts, range(known.n_values), strict=True)]
        except ValueError:
            fail(f"-{name} cannot take {quoted(' '.join(texts))}. It is: {known.meaning}.")
        if name in flags:
            values[name] = given[0] if len(given) == 1 else given or True
        else:
            name = f"w{int(name[1:])}"  # -w+1 is -w1
            values[name] = values.get(name, 1) * given[0]
    if not len(files.split()) - files.count("[") <= len(left) <= len(files.split()):
        fail("\n".join(lines))
    return values, left
