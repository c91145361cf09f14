"""One reader for each file format. A new format is a new file and a line in `READERS`."""

import re
from collections.abc import Callable
from dataclasses import asdict
from pathlib import Path
from typing import NamedTuple

from maxmargin.errors import InvalidInputError, listed
from maxmargin_service.datasets.formats import csv_file, libsvm_file, npz_file
from maxmargin_service.datasets.formats.reading import Reading, Request, detect_encoding
from maxmargin_service.datasets.schemas import Format

HEAD_BYTES = 1 << 16


class Reader(NamedTuple):
    read: Callable[[Request], Reading]
    suffixes: tuple[str, ...]
    options: tuple[str, ...]


READERS: dict[Format, Reader] = {
    "csv": Reader(csv_file.read, (".csv", ".tsv"), ("header", "encoding", "delimiter", "decimal")),
    "libsvm": Reader(
        libsvm_file.read, (".libsvm", ".svm"), ("encoding", "index_base", "n_features")
    ),
    "npz": Reader(npz_file.read, (".npz",), ()),
}

# Named, so that they are refused and never misread as CSV.
UNREADABLE = {
    "an Excel workbook": rb"\xd0\xcf\x11\xe0|PK.{28}(\[Content_Types\]|_rels/|xl/|docProps/)",
    "Parquet": rb"PAR1",
    "a lone npy array": rb"\x93NUMPY",
    "JSON": rb'(\xef\xbb\xbf)?\s*(\{\s*"|\[\s*[\[{])',
}


def read_file(request: Request, chosen: Format | None, file_name: str) -> tuple[Format, Reading]:
    chosen = chosen or _detect(request.path, file_name)
    reader = READERS[chosen]
    for option, value in asdict(request.options).items():
        if value is not None and option not in reader.options:
            raise InvalidInputError(
                f"{option} does not apply to this file, which is read as {chosen}. Leave it out, "
                "or name another format.",
                code="invalid_request",
            )
    return chosen, reader.read(request)


def _detect(path: Path, file_name: str) -> Format:
    with path.open("rb") as file:
        head = file.read(HEAD_BYTES)
    for what, start in UNREADABLE.items():
        if re.match(start, head, re.DOTALL):
            raise InvalidInputError(
                f"The file is {what}. Save it in one of the formats {listed(READERS)}.",
                code="unknown_format",
            )
    if head.startswith(b"PK\x03\x04"):
        return "npz"
    if libsvm_file.resembles(head.decode(detect_encoding(head), errors="replace")):
        return "libsvm"
    suffixes = Path(file_name.lower()).suffixes
    return next((name for name, own in READERS.items() if {*own.suffixes} & {*suffixes}), "csv")
