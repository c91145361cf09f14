"""The `maxmargin` command. Imports wait until a command needs them, so that each starts quickly."""

from typing import Annotated

import typer

from maxmargin.runtime import PREFIX
from maxmargin_service.cli import keys, libsvm, modelling, registry, review, serving, traffic

app = typer.Typer(
    help="Train support vector machines as background jobs, and serve them over HTTP.",
    epilog=f"Every setting is also an environment variable, {PREFIX}<NAME>.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
for commands in (serving, modelling, review, registry, traffic, keys, libsvm):
    app.add_typer(commands.app)


def _print_version(asked: bool) -> None:
    if asked:
        from maxmargin import __version__

        typer.echo(__version__)
        raise typer.Exit


@app.callback()
def common(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Show the version and exit.")
    ] = False,
) -> None:
    pass
