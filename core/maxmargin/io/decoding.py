"""The one place where the bytes of users' data become text."""

from collections.abc import Iterator
from contextlib import contextmanager
from io import TextIOWrapper
from itertools import filterfalse
from typing import BinaryIO, TextIO

import chardet

from maxmargin.errors import InvalidInputError, advised, quoted
from maxmargin.runtime.memory import MB

SAMPLE_BYTES = 4 * MB


def encoding_of(file: BinaryIO) -> str:
    """chardet gets only the lines that are not ASCII, since the others would drown them."""
    sample = b""
    while len(sample) < SAMPLE_BYTES and (part := file.read(MB) + file.readline(MB)):
        if b"\0" in part or b"\x1b$" in part:  # UTF-16 and ISO 2022 only look like ASCII
            sample += part
        elif not part.isascii():
            lines = filterfalse(bytes.isascii, part.splitlines(keepends=True))
            sample = (sample or b"\n") + b"".join(lines)  # or "BMI" would start a bitmap
    # Among all the encodings that chardet knows, DOS's, IBM's and Apple's often win by mistake.
    found = chardet.detect(
        sample,
        max_bytes=len(sample) + 1,
        encoding_era=chardet.EncodingEra.MODERN_WEB | chardet.EncodingEra.LEGACY_ISO,
        prefer_superset=True,
        compat_names=False,
        empty_input_encoding="utf-8",
    )
    if found["encoding"] is None:
        raise InvalidInputError(
            "The file is neither text (CSV, JSON, ARFF, LIBSVM) nor Excel, Parquet or npz.",
            code="unknown_format",
        )
    return found["encoding"]


@contextmanager
def decoded(file: BinaryIO, encoding: str) -> Iterator[TextIO]:
    """Yields the text without its byte order mark, and closes the file. Line ends stay."""
    with file:
        try:
            text = TextIOWrapper(file, encoding, newline="")
        except LookupError as error:
            raise _undecodable(encoding, error) from None
        try:
            if text.read(1) != "\ufeff":
                text.seek(0)
            yield text
        except UnicodeError as error:
            raise _undecodable(encoding, error) from None


def _undecodable(encoding: str, error: Exception) -> InvalidInputError:
    reason = str(error)
    if isinstance(error, UnicodeDecodeError):  # whose position counts from the start of a buffer
        reason = f"{error.reason} in {error.object[max(0, error.start - 20) : error.end + 10]!r}"
    cause = f"The file cannot be read as {quoted(encoding)} ({reason})."
    remedy = "Name its encoding with ?encoding=, or save it as UTF-8."
    return InvalidInputError.of(advised("invalid_encoding", cause, remedy))
