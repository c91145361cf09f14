"""Excel, Parquet, JSON and JSON Lines give what the clean CSV file gives."""

import gzip
import json
import lzma
import math

import polars as pl
import pytest

from tests.service.datasets.files import (
    as_csv,
    as_json,
    as_jsonl,
    as_parquet,
    as_xlsx,
    columns,
    records,
)
from tests.service.datasets.xls import as_xls
from tests.service.harness import PENGUINS, codes, problem

TEXT = [line.split(",") for line in PENGUINS.splitlines()]
TYPED = [
    [None if cell == "NA" else json.loads(cell) if cell[0].isdigit() else cell for cell in row]
    for row in TEXT
]
HEADER = TEXT[0]
COMMAS = [[cell.replace(".", ",") for cell in row] for row in TEXT]
HALF_TYPED = TYPED[:100] + COMMAS[100:]
SHOUTED = records(TYPED)[:9] + [
    {f" {key.upper()}": value for key, value in reversed(row.items())} for row in records(TYPED)[9:]
]
BY_NUMBER = {name: dict(enumerate(values)) for name, values in columns(TYPED).items()}
WITH_NAN = [[math.nan if value is None else value for value in row] for row in TYPED]
QUERIES = records(TYPED)[::20]


SAME_MODEL = {
    "csv, as a German spreadsheet": (
        as_csv([["Pinguine"], [], *COMMAS], delimiter=";").encode("utf-16"),
        "csv",
    ),
    "xlsx with a title, a margin and merged cells": (
        as_xlsx(
            [["Penguins"], [], *([None, None, *row] for row in TYPED)],
            edit=lambda sheet: sheet.merge_cells("C4:C30"),
            Notes=[["read me"]],
        ),
        "excel",
    ),
    "xlsx, partly as text, in gzip": (gzip.compress(as_xlsx(HALF_TYPED)), "excel"),
    "parquet": (as_parquet(TYPED, island=pl.Categorical, bill_depth_mm=pl.Float32), "parquet"),
    "json, all as text": (as_json(TEXT), "json"),
    "json lines in xz": (lzma.compress(as_jsonl(TYPED).encode()), "jsonl"),
}
SAME_TABLE = {
    "xlsx, all as text": as_xlsx(TEXT),
    "xls": as_xls(TYPED),
    "parquet, all as text": gzip.compress(as_parquet(TEXT)),
    "json": as_json(TYPED),
    "json with NaN": as_json(WITH_NAN),
    "json in utf-16": as_json(TYPED).encode("utf-16"),
    "json, partly as text": as_json(HALF_TYPED),
    "json with keys in capitals": json.dumps(SHOUTED, indent=1),
    "json without nulls": json.dumps(
        [{key: value for key, value in row.items() if value is not None} for row in records(TYPED)]
    ),
    "json in a wrapper": json.dumps({"count": 344, "result": {"items": records(TYPED)}}),
    "json by column": json.dumps(columns(TYPED)),
    "json by column and row number": json.dumps(BY_NUMBER),
    "json by row number": json.dumps(dict(enumerate(records(TYPED)))),
    "json, split": json.dumps({"columns": HEADER, "data": TYPED[1:]}),
    "json arrays": json.dumps(TYPED),
    "json lines from Windows": as_jsonl(TYPED).replace("\n", "\r\n\r\n").encode("utf-8-sig"),
}


def essence(dataset):
    described = [column | {"label_type": None} for column in dataset["columns"]]
    return dataset["n_rows"], described, dataset["preview"]


@pytest.fixture(scope="module")
def clean(service):
    return service.upload(PENGUINS)


@pytest.mark.parametrize("variant", SAME_MODEL)
def test_every_format_gives_the_clean_files_model(service, penguins, variant):
    content, expected_format = SAME_MODEL[variant]
    dataset = service.upload(content)
    assert dataset["format"] == expected_format
    model = service.train(dataset=dataset["id"], target="species", validation="none")
    assert model.values(QUERIES) == pytest.approx(penguins.values(QUERIES), abs=1e-9)


@pytest.mark.parametrize("variant", SAME_TABLE)
def test_every_usual_shape_gives_the_clean_files_table(service, clean, variant):
    assert essence(service.upload(SAME_TABLE[variant])) == essence(clean)


