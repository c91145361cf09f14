"""The store of data sets, job inputs and model files. Keys are made from ids, never from names."""

import os
import shutil
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from maxmargin_service.errors import StoredFileError

ABANDONED_AFTER_S = 24 * 3600


class Store:
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._scratch = folder / "scratch"  # on the same disk, so that a rename is atomic
        self._scratch.mkdir(parents=True, exist_ok=True)

    @contextmanager
    def scratch(self) -> Iterator[Path]:
        with tempfile.TemporaryDirectory(dir=self._scratch) as folder:
            yield Path(folder)

    @contextmanager
    def writing(self, key: str) -> Iterator[Path]:
        """What is written to the path appears under the key whole and on disk, or not at all."""
        target = self._folder / key
        with self.scratch() as folder:
            draft = folder / target.name
            yield draft
            _flush(draft)
            target.parent.mkdir(parents=True, exist_ok=True)
            draft.replace(target)
            _flush(target.parent)

    @contextmanager
    def reading(self, key: str) -> Iterator[Path]:
        try:
            yield self._folder / key
        except FileNotFoundError:
            raise StoredFileError(
                f"The file {key} is missing from the store. Restore it from a backup."
            ) from None

    def delete(self, key: str) -> None:
        (self._folder / key).unlink(missing_ok=True)

    def check(self) -> None:
        """Raises `OSError` unless the store can be written."""
        with self.scratch():
            pass

    def clear_abandoned_scratch(self) -> None:
        """A killed process leaves its scratch folder behind."""
        for folder in self._scratch.iterdir():
            with suppress(FileNotFoundError):
                if folder.stat().st_mtime < time.time() - ABANDONED_AFTER_S:
                    shutil.rmtree(folder)


def _flush(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
