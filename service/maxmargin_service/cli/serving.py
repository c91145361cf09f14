"""The commands that run the service, and back it up."""

import errno
import logging
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from maxmargin.runtime import PREFIX
from maxmargin_service import defaults
from maxmargin_service.cli.failure import fail, reporting_errors
from maxmargin_service.processes.watchdog import start_parent_watchdog

if TYPE_CHECKING:
    from maxmargin_service.settings import Settings

STARTING_TIMEOUTS = 6  # times backend_timeout_s, for a database or a store that is still starting
STORE_RETRY_S = 60
UNWRITABLE = (errno.EROFS, errno.EACCES, errno.EPERM)

app = typer.Typer()
logger = logging.getLogger("maxmargin_service")


def _option(name: str, text: str) -> Any:
    return typer.Option(help=text, show_default=str(getattr(defaults, name.upper())))


Home = Annotated[Path | None, _option("home", "The folder for the database and the store.")]


@app.command()
def serve(
    host: Annotated[str | None, _option("host", "The address to listen on.")] = None,
    port: Annotated[int | None, _option("port", "The port; 0 picks a free one.")] = None,
    home: Home = None,
    workers: Annotated[int | None, _option("workers", "Fits to run at a time.")] = None,
    api_processes: Annotated[int | None, _option("api_processes", "Processes for HTTP.")] = None,
) -> None:
    """Run the API, with supervised training workers."""
    from maxmargin_service.processes.admin_key import with_admin_key
    from maxmargin_service.processes.supervisor import UnusableHomeError, listen, supervise

    settings = _configure(
        host=host, port=port, home=home, workers=workers, api_processes=api_processes
    )
    try:
        listener = listen(settings)
    except OSError as error:
        fail(f"Cannot listen on {settings.host}, port {settings.port}: {error.strerror}.")
    _prepare(settings)
    try:
        settings = with_admin_key(settings, listener.getsockname()[0])
    except OSError as error:
        fail(
            f"Cannot keep an admin key in {settings.home}: {error.strerror}. "
            "Set MAXMARGIN_API_KEYS."
        )
    try:
        supervise(settings, listener)
    except UnusableHomeError as error:
        fail(str(error))


@app.command()
def worker(
    home: Home = None, supervised: Annotated[bool, typer.Option(hidden=True)] = False
) -> None:
    """Run one training worker, on the same database and store as the API."""
    from maxmargin_service.processes.worker import run_worker

    settings = _configure(home=home)
    if supervised:
        start_parent_watchdog()
    else:
        _prepare(settings)
    with _exiting_if_unwritable():
        run_worker(settings)


@app.command()
def backup(
    folder: Annotated[Path, typer.Argument(help="A new folder for the copy.")], home: Home = None
) -> None:
    """Copy the database and the store. The service can keep running."""
    from sqlalchemy.exc import SQLAlchemyError

    from maxmargin_service.backend import Backend
    from maxmargin_service.operations.backup import back_up

    settings = _configure(home=home)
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


@app.command(hidden=True)
def api(socket: Annotated[int, typer.Option()]) -> None:
    from maxmargin_service.processes.api import run_api

    start_parent_watchdog()
    with _exiting_if_unwritable():
        run_api(_configure(), socket)


@contextmanager
def _exiting_if_unwritable() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        if error.errno not in UNWRITABLE:
            raise
        fail(f"Cannot write {error.filename}: {error.strerror}.", status=os.EX_CONFIG)


def _configure(**flags: Any) -> "Settings":
    from pydantic import ValidationError

    from maxmargin_service import logs
    from maxmargin_service.settings import Settings

    try:
        settings = Settings(**{name: value for name, value in flags.items() if value is not None})
    except ValidationError as error:
        fail("\n".join(f"The setting {e['loc'][0]} is wrong. {e['msg']}." for e in error.errors()))
    logs.configure(settings)
    return settings


def _prepare(settings: "Settings") -> None:
    from alembic.util import CommandError
    from sqlalchemy.exc import SQLAlchemyError

    from maxmargin_service.backend import Backend
    from maxmargin_service.database.migrate import fetch_misplaced, migrate
    from maxmargin_service.operations.housekeeping import claim_store
    from maxmargin_service.outages import check_room, retry
    from maxmargin_service.settings import SERVICE_LINK, Settings

    known = {*Settings.model_fields, "vector_path", "url"}  # the library reads those two
    known |= {"api_key"} if settings.has_keys else set()  # alone, it may be a typo of API_KEYS
    for name in os.environ:
        is_ours = name.startswith(PREFIX) and not SERVICE_LINK.fullmatch(name)
        if is_ours and name.removeprefix(PREFIX).lower() not in known:
            logger.warning("%s is not a setting, and has no effect", name)
    try:
        settings.home.mkdir(parents=True, exist_ok=True)
        if settings.database_url is None:
            check_room(settings.home, 0)  # SQLite's own error would not name the cause
            if settings.storage_folder.exists():  # a home that has been used
                fetch_misplaced(settings.database_file)
        backend = Backend.open(settings)
        backend.store.clear_abandoned_scratch()
        is_remote = backend.database.engine.name != "sqlite"  # so it may still be starting
        timeout_s = STARTING_TIMEOUTS * settings.backend_timeout_s
        retry(lambda: migrate(settings.database), timeout_s * is_remote)
        retry(lambda: claim_store(backend), timeout_s)
        backend.database.engine.dispose()
    except ModuleNotFoundError as error:
        extra = {"psycopg": "postgres", "obstore": "s3"}.get(error.name or "")
        if extra is None:
            raise
        fail(f"These settings need the extra `{extra}`: run pip install '.[{extra}]' in the clone.")
    except OSError as error:
        fail(f"Cannot use {error.filename or 'the store'}: {error.strerror}.")
    except SQLAlchemyError as error:
        fail(f"Cannot use the database: {error.__cause__ or error}")
    except CommandError as error:
        fail(f"The database comes from a later release. Upgrade Maxmargin. ({error})")
