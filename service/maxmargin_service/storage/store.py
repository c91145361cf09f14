"""The interface of a store, and the logic that its kinds share."""

import fcntl
import logging
import re
import shutil
import tempfile
import time
from abc import ABC, abstractmethod
from collections.abc import Collection, Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

from maxmargin_service.errors import StoredFileError
from maxmargin_service.outages import check_room

ABANDONED_AFTER_S = 24 * 3600
IN_USE = "in-use"
WORKING_FOLDERS = ("inputs", "checkpoints")
KEY = re.compile(r"(\w+/)?\w[\w.-]*", re.ASCII)

logger = logging.getLogger(__name__)


class StoredFile(NamedTuple):
    key: str
    modified: float  # seconds since 1970


class Store(ABC):
    def __init__(self, scratch: Path) -> None:
        self._scratch = scratch
        self._scratch.mkdir(parents=True, exist_ok=True)

    @contextmanager
    def scratch(self) -> Iterator[Path]:
        """An empty local folder."""
        with tempfile.TemporaryDirectory(dir=self._scratch, ignore_cleanup_errors=True) as name:
            folder = Path(name)
            with (folder / "new").open("w") as lock:
                with suppress(OSError):  # without locks, only its age shows it to be abandoned
                    fcntl.flock(lock, fcntl.LOCK_EX)
                    (folder / "new").rename(folder / IN_USE)
                (folder / "files").mkdir()
                yield folder / "files"

    @contextmanager
    def writing(self, key: str) -> Iterator[Path]:
        """What is written to the path appears under the key whole and durable, or not at all."""
        with self.scratch() as folder:
            draft = folder / Path(_checked(key)).name
            yield draft
            self._publish(draft, key)

    @contextmanager
    def reading(self, key: str) -> Iterator[Path]:
        with _expecting(key), self._local_copy(_checked(key)) as path:
            yield path

    def size(self, key: str) -> int:
        with _expecting(key):
            return self._size(_checked(key))

    def delete(self, key: str) -> None:
        """Never fails: the registry has let go of the file, so the next clean-up takes it."""
        try:
            self._remove(_checked(key))
        except OSError as error:
            logger.warning("Could not delete %s from the store: %s", key, error)

    def delete_working_files(self, job_ids: Collection[str]) -> None:
        """Deletes the inputs and checkpoints that these ended jobs have left. It never fails."""
        with suppress(OSError):  # then the next clean-up takes them
            self.clear_abandoned_scratch()
            for folder in WORKING_FOLDERS if job_ids else ():
                for key, _ in self.files(folder):
                    if job_of(key) in job_ids:
                        self.delete(key)

    def check(self) -> None:
        """Raises `OSError` unless the store can be used."""
        check_room(self._scratch)

    def clear_abandoned_scratch(self) -> None:
        """A killed process leaves its scratch folder behind."""
        for folder in self._scratch.iterdir():
            with suppress(FileNotFoundError):
                if _is_abandoned(folder):
                    shutil.rmtree(folder, ignore_errors=True)

    @abstractmethod
    def files(self, folder: str) -> list[StoredFile]:
        """The files directly in a folder of the store."""

    @abstractmethod
    def _publish(self, draft: Path, key: str) -> None: ...

    @abstractmethod
    def _local_copy(self, key: str) -> AbstractContextManager[Path]: ...

    @abstractmethod
    def _size(self, key: str) -> int: ...

    @abstractmethod
    def _remove(self, key: str) -> None: ...


def job_of(key: str) -> str:
    """A job's file is `folder/job.suffix`, and an attempt's is `folder/job-attempt.suffix`."""
    return Path(key).stem.partition("-")[0]


@contextmanager
def _expecting(key: str) -> Iterator[None]:
    try:
        yield
    except FileNotFoundError:
        raise StoredFileError(
            f"The file {key} is missing from the store. Restore it from a backup."
        ) from None


def _is_abandoned(folder: Path) -> bool:
    try:
        with (folder / IN_USE).open("r+") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    except OSError:
        return folder.stat().st_mtime < time.time() - ABANDONED_AFTER_S
    return True


def _checked(key: str) -> str:
    if not KEY.fullmatch(key):
        raise ValueError(f"{key!r} could lead out of the store")
    return key
