"""LIBSVM's three programs, with their flags, files and result lines. They need no service."""

from importlib import import_module

import typer

from maxmargin_service.cli.failure import reporting_errors

app = typer.Typer()


def _add(name: str, summary: str) -> None:
    """Adds a command that parses its own flags, since some, such as -w3, have no fixed name."""

    @app.command(
        f"svm-{name}",
        help=summary,
        rich_help_panel="In place of LIBSVM",
        add_help_option=False,
        context_settings={"allow_extra_args": True, "ignore_unknown_options": True},
    )
    def command(context: typer.Context) -> None:
        with reporting_errors():
            import_module(f"{__name__}.{name}").run(context.args)


_add("train", "Train on a LIBSVM file, or cross-validate.")
_add("predict", "Predict a LIBSVM file with a LIBSVM model.")
_add("scale", "Scale a LIBSVM file's features to a range.")
