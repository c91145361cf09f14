"""Temporary folders that are locked while in use, so that those of killed processes can be told."""

import fcntl
import shutil
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

ABANDONED_AFTER_S = 24 * 3600
IN_USE = "in-use"


@contextmanager
def empty_folder(parent: Path, prefix: str = "") -> Iterator[Path]:
    with tempfile.TemporaryDirectory("", prefix, parent, ignore_cleanup_errors=True) as name:
        folder = Path(name)
        with (folder / "new").open("w") as lock:
            with suppress(OSError):  # without locks, only its age shows it to be abandoned
                fcntl.flock(lock, fcntl.LOCK_EX)
                (folder / "new").rename(folder / IN_USE)
            (folder / "files").mkdir()
            yield folder / "files"


def clear_abandoned(parent: Path, prefix: str = "") -> None:
    for folder in parent.glob(f"{prefix}*"):
        with suppress(FileNotFoundError):
            if _is_abandoned(folder):
                shutil.rmtree(folder, ignore_errors=True)


def _is_abandoned(folder: Path) -> bool:
    try:
        with (folder / IN_USE).open("r+") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    except OSError:
        return folder.stat().st_mtime < time.time() - ABANDONED_AFTER_S
    return True
