"""The commands that take a file of data."""

from pathlib import Path
from typing import Annotated, Any

import typer

from maxmargin_service.cli import display
from maxmargin_service.cli.connection import (
    PANEL,
    AsJson,
    By,
    DataFile,
    Reading,
    Ref,
    Url,
    connected,
    destination,
    fields,
    pairs,
    source,
)
from maxmargin_service.cli.failure import HELD, reporting_errors

LOG = "@log"

app = typer.Typer()

Target = Annotated[
    list[str] | None, typer.Option(help="The column to predict; several for labels.")
]
Settings = Annotated[
    list[str] | None,
    typer.Option(
        "--set", metavar="FIELD=VALUE", help="Any field of the request, as estimator.C=10."
    ),
]
Threshold = Annotated[float | None, typer.Option(help="The value from which a row is positive.")]


def _one_or_all(names: list[str] | None) -> Any:
    return names[0] if names and len(names) == 1 else names


@app.command(rich_help_panel=PANEL)
def train(
    name: Annotated[str, typer.Argument(help="The model to make a version of.")],
    file: Annotated[
        Path,
        typer.Argument(
            help=f"A table or a matrix; - for standard input; {LOG} for the model's logged rows.",
            allow_dash=True,
        ),
    ],
    target: Target = None,
    ignore: Annotated[list[str] | None, typer.Option(help="A column to leave out.")] = None,
    search: Annotated[
        str | None,
        typer.Option(help="auto tunes C and gamma; best tunes more; none fits a plain model."),
    ] = None,
    goal: Annotated[str | None, typer.Option(help="The metric that matters, such as f1.")] = None,
    kernel: Annotated[str | None, typer.Option(help="Such as rbf or linear.")] = None,
    probability: Annotated[
        bool, typer.Option("--probability", help="Fit probabilities too.")
    ] = False,
    time_limit: Annotated[float | None, typer.Option(help="In seconds.")] = None,
    like: Annotated[
        str | None, typer.Option(help="A version whose settings are the defaults.")
    ] = None,
    settings: Settings = None,
    reading: Reading = None,
    url: Url = None,
    as_json: AsJson = False,
) -> None:
    """Train a model, and show its score beside its baselines. The status is 3 if it is held."""
    from maxmargin.client import ServiceError

    named = {"target": _one_or_all(target), "ignore": ignore, "search": search}
    named |= {"like": like, "goal.metric": goal, "time_limit_s": time_limit}
    named |= {"estimator.kernel": kernel, "estimator.probability": probability or None}
    body = fields(settings, named)
    with connected(url) as client:
        is_log = str(file) == LOG
        data = client.dataset_from_log(name) if is_log else source(file)
        model = client.train(name, data, reading=pairs(reading), **body)
        version, metrics = model.describe(), model.metrics()
        try:
            importance = model.importance(limit=display.SHOWN_COLUMNS)
        except ServiceError as error:
            if error.code != "needs_retraining":  # as for a model without validation
                raise
            importance = []
        if as_json:
            display.show_json(version | {"metrics": metrics, "importance": importance})
        else:
            display.show_verdict(version, metrics, importance)
    if version["held"]:
        raise typer.Exit(HELD)


@app.command(rich_help_panel=PANEL)
def predict(
    ref: Ref,
    file: DataFile,
    keep: Annotated[list[str] | None, typer.Option(help="A column to copy, such as an id.")] = None,
    output: Annotated[
        str, typer.Option("--output", "-o", metavar="FILE", help="A .csv, .parquet or .json file.")
    ] = "-",
    threshold: Threshold = None,
    interval: Annotated[
        float | None, typer.Option(help="Add a regressor's intervals, as 0.9.")
    ] = None,
    reasons: Annotated[int | None, typer.Option(help="Add so many reasons for each row.")] = None,
    min_probability: Annotated[
        float | None, typer.Option(help="Give no answer where no class has this probability.")
    ] = None,
    top_k: Annotated[int | None, typer.Option(help="Add so many likeliest classes.")] = None,
    least_certain: Annotated[
        int | None, typer.Option(help="List only so many rows, the least certain first.")
    ] = None,
    settings: Settings = None,
    reading: Reading = None,
    url: Url = None,
    as_json: AsJson = False,
) -> None:
    """Predict each row of a file, as CSV on standard output."""
    from maxmargin.runtime.file_formats import TABLE_FORMATS, format_of
    from maxmargin.runtime.files import refuse_to_overwrite, replacing

    target = destination(output)
    with reporting_errors(status=2):
        chosen = format_of(target, ["json"] if as_json else [*TABLE_FORMATS, "json"])
        if isinstance(target, str):
            refuse_to_overwrite(target, source(file))
    named = {"keep": keep, "threshold": threshold, "interval": interval, "reasons": reasons}
    named |= {"min_probability": min_probability, "top_k": top_k, "least_certain": least_certain}
    body = fields(settings, named)
    with connected(url) as client:
        model, body["reading"] = client.model(ref), pairs(reading)
        if chosen == "json":
            table = model.score(source(file), **body)
            with replacing(target) as draft:
                table.write_json(draft)
        else:
            model.save_scores(source(file), target, chosen, **body)


@app.command(rich_help_panel=PANEL)
def evaluate(
    ref: Ref,
    file: DataFile,
    target: Target = None,
    threshold: Threshold = None,
    by: By = None,
    reading: Reading = None,
    url: Url = None,
    as_json: AsJson = False,
) -> None:
    """Measure a model on a file that has the true answers."""
    body = fields(None, {"target": _one_or_all(target), "threshold": threshold, "by": by})
    with connected(url) as client:
        model = client.model(ref)
        model.describe(limit=1)
        scores = model.evaluate(client.upload(source(file), **pairs(reading)), **body)
        (display.show_json if as_json else display.show_scores)(scores)


@app.command(rich_help_panel=PANEL)
def compare(
    name: Annotated[str, typer.Argument(help="The model.")],
    file: DataFile,
    champion: Annotated[
        str | None, typer.Option(help="A version or an alias.", show_default="the served version")
    ] = None,
    challenger: Annotated[str, typer.Option(help="A version or an alias.")] = "latest",
    metric: Annotated[str | None, typer.Option(help="By default the challenger's own.")] = None,
    target: Target = None,
    reading: Reading = None,
    url: Url = None,
    as_json: AsJson = False,
) -> None:
    """Say which of two versions is better, on labelled rows that neither was trained on."""
    body = fields(None, {"target": _one_or_all(target), "metric": metric})
    with connected(url) as client:
        versions = [champion or client.model(name).version, challenger]
        result = client.compare(name, versions, source(file), reading=pairs(reading), **body)
        (display.show_json if as_json else display.show_comparison)(result)
