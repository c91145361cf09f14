"""Disk space set aside beside a SQLite file, since even a deletion must first be written."""

import os
from contextlib import suppress
from pathlib import Path

from maxmargin.runtime.memory import MB
from maxmargin_service.outages import check_room

RESERVE_BYTES = 8 * MB
STEP_BYTES = MB // 2  # whatever filled the disk may take what is released, so it goes in steps


class Reserve:
    def __init__(self, database_file: Path) -> None:
        self.folder = database_file.parent
        self._path = database_file.with_name(f"{database_file.name}-reserve")

    def make_room(self) -> None:
        """Releases a step if the disk is full."""
        try:
            check_room(self.folder)
        except OSError:
            with suppress(OSError):
                os.truncate(self._path, max(0, self._path.stat().st_size - STEP_BYTES))

    def refill(self) -> None:
        """Refills the reserve only once the disk has room to spare, or this would fill it again."""
        with suppress(OSError), self._path.open("ab") as file:
            if (lacking := RESERVE_BYTES - file.tell()) > 0:
                check_room(self.folder, lacking + 2 * STEP_BYTES)
                file.write(os.urandom(lacking))  # zeros take no room where files are compressed
