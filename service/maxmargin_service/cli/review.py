"""The commands with which a reviewer reads a model."""

from pathlib import Path
from typing import Annotated, Literal

import typer

from maxmargin_service.cli import display
from maxmargin_service.cli.connection import (
    PANEL,
    AsJson,
    By,
    Reading,
    Ref,
    Url,
    connected,
    destination,
    pairs,
    source,
)
from maxmargin_service.cli.failure import fail, reporting_errors

app = typer.Typer()

Column = Annotated[str | None, typer.Option(help="By default, the most important columns.")]
Plot = Literal[
    "importance", "effects", "roc", "precision_recall", "calibration", "confusion", "residuals"
]


@app.command(rich_help_panel=PANEL)
def effects(
    ref: Ref,
    column: Column = None,
    label: Annotated[str | None, typer.Option(help="The class, of several.")] = None,
    url: Url = None,
    as_json: AsJson = False,
) -> None:
    """Show how the mean prediction moves along a column's values."""
    with connected(url) as client:
        items = client.model(ref).effects(column, label=label)
        if as_json:
            display.show_json(items)
            return
        for effect in items:
            display.show_effect(effect)
            typer.echo()


@app.command(rich_help_panel=PANEL)
def report(
    ref: Ref,
    file: Annotated[
        Path | None, typer.Argument(help="Labelled rows to test it on too.", allow_dash=True)
    ] = None,
    by: By = None,
    output: Annotated[str, typer.Option("--output", "-o", metavar="FILE")] = "-",
    reading: Reading = None,
    url: Url = None,
) -> None:
    """Write the model card, as HTML on standard output."""
    from maxmargin.runtime.files import refuse_to_overwrite

    if by and file is None:
        fail("--by needs a file of labelled rows.", status=2)
    with reporting_errors(status=2):
        refuse_to_overwrite(output, *[source(file)] if file and output != "-" else [])
    with connected(url) as client:
        tested = {"data": source(file), "by": by or [], "reading": pairs(reading)} if file else {}
        client.model(ref).report(destination(output), **tested)


@app.command(rich_help_panel=PANEL)
def plot(
    ref: Ref,
    kind: Plot,
    output: Annotated[Path, typer.Argument(help="A .png, .svg or .pdf file.")],
    url: Url = None,
) -> None:
    """Draw one of the model's plots. It needs the extra "plots"."""
    if output.suffix.lower() not in (".png", ".svg", ".pdf"):
        fail("End the file's name in .png, .svg or .pdf.", status=2)
    with connected(url) as client:
        from maxmargin import plots
        from maxmargin.runtime.files import replacing

        figure = getattr(plots, kind)(client.model(ref))
        with replacing(output) as draft:
            figure.savefig(draft)
