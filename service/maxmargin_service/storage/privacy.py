"""Keeps what the service writes from the machine's other users."""

import os
import stat
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from sqlalchemy import make_url

from maxmargin_service.settings import Settings
from maxmargin_service.storage import is_in_bucket

OTHERS = stat.S_IRWXG | stat.S_IRWXO
# Only these are restricted, since the operator may keep other files beside them.
HOME_ENTRIES = ("admin-key", "api.mark", "scratch", "workers")
STORE_ENTRIES = (
    *("checkpoints", "datasets", "embeddings", "encoders", "inputs", "logs", "models"),
    *("results", "owner", "scratch"),
)
SQLITE_SUFFIXES = ("", "-wal", "-shm", "-reserve")


def make_private(settings: Settings) -> None:
    """Takes others' permissions off new files, and off those of an earlier release or a restore."""
    os.umask(OTHERS)
    _restrict_folder(settings.home, HOME_ENTRIES)
    if not is_in_bucket(settings):
        _restrict_folder(settings.storage_folder, STORE_ENTRIES)
    if (url := make_url(settings.database)).get_backend_name() == "sqlite":
        for suffix in SQLITE_SUFFIXES:
            _restrict(Path(f"{url.database}{suffix}"))


def _restrict_folder(folder: Path, entries: Iterable[str]) -> None:
    for name in entries:
        _restrict(folder / name, recursively=True)
    _restrict(folder)


def _restrict(path: Path, *, recursively: bool = False) -> None:
    """A folder is restricted after its contents, so a private one need not be read again."""
    # It may be absent, on a read-only disk, or a volume that belongs to root.
    with suppress(OSError):
        mode = path.stat().st_mode
        if mode & OTHERS and not mode & stat.S_ISVTX:  # a sticky folder is shared, as /tmp is
            for entry in path.iterdir() if recursively and stat.S_ISDIR(mode) else ():
                if not entry.is_symlink():
                    _restrict(entry, recursively=True)
            path.chmod(stat.S_IMODE(mode) & ~OTHERS)