def test_the_largest_sheet_is_read_unless_another_is_named(service):
    book = as_xlsx(TYPED[:9], Small=[["a", "b"], [1, 2]], Empty=[])
    largest = service.upload(book)
    assert (largest["sheet"], largest["sheets"]) == ("Data", ["Small", "Empty", "Data"])
    assert codes(largest) == ["other_sheets"]
    for sheet in ("small", 1):
        assert service.upload(book, sheet=sheet)["preview"] == [{"a": 1, "b": 2}]
    assert "'Small'" in problem(service.send_file(book, sheet=4), code="unknown_sheet")
    problem(service.send_file(book, sheet="Empty"), code="empty_file")


@pytest.mark.parametrize("write", [as_xlsx, as_xls, as_json, as_parquet])
def test_a_real_number_is_not_guessed_again(service, write):
    dataset = service.upload(write([["real", "text"], [1.234, "1,5"], [2.125, "2.000,25"]]))
    assert dataset["preview"] == [{"real": 1.234, "text": 1.5}, {"real": 2.125, "text": 2000.25}]


@pytest.mark.parametrize(
    ("write", "given", "expected"),
    [
        (as_json, ["0", "1"], ["0", "1"]),
        (as_jsonl, [0.0, 1.0], [0, 1]),
        (as_parquet, [False, True], [False, True]),
        (as_xlsx, [False, True], [False, True]),
        (as_xls, [False, True], [False, True]),
        (as_json, ["0.5", "1.5"], None),
    ],
)
def test_labels_keep_their_type(service, write, given, expected):
    rows = [["size", "label"], *([size, given[size > 2]] for size in range(6))]
    dataset = service.upload(write(rows))["id"]
    model = service.train(dataset=dataset, target="label", validation={"dataset": dataset})
    assert json.dumps(model.get()["classes"]) == json.dumps(expected)
    assert expected is None or model.get("metrics")["validation"]["accuracy"] == 1


@pytest.mark.parametrize("write", [as_json, as_parquet])
def test_nested_values_are_left_out_aloud(service, write):
    dataset = service.upload(write([["^a$", "tags", "place"], [1, [7], {"x": 1}]]))
    assert dataset["preview"] == [{"^a$": 1}]
    assert "'tags', 'place'" in dataset["warnings"][0]["detail"]


@pytest.mark.parametrize(
    ("content", "code", "cause"),
    [
        (as_xlsx(TYPED[:9])[:2000], "invalid_file", "Excel"),
        (b"\xd0\xcf\x11\xe0" + bytes(600), "invalid_file", "Excel"),
        (as_parquet(TYPED)[:900], "invalid_file", "Parquet"),
        (as_parquet([["a"], [1]]).replace(b"PAR1", b"PAR1\0", 1)[:-9], "invalid_file", "Parquet"),
        ('[{"a": 1},\n{"a": 2,}]', "invalid_file", "line 2"),
        ('{"a": 1}\n{"a": 2}\n{"a": ', "invalid_file", "line 3"),
        ('// saved today\n[{"a": 1}]', "invalid_file", "not JSON: Expecting value at line 1"),
        ('[{"a": 1}, 2]', "invalid_file", "Row 1"),
        ('[{"a": "\\ud800"}]', "invalid_file", "surrogate"),
        ("[" * 100_000, "invalid_file", "recursion"),
        ('{"train": [{"a": 1}], "test": [{"a": 2}]}', "invalid_file", "'train', 'test'"),
        ('{"a": [1, 2], "b": [1]}', "invalid_file", "'b' has 1"),
        ('{"a": {"x": 1}, "b": {"x": 2}}', "invalid_file", "not clear"),
        ('[{"a": 1, "a": 2}]', "duplicate_column", "'a' twice"),
        ('[{"a": [1]}]', "nested_values", "'a'"),
        ("[[1, 2], [3]]", "ragged_row", "Row 1"),
        ("[]", "empty_file", "no rows"),
    ],
)
def test_a_faulty_or_ambiguous_file_is_refused_with_the_cause(service, content, code, cause):
    assert cause in problem(service.send_file(content), code=code)


def test_a_small_file_that_stands_for_a_huge_table_is_refused(service):
    def stray(sheet):
        sheet["XFD1048576"] = "x"

    def formatted(sheet):
        sheet["XFD1048576"].number_format = "0.00"

    assert "1048576 rows" in problem(service.send_file(as_xlsx(TYPED[:3], edit=stray)), 413)
    assert service.upload(as_xlsx(TYPED[:3], edit=formatted))["n_rows"] == 2
    every_key_new = json.dumps([{f"k{number}": 1} for number in range(150_000)])
    assert "150000 rows" in problem(service.send_file(every_key_new), 413)
