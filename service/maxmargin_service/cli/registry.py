"""The commands that list and move models, and watch jobs."""

from pathlib import Path
from typing import Annotated, Any

import typer

from maxmargin_service.cli import display
from maxmargin_service.cli.connection import PANEL, AsJson, Ref, Url, connected, destination
from maxmargin_service.cli.failure import HELD, fail, reporting_errors

app = typer.Typer()


@app.command(rich_help_panel=PANEL)
def models(
    name: Annotated[str | None, typer.Argument(help="List this model's versions.")] = None,
    url: Url = None,
    as_json: AsJson = False,
) -> None:
    """List the models, or one model's versions."""
    with connected(url) as client:
        items = client.versions(name) if name else client.models()
    if as_json:
        display.show_json(items)
    elif name:
        display.show_table(
            ["version", "aliases", "type", "score", "warnings", "made (UTC)"], map(_version, items)
        )
    else:
        display.show_table(["name", "serves", "latest", "versions", "aliases"], map(_model, items))


def _model(model: dict[str, Any]) -> list[Any]:
    aliases = [f"{alias}={version}" for alias, version in model["aliases"].items()]
    return [*map(model.get, ("name", "version", "latest_version", "n_versions")), aliases]


def _version(version: dict[str, Any]) -> list[Any]:
    score = version["validation_score"]
    return [
        f"{version['version']}{' (held)' * bool(version['held'])}",
        version["aliases"],
        version["estimator"]["type"],
        score and f"{score['metric']} {display.text(score['value'])}",
        [warning["code"] for warning in version["warnings"]],
        display.moment(version["created_at"]),
    ]


@app.command(rich_help_panel=PANEL)
def jobs(
    job_id: Annotated[str | None, typer.Argument(metavar="[ID]", help="Show this job.")] = None,
    wait: Annotated[bool, typer.Option("--wait", help="Follow that job to its end.")] = False,
    cancel: Annotated[bool, typer.Option("--cancel", help="Cancel that job.")] = False,
    delete: Annotated[
        bool, typer.Option("--delete", help="Remove that job with its result, once it has ended.")
    ] = False,
    status: Annotated[str | None, typer.Option(help="List only jobs with this status.")] = None,
    model: Annotated[str | None, typer.Option(help="List only jobs of this model.")] = None,
    limit: Annotated[int, typer.Option(min=1, help="The most jobs to list.")] = 20,
    url: Url = None,
    as_json: AsJson = False,
) -> None:
    """List jobs, or follow, cancel or delete one."""
    if (wait or cancel or delete) and not job_id:
        fail("--wait, --cancel and --delete need a job's id.", status=2)
    if delete and (wait or cancel):
        fail("--delete takes a job that has ended. Wait for it, or cancel it, first.", status=2)
    with connected(url) as client:
        if job_id:
            job = client.job(job_id)
            if cancel:
                job.cancel()
            elif wait:
                job.wait(cancel_on_interrupt=False)
            elif delete:
                job.delete()
        items = [job.state] if job_id else client.jobs(status=status, model=model, limit=limit)
    if as_json:
        display.show_json(items[0] if job_id else items)
    elif delete:
        typer.echo(f"Deleted the job {items[0]['id']}.")
    else:
        display.show_table(["id", "kind", "model", "status", "made (UTC)"], map(_job, items))
    if job_id and not delete and items[0]["status"] == "failed":
        fail(display.text(items[0]["error"]["detail"]))


def _job(job: dict[str, Any]) -> list[Any]:
    status, progress = job["status"], job["progress"]
    if status == "running":
        status += f": {progress['stage']}, {progress['fraction']:.0%}"
    elif status == "failed":
        status += f": {job['error']['code']}"
    ref = "@".join(map(str, filter(None, [job["model"], job["version"]])))
    return [job["id"], job["kind"], ref, status, display.moment(job["created_at"])]


@app.command(rich_help_panel=PANEL)
def export(
    ref: Ref,
    file: Annotated[
        str | None, typer.Argument(help="By default NAME-VERSION.FORMAT; - for standard output.")
    ] = None,
    chosen: Annotated[
        str | None,
        typer.Option(
            "--format", help="maxmargin, onnx, libsvm or joblib; by default, as the file ends."
        ),
    ] = None,
    training_rows: Annotated[
        bool | None,
        typer.Option(
            help="Whether the file holds training rows.", show_default="if prediction needs them"
        ),
    ] = None,
    url: Url = None,
    as_json: AsJson = False,
) -> None:
    """Download a version. In the format maxmargin, another service can import it."""
    from maxmargin.runtime.file_formats import MODEL_FORMATS, format_of

    if as_json and file == "-":
        fail("--json and the model cannot share standard output. Name a file.", status=2)
    with reporting_errors(status=2):
        chosen = chosen or format_of(file or "", MODEL_FORMATS)
    with connected(url) as client:
        name, version = map(client.model(ref).describe(limit=1).get, ("name", "version"))
        file = file or Path(f"{name}-{version}.{chosen}").name
        model = client.model(f"{name}@{version}")
        model.export(destination(file), chosen, training_rows=training_rows)
    if as_json:
        display.show_json({"name": name, "version": version, "format": chosen, "file": file})
    elif file != "-":
        typer.echo(f"Wrote {name}@{version} to {display.text(file)}.", err=True)


@app.command("import", rich_help_panel=PANEL)
def import_model(
    name: Annotated[str, typer.Argument(help="The model to make a version of.")],
    file: Annotated[Path, typer.Argument(help="In the format maxmargin or LIBSVM's.")],
    range_file: Annotated[
        Path | None, typer.Option("--range", help="The range file of svm-scale, if that was used.")
    ] = None,
    url: Url = None,
    as_json: AsJson = False,
) -> None:
    """Make a version from a model file."""
    with connected(url) as client:
        model = client.import_file(name, file, range_file=range_file)
        if as_json:
            display.show_json(model.describe())
        else:
            typer.echo(f"Made {model.ref}.")
        is_held = bool(model.held)
    if is_held:
        raise typer.Exit(HELD)
