"""The commands that decide which version answers, and show how it does."""

from typing import Annotated, Any

import typer

from maxmargin_service.cli import display
from maxmargin_service.cli.connection import (
    PANEL,
    AsJson,
    DataFile,
    Reading,
    Url,
    connected,
    pairs,
    source,
)
from maxmargin_service.cli.failure import fail

LIVE_METRICS = ("roc_auc", "r2", "micro_f1", "accuracy", "outlier_share")

app = typer.Typer()

Name = Annotated[str, typer.Argument(help="The model.")]
Moment = Annotated[str | None, typer.Option(help="A date or a time, by default in UTC.")]


@app.command(rich_help_panel=PANEL)
def promote(
    ref: Annotated[str, typer.Argument(help="name@version; a bare name means its latest version.")],
    alias: Annotated[str, typer.Option(help="The alias to point at it.")] = "production",
    canary: Annotated[
        float | None, typer.Option(help="Give it only this share of the alias's requests, as 0.1.")
    ] = None,
    shadow: Annotated[
        bool, typer.Option("--shadow", help="Let it only predict beside the alias's version.")
    ] = False,
    log: Annotated[
        bool | None,
        typer.Option(help="Keep the alias's rows and answers.", show_default="as it is"),
    ] = None,
    force: Annotated[
        bool, typer.Option("--force", help="Serve it though it is held or would break callers.")
    ] = False,
    url: Url = None,
    as_json: AsJson = False,
) -> None:
    """Point an alias at a version, to release it or to roll back. That ends a canary or shadow."""
    if canary is not None and shadow:
        fail("A version is either a canary or a shadow.", status=2)
    fields: dict[str, Any] = {"force": force, "log": log}
    with connected(url) as client:
        model = client.model(ref if "@" in ref else f"{ref}@latest")
        if canary is not None or shadow:
            trial, name = model.version, model.name
            now = next((one for one in client.aliases(name) if one["alias"] == alias), None)
            if now is None:
                fail(f"Point {alias} at the present version first: maxmargin promote {name}@N.")
            other = "canary" if shadow else "shadow"
            if now[other] and trial != (now[other]["version"] if shadow else now[other]):
                fields[other] = now[other]
            fields |= (
                {"shadow": trial} if shadow else {"canary": {"version": trial, "share": canary}}
            )
            model = client.model(f"{name}@{now['version']}")
        pointed = model.promote(alias, **fields)
    if as_json:
        display.show_json(pointed)
    else:
        words = ["{name}@{alias} is now version {version}".format_map(pointed), *_split(pointed)]
        typer.echo(f"{', '.join(words)}.")


def _split(alias: dict[str, Any]) -> list[str]:
    words = (
        ["with canary {version} at {share:.0%}".format_map(alias["canary"])]
        if alias["canary"]
        else []
    )
    words += [f"with shadow {alias['shadow']}"] if alias["shadow"] else []
    return words + ["logged"] * alias["log"]


@app.command(rich_help_panel=PANEL)
def history(name: Name, url: Url = None, as_json: AsJson = False) -> None:
    """List the moves of a model's aliases."""
    with connected(url) as client:
        moves = client.history(name)
    if as_json:
        return display.show_json(moves)
    fields = ("alias", "from_version", "to_version", "key", "overridden")
    rows = (
        [display.moment(one["created_at"]), *map(one.get, fields), _split(one)] for one in moves
    )
    return display.show_table(
        ["when (UTC)", "alias", "from", "to", "key", "forced", "traffic"], rows
    )


@app.command(rich_help_panel=PANEL)
def outcomes(
    name: Name,
    file: DataFile,
    ids: Annotated[str, typer.Option(help="The column of the ids that predict got.")] = "id",
    target: Annotated[
        str | None, typer.Option(help="The column of outcomes.", show_default="the model's target")
    ] = None,
    reading: Reading = None,
    url: Url = None,
    as_json: AsJson = False,
) -> None:
    """Report what came true for logged predictions."""
    with connected(url) as client:
        recorded = client.outcomes(name, ids, target, data=source(file), reading=pairs(reading))
    if as_json:
        display.show_json(recorded)
    else:
        typer.echo(f"Recorded {recorded['n_outcomes']:,} outcomes.")


@app.command(rich_help_panel=PANEL)
def live(
    name: Name, since: Moment = None, until: Moment = None, url: Url = None, as_json: AsJson = False
) -> None:
    """Show each version's real score and drift, from the log of its predictions."""
    with connected(url) as client:
        items = client.live(name, since=since, until=until)
    if as_json:
        display.show_json(items)
    elif items:
        headings = ["version", "predictions", "outcomes", "score", "agreement", "moved columns"]
        display.show_table(headings, map(_live, items))
    else:
        typer.echo("No prediction was logged. `maxmargin promote NAME@N --log` starts that.")


def _live(item: dict[str, Any]) -> list[Any]:
    scores = item["metrics"] or {}
    metric = next((name for name in LIVE_METRICS if scores.get(name) is not None), None)
    score = metric and f"{metric} {display.text(scores[metric])}"
    if error := scores.get("standard_errors", {}).get(metric):
        score = f"{score} ± {error:.2g}"
    moved = [column["name"] for column in item["drift"] or () if column["moved"]]
    counts = map(item.get, ("version", "n_predictions", "n_outcomes"))
    return [*counts, score, item["agreement"], moved]
