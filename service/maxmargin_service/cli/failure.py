"""How a command ends when it cannot do its work: with a message, and no traceback."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import NoReturn

import typer

from maxmargin_service.cli.display import text

HELD = 3  # the exit status when a version was made, but is not served


def fail(message: str, status: int = 1) -> NoReturn:
    typer.echo("\n".join(map(text, message.split("\n"))), err=True)
    raise typer.Exit(status)


@contextmanager
def reporting_errors(status: int = 1) -> Iterator[None]:
    from maxmargin.errors import MaxmarginError

    try:
        yield
    except MaxmarginError as error:
        fail(text(error.detail), status)
    except BrokenPipeError:  # typer ends quietly on this one
        raise
    except OSError as error:
        fail(f"Cannot use {error.filename or 'a file'}: {error.strerror}.", status)
