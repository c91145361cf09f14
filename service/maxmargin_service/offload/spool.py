"""Bytes that wait: in memory while the process holds few of them, and beyond that on disk."""

import os
import tempfile
import threading
import weakref
from collections.abc import Iterator
from pathlib import Path
from typing import IO, ClassVar

from maxmargin.runtime.memory import MB

SMALL_BYTES = 1 << 17  # so little is parsed on the event loop, and never goes to disk
MAX_BYTES_IN_MEMORY = 64 * MB  # of all spools together


class Spool:
    """A spool is written first, and then read. Its file has no name, so a kill leaves nothing."""

    _in_memory: ClassVar[weakref.WeakSet["Spool"]] = weakref.WeakSet()
    _lock: ClassVar = threading.Lock()

    def __init__(self, folder: Path | None = None) -> None:
        """Without a folder, all of it stays in memory."""
        self._folder = folder
        self._chunks: list[bytes] = []
        self._file: IO[bytes] | None = None
        self.size = 0

    @property
    def is_small(self) -> bool:
        return self.size <= SMALL_BYTES

    def write(self, chunk: bytes) -> None:
        """Appends a chunk. This can wait for the disk, unless the spool stays small."""
        self._chunks.append(chunk)
        self.size += len(chunk)
        if self._file is None:
            if self.is_small or self._folder is None or self._fits_in_memory():
                return
            self._file = tempfile.TemporaryFile(dir=self._folder)  # noqa: SIM115
            weakref.finalize(self, self._file.close)
        self._file.writelines(self._chunks)
        self._file.flush()
        self._chunks.clear()

    def _fits_in_memory(self) -> bool:
        with self._lock:
            self._in_memory.add(self)
            if sum(spool.size for spool in self._in_memory) > MAX_BYTES_IN_MEMORY:
                self._in_memory.remove(self)
            return self in self._in_memory

    def __iter__(self) -> Iterator[bytes]:
        if self._file is None:
            yield from self._chunks
        else:
            for start in range(0, self.size, MB):
                yield os.pread(self._file.fileno(), MB, start)

    def read(self) -> bytes:
        return b"".join(self)

    def clear(self) -> None:
        """Frees the bytes now, since an error's traceback could keep the spool alive."""
        if self._file is not None:
            self._file.close()
        self._chunks, self._file, self.size = [], None, 0
