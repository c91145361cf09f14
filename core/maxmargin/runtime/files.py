"""Writes a user's file whole or not at all."""

import os
import shutil
import tempfile
import uuid
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from pathlib import Path
from typing import BinaryIO, TypeAlias

from maxmargin.errors import InvalidInputError, printable

FilePath: TypeAlias = str | os.PathLike[str]
Target: TypeAlias = FilePath | BinaryIO

DESCRIPTOR_FOLDERS = ("/dev", "/dev/fd", "/proc/self/fd")  # as of /dev/stdout, which may be a file


@contextmanager
def scratch_file(name: str) -> Iterator[Path]:
    with tempfile.TemporaryDirectory() as folder:
        yield Path(folder) / name


def replacing(target: Target) -> AbstractContextManager[Path]:
    """Gives the path of a draft, which becomes the target's content if the block raises nothing.

    A file keeps its mode and its owner, and a symbolic link is followed. A stream, a pipe or a
    device gets a copy of the draft, in which a terminal's codes are escaped only for a terminal.
    """
    if not isinstance(target, str | os.PathLike):
        return _copying_to(nullcontext(target))
    path = Path(target)
    if str(path.parent) in DESCRIPTOR_FOLDERS or (path.exists() and not path.is_file()):
        return _copying_to(path.open("ab"))
    return _renaming_to(path)


def refuse_to_overwrite(target: FilePath, *inputs: FilePath) -> None:
    """Raises if the target is one of a command's inputs, under whatever name."""
    for source in map(Path, inputs):
        if Path(target).is_file() and source.exists() and source.samefile(target):
            raise InvalidInputError(
                f"Writing {target} would destroy the input, {source}. Name another file."
            )


@contextmanager
def _copying_to(opened: AbstractContextManager[BinaryIO]) -> Iterator[Path]:
    with opened as stream, scratch_file("draft") as draft:
        draft.touch()
        yield draft
        with draft.open("rb") as file:
            if stream.isatty():
                lines = (line.decode(errors="backslashreplace") for line in file)
                stream.writelines(printable(line, keep="\n").encode() for line in lines)
            else:
                shutil.copyfileobj(file, stream)
        stream.flush()


@contextmanager
def _renaming_to(target: Path) -> Iterator[Path]:
    real = Path(os.path.realpath(target))
    draft = real.with_name(f".{uuid.uuid4().hex}{target.suffix[:16]}")  # joblib reads the suffix
    try:
        before = None
        with suppress(FileNotFoundError), target.open("r+b"):  # a rename would ignore "read-only"
            before = target.stat()
        draft.touch(0o600 if before else 0o666, exist_ok=False)
        try:
            yield draft
            with draft.open("rb") as file:
                os.fsync(file.fileno())
            if before:
                with suppress(OSError):  # only root may give a file away, so the group goes first
                    os.chown(draft, -1, before.st_gid)
                    os.chown(draft, before.st_uid, -1)
                draft.chmod(before.st_mode)
            draft.replace(real)
        finally:
            draft.unlink(missing_ok=True)
    except OSError as error:
        if error.filename == str(draft):  # a name that the user does not know
            error.filename = str(target)
        raise


def rereadable(path: Path, scratch: Path) -> Path:
    """Returns the path itself, or for a pipe, which can be read only once, a copy in scratch."""
    if path.is_file():
        return path
    with path.open("rb") as pipe, (copy := scratch / "piped").open("wb") as file:
        shutil.copyfileobj(pipe, file)
    return copy
