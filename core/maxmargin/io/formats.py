"""One reader for each file format. A new format is a new file and a line in `READERS`."""

import re
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from maxmargin.errors import InvalidRequestError, listed
from maxmargin.io import (
    arff_file,
    csv_file,
    excel_file,
    fasttext_file,
    json_file,
    jsonl_file,
    libsvm_file,
    npz_file,
    parquet_file,
)
from maxmargin.io.contents import Dataset
from maxmargin.io.other_formats import refuse_other_formats
from maxmargin.io.reading import Reading, ReadOptions, Request, read_text
from maxmargin.io.unpacking import ZIP_START, unpacked, unzipped, zip_names
from maxmargin.tables.contents import TableContents

HEAD_BYTES = 1 << 16
CELLS = ("decimal", "date_order", "missing", "case_sensitive")  # the options of every table
DIALECT = ("delimiter", "quote", "escape")
WORKBOOK_START = re.compile(rb"PK.{28}(\[Content_Types\]|_rels/|xl/|docProps/)", re.DOTALL)
COMMENTS = re.compile(r"(\s*(//|/\*|#|```).*\n)*")  # the JSON reader refuses these by name
JSON_START = re.compile(r'\s*(\{\s*["}]|\[\s*([\[{]|\]\s*$)|\[\s*"[^\n]*\]\s*\n\s*\[)')


class Reader(NamedTuple):
    read: Callable[[Request], Reading]
    suffixes: tuple[str, ...]
    options: tuple[str, ...]


READERS: dict[str, Reader] = {
    "csv": Reader(csv_file.read, (".csv", ".tsv"), (*CELLS, "header", "encoding", *DIALECT)),
    "excel": Reader(excel_file.read, (".xlsx", ".xlsm", ".xls"), (*CELLS, "header", "sheet")),
    "parquet": Reader(parquet_file.read, (".parquet", ".pq"), CELLS),
    "json": Reader(json_file.read, (".json",), (*CELLS, "header", "encoding")),
    "jsonl": Reader(jsonl_file.read, (".jsonl", ".ndjson"), (*CELLS, "header", "encoding")),
    "arff": Reader(arff_file.read, (".arff",), (*CELLS, "encoding")),
    "fasttext": Reader(fasttext_file.read, (), (*CELLS, "encoding")),
    "libsvm": Reader(
        libsvm_file.read, (".libsvm", ".svm"), ("encoding", "index_base", "n_features")
    ),
    "npz": Reader(npz_file.read, (".npz",), ("encoding",)),
}


def read_file(request: Request, chosen: str | None, file_name: str) -> Dataset:
    """`chosen` is a format. Without one, the content and then the file's name decide."""
    scratch, limits = request.scratch, request.limits
    path = unpacked(request.path, scratch, limits)
    if _zip_format(path, chosen or _by_suffix(file_name)) == "archive":
        path, file_name = unzipped(path, scratch, limits, request.notices)
        path = unpacked(path, scratch, limits)
    request = replace(request, path=path)
    chosen = chosen or _detect(request, file_name)
    reader = READERS[chosen]
    for option in ReadOptions.model_fields:
        if getattr(request.options, option) not in (None, "") and option not in reader.options:
            raise InvalidRequestError(
                f"{option} does not apply to this file, which is read as {chosen}. Leave it out, "
                "or name another format."
            )
    contents, inferred = reader.read(request)
    if isinstance(contents, TableContents) and contents.row_lines:
        inferred["row_lines"] = contents.row_lines
    if "encoding" in reader.options and chosen != "npz":  # in which only labels can be text
        inferred["encoding"] = request.encoding
    return Dataset(contents, {"format": chosen, "warnings": request.notices, **inferred})


def _head(path: Path) -> bytes:
    with path.open("rb") as file:
        return file.read(HEAD_BYTES)


def _by_suffix(file_name: str) -> str:
    suffixes = {*Path(file_name.lower()).suffixes}
    return next((name for name, reader in READERS.items() if suffixes & {*reader.suffixes}), "csv")


def _zip_format(path: Path, named: str) -> str | None:
    """Workbooks and npz are zips of their own. Any other is an archive around a data file."""
    if not ZIP_START.match(head := _head(path)):
        return None
    refuse_other_formats(head, names := zip_names(path), listed(READERS))
    if WORKBOOK_START.match(head) or excel_file.WORKBOOK in names:
        return "excel"
    if not names and named in ("excel", "npz"):  # whose reader will name the damage
        return named
    return "npz" if b".npy" in head[:100] or any(n.endswith(".npy") for n in names) else "archive"


def _detect(request: Request, file_name: str) -> str:
    head, named = _head(request.path), _by_suffix(file_name)
    if zipped := _zip_format(request.path, named):
        return "excel" if zipped == "excel" else "npz"
    refuse_other_formats(head, [], listed(READERS))
    if head.startswith(excel_file.XLS_START):
        return "excel"
    if head.startswith(b"PAR1") and (named == "parquet" or b"\0" in head):
        return "parquet"
    text = read_text(request, HEAD_BYTES)
    if JSON_START.match(COMMENTS.sub("", text, count=1)):
        is_named_so = named == "jsonl" and not re.match(r"\s*\[\s*\{", text)  # a whole array
        return "jsonl" if is_named_so or jsonl_file.resembles(text) else "json"
    if arff_file.resembles(text):
        return "arff"
    if fasttext_file.resembles(text):
        return "fasttext"
    if libsvm_file.resembles(text):
        return "libsvm"
    # Many programs export plain text under the name .xls.
    return "csv" if named == "excel" else named
