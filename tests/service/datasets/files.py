"""Tables written in each format, from a header and rows of plain values, and read back."""

import csv
import functools
import io
import json
import tempfile
import zipfile
from pathlib import Path

import openpyxl
import polars as pl

from maxmargin.io.formats import read_file
from maxmargin.io.reading import ReadOptions, Request
from maxmargin_service.settings import Settings


def as_csv(rows, **dialect):
    buffer = io.StringIO()
    csv.writer(buffer, **dialect).writerows(rows)
    return buffer.getvalue()


def as_xlsx(rows, *, edit=None, **other_sheets):
    book = openpyxl.Workbook()
    for name, sheet_rows in (other_sheets | {"Data": rows}).items():
        sheet = book.create_sheet(name)
        for row in sheet_rows:
            sheet.append(row)
    book.remove(book.worksheets[0])
    if edit:
        edit(book["Data"])
    buffer = io.BytesIO()
    book.save(buffer)
    return buffer.getvalue()


def records(rows):
    return [dict(zip(rows[0], row, strict=True)) for row in rows[1:]]


def columns(rows):
    return {name: values for name, *values in zip(*rows, strict=True)}


def as_json(rows):
    return json.dumps(records(rows))


def as_jsonl(rows):
    return "".join(json.dumps(record) + "\n" for record in records(rows))


def as_parquet(rows, **types):
    buffer = io.BytesIO()
    pl.DataFrame(columns(rows), schema_overrides=types, strict=False).write_parquet(buffer)
    return buffer.getvalue()


def as_zip(**members):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return buffer.getvalue()


def read(content, file_name="", chosen=None, settings=None, **options):
    """What an upload would answer, with the stored `rows`, but with no service."""
    with tempfile.TemporaryDirectory() as folder:
        path, stored = Path(folder, "upload"), Path(folder, "stored")
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        request = Request(path, ReadOptions(**options), settings or default_settings(), path.parent)
        dataset = read_file(request, chosen, file_name)
        answer, contents = dataset.describe(), dataset.contents
        contents.save(stored)
        if contents.kind == "table":
            cells = [column.stored for column in contents.load(stored, answer).each_column()]
            answer["rows"] = [[cell or "" for cell in row] for row in zip(*cells, strict=True)]
            answer["names"] = [column["name"] for column in answer["columns"]]
        return answer


@functools.cache
def default_settings():
    return Settings()
