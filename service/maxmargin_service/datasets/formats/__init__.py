"""One reader for each file format. A new format is a new file and a line in `READERS`."""

import re
from collections.abc import Callable
from dataclasses import asdict
from pathlib import Path
from typing import NamedTuple

from maxmargin.errors import InvalidInputError, listed
from maxmargin_service.datasets.formats import (
    csv_file,
    excel_file,
    json_file,
    jsonl_file,
    libsvm_file,
    npz_file,
    parquet_file,
)
from maxmargin_service.datasets.formats.reading import Reading, Request, detect_encoding
from maxmargin_service.errors import InvalidRequestError

HEAD_BYTES = 1 << 16
CELLS = ("decimal", "date_order")  # the options of every table
WORKBOOK_START = re.compile(rb"PK.{28}(\[Content_Types\]|_rels/|xl/|docProps/)", re.DOTALL)
COMMENTS = re.compile(r"(\s*(//|/\*|#|```).*\n)*")  # the JSON reader refuses these by name
JSON_START = re.compile(r'\s*(\{\s*["}]|\[\s*([\[{]|\]\s*$)|\[\s*"[^\n]*\]\s*\n\s*\[)')


class Reader(NamedTuple):
    read: Callable[[Request], Reading]
    suffixes: tuple[str, ...]
    options: tuple[str, ...]


READERS: dict[str, Reader] = {
    "csv": Reader(csv_file.read, (".csv", ".tsv"), (*CELLS, "header", "encoding", "delimiter")),
    "excel": Reader(excel_file.read, (".xlsx", ".xlsm", ".xls"), (*CELLS, "header", "sheet")),
    "parquet": Reader(parquet_file.read, (".parquet", ".pq"), CELLS),
    "json": Reader(json_file.read, (".json",), (*CELLS, "header", "encoding")),
    "jsonl": Reader(jsonl_file.read, (".jsonl", ".ndjson"), (*CELLS, "header", "encoding")),
    "libsvm": Reader(
        libsvm_file.read, (".libsvm", ".svm"), ("encoding", "index_base", "n_features")
    ),
    "npz": Reader(npz_file.read, (".npz",), ()),
}

# Named, so that they are refused and never misread as CSV.
UNREADABLE = {
    "a lone npy array": rb"\x93NUMPY",
    "an OpenDocument file": rb"PK.{28}mimetypeapplication/vnd.oasis",
    "HTML or XML": rb"(?i)(\xef\xbb\xbf)?\s*<(\?xml|!doctype|html|table)\b",
}


def read_file(request: Request, chosen: str | None, file_name: str) -> tuple[str, Reading]:
    chosen = chosen or _detect(request.path, file_name)
    reader = READERS[chosen]
    for option, value in asdict(request.options).items():
        if value is not None and option not in reader.options:
            raise InvalidRequestError(
                f"{option} does not apply to this file, which is read as {chosen}. Leave it out, "
                "or name another format."
            )
    return chosen, reader.read(request)


def _detect(path: Path, file_name: str) -> str:
    with path.open("rb") as file:
        head = file.read(HEAD_BYTES)
    for what, start in UNREADABLE.items():
        if re.match(start, head, re.DOTALL):
            raise InvalidInputError(
                f"The file is {what}. Save it in one of the formats {listed(READERS)}.",
                code="unknown_format",
            )
    suffixes = Path(file_name.lower()).suffixes
    named = next(
        (name for name, reader in READERS.items() if {*reader.suffixes} & {*suffixes}), "csv"
    )
    if head.startswith(b"PK\x03\x04"):
        is_workbook = named == "excel" or WORKBOOK_START.match(head) or excel_file.is_workbook(path)
        return "excel" if is_workbook else "npz"
    if head.startswith(excel_file.XLS_START):
        return "excel"
    if head.startswith(b"PAR1") and (named == "parquet" or b"\0" in head):
        return "parquet"
    text = head.decode(detect_encoding(head), errors="replace").removeprefix("\ufeff")
    if JSON_START.match(COMMENTS.sub("", text, count=1)):
        return "jsonl" if named == "jsonl" or jsonl_file.resembles(text) else "json"
    if libsvm_file.resembles(text):
        return "libsvm"
    # Many programs export plain text under the name .xls.
    return "csv" if named == "excel" else named
