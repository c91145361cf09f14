"""The command that backs up a service."""

from pathlib import Path
from typing import Annotated

import typer

from maxmargin_service.cli.failure import fail, reporting_errors
from maxmargin_service.cli.serving import Home, _start

STORE_RETRY_S = 60

app = typer.Typer()


@app.command()
def backup(
    folder: Annotated[Path, typer.Argument(help="A new folder for the copy.")], home: Home = None
) -> None:
    """Copy the database and the store. The service can keep running."""
    from sqlalchemy.exc import SQLAlchemyError

    from maxmargin_service.backend import Backend
    from maxmargin_service.operations.backup import back_up

    settings = _start(home=home)
    if settings.database_url is None and not settings.database_file.is_file():
        fail(f"There is no database in {settings.home}. Name the service's home with --home.")
    if folder.exists():
        fail(f"{folder} exists already. Name a new folder.")
    with reporting_errors():
        try:
            lost = back_up(Backend.open(settings, store_retry_s=STORE_RETRY_S), folder.absolute())
        except SQLAlchemyError as error:
            fail(f"Cannot use the database: {error.__cause__ or error}")
    if lost:
        fail(f"The backup has all but these, which the store has lost: {', '.join(sorted(lost))}.")
