"""Tables written in each format, from a header and rows of plain values."""

import csv
import io
import json

import openpyxl
import polars as pl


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
