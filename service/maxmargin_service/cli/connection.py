"""What the commands that talk to a service share: their options, and the client."""

import json
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, BinaryIO

import typer

from maxmargin_service.cli import display
from maxmargin_service.cli.failure import fail, reporting_errors

if TYPE_CHECKING:
    from maxmargin.client import Client

PANEL = "With a service"

Url = Annotated[
    str | None,
    typer.Option(
        help="The service. MAXMARGIN_API_KEY holds its key.",
        show_default="MAXMARGIN_URL, or http://localhost:8000",
    ),
]
AsJson = Annotated[bool, typer.Option("--json", help="Print JSON.")]
Ref = Annotated[str, typer.Argument(help="A model's name, name@version or name@alias.")]
DataFile = Annotated[
    Path,
    typer.Argument(
        help="A table or a matrix, in any format; - for standard input.", allow_dash=True
    ),
]
By = Annotated[list[str] | None, typer.Option(help="A column whose groups are scored apart.")]
Reading = Annotated[
    list[str] | None,
    typer.Option("--read", metavar="NAME=VALUE", help="How to read the file, as date_order=dmy."),
]


@contextmanager
def connected(url: str | None) -> Iterator["Client"]:
    """Yields a client. Each warning is printed once, at the end, where it is seen."""
    from maxmargin.client import Client

    notices: dict[str, Any] = {}
    with reporting_errors():
        try:
            with Client(url, on_warning=lambda one: notices.update({one["detail"]: one})) as client:
                yield client
        finally:
            for notice in notices.values():
                display.show_warning(notice)


def source(file: Path) -> Path:
    return Path("/dev/stdin") if str(file) == "-" else file


def destination(name: str) -> str | BinaryIO:
    return sys.stdout.buffer if name == "-" else name


def pairs(given: list[str] | None) -> dict[str, str]:
    for one in given or ():
        if "=" not in one:
            fail(f"Write NAME=VALUE, not {one}.", status=2)
    return dict(one.split("=", 1) for one in given or ())


def fields(settings: list[str] | None, named: dict[str, Any]) -> dict[str, Any]:
    """Builds a request's body. A dot in a name leads into an object. A value is JSON, or text."""
    body: dict[str, Any] = {}
    given = {name: value for name, value in named.items() if value not in (None, [])}
    given |= {name: _value(text) for name, text in pairs(settings).items()}
    for name, value in given.items():
        inner, (*path, last) = body, name.split(".", 1)
        for key in path:
            if not isinstance(inner := inner.setdefault(key, {}), dict):
                fail(f"{key} is given both as a whole and in parts.", status=2)
        inner[last] = value
    return body


def _value(text: str) -> Any:
    try:
        return json.loads(text, parse_constant=str)
    except ValueError:
        return text
