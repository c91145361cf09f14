"""The interface of a store, and the logic that its kinds share."""

import logging
import re
from abc import ABC, abstractmethod
from collections.abc import Collection, Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

from maxmargin_service.errors import StoredFileError
from maxmargin_service.outages import check_room
from maxmargin_service.storage.scratch import clear_abandoned, empty_folder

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

    def scratch(self) -> AbstractContextManager[Path]:
        return empty_folder(self._scratch)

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
        """Deletes a file that no row refers to. If that fails, the next clean-up takes it."""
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
        clear_abandoned(self._scratch)

    @abstractmethod
    def files(self, folder: str) -> list[StoredFile]:
        """Lists the files that are directly in a folder of the store."""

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


def _checked(key: str) -> str:
    if not KEY.fullmatch(key):
        raise ValueError(f"{key!r} could lead out of the store")
    return key
