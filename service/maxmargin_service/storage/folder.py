"""A store in a folder."""

import os
from contextlib import AbstractContextManager, nullcontext, suppress
from pathlib import Path

from maxmargin_service.storage.store import Store, StoredFile


class FolderStore(Store):
    def __init__(self, folder: Path) -> None:
        super().__init__(folder / "scratch")  # on the same disk, so that a rename is atomic
        self._folder = folder

    def files(self, folder: str) -> list[StoredFile]:
        found = []
        for path in self._folder.glob(f"{folder}/*"):
            with suppress(FileNotFoundError):
                found.append(StoredFile(f"{folder}/{path.name}", path.stat().st_mtime))
        return found

    def _publish(self, draft: Path, key: str) -> None:
        target = self._folder / key
        _flush(draft)
        target.parent.mkdir(parents=True, exist_ok=True)
        draft.replace(target)
        _flush(target.parent)

    def _local_copy(self, key: str) -> AbstractContextManager[Path]:
        return nullcontext(self._folder / key)

    def _size(self, key: str) -> int:
        return (self._folder / key).stat().st_size

    def _remove(self, key: str) -> None:
        (self._folder / key).unlink(missing_ok=True)


def _flush(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
