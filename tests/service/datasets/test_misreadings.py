"""Kinds of file that a careless reader gets wrong without a word."""

import pickle
import random

import numpy as np
import pytest

from maxmargin.errors import InvalidInputError
from maxmargin.io.sources import read_table
from tests.service.datasets.files import as_csv, as_zip, read
from tests.service.harness import codes

DRAW = random.Random(0)
NOISE = [[round(DRAW.gauss(0, 1), 3) for _ in range(4)] for _ in range(30)]
SHUFFLED = DRAW.sample(range(300), 30)


def with_first_column(name, cells):
    return as_csv([[name, "a"], *([cell, row[0]] for cell, row in zip(cells, NOISE, strict=True))])


@pytest.mark.parametrize(
    ("name", "cells", "is_id"),
    [
        ("", SHUFFLED, True),
        ("Unnamed: 0", SHUFFLED, True),
        ("", [f"car {number}" for number in SHUFFLED], True),
        ("ticket", [7_345_678_901_234_567_001 + number for number in SHUFFLED], True),
        ("age", SHUFFLED, False),
        ("stamp", [1_700_000_000_000 + number for number in SHUFFLED], False),
    ],
)
def test_ids_are_told_from_measurements(name, cells, is_id):
    found = read(with_first_column(name, cells))
    assert [column["is_id"] for column in found["columns"]] == [is_id, False]
    assert str(found["preview"][0][found["names"][0]]) == str(cells[0])


def test_a_header_one_name_short_has_row_names_below_its_gap():
    lines = ['"u" "v"', *(f'"{at + 1}" {row[0]} {row[1]}' for at, row in enumerate(NOISE))]
    found = read("\n".join(lines))
    assert (found["names"][1:], found["n_rows"]) == (["u", "v"], 30)
    assert found["columns"][0]["is_id"]


@pytest.mark.parametrize(
    "names",
    [[0, 1, 2, 3], [2019, 2020, 2021, 2022], [400.5, 402.5, 404.5, 406.5], ["y", 1, 2, 3]],
)
def test_a_header_of_numbers_is_no_row(names):
    found = read(as_csv([names, *NOISE]))
    assert (found["names"], found["n_rows"]) == (list(map(str, names)), 30)


def test_a_first_row_of_numbers_is_no_header():
    found = read(as_csv(NOISE))
    assert (found["n_rows"], codes(found)) == (30, [])


def test_a_first_line_that_could_be_either_is_reported():
    found = read(as_csv([[word, word * 2] for word in "abcdefghijkl"]))
    assert codes(found) == ["header_guessed"]
    assert "header=" in found["warnings"][0]["detail"]


def test_names_that_repeat_or_differ_in_case_are_all_kept():
    found = read(as_csv([["V", "v", "v", "v_2"], *NOISE]))
    assert (found["names"], codes(found)) == (["V", "v", "v_3", "v_2"], ["repeated_names"])


@pytest.mark.parametrize("delimiter", "\t,;")
def test_stray_quotes_swallow_no_rows(delimiter):
    rows = [[str(at), f"pipe {at}", str(at % 2)] for at in range(30)]
    rows[4][1], rows[15][1] = '"bent pipe', 'pipe of 5"'
    text = "\n".join(delimiter.join(row) for row in [["n", "note", "ok"], *rows])
    found = read(text)
    assert (found["rows"], codes(found)) == (rows, ["stray_quotes"])
    assert read(text, quote='"')["n_rows"] == 19
    assert codes(read(text, quote='"')) == ["stray_quotes"]


def test_a_quoted_paragraph_is_one_cell():
    rows = [["1", "Dear all,\nsee below, please.\nThanks"], *([str(n), "Hi"] for n in range(9))]
    found = read(as_csv([["n", "mail"], *rows]))
    assert (found["rows"], codes(found)) == (rows, [])


@pytest.mark.parametrize(
    ("encoding", "words"),
    [
        ("cp1254", "ağaç güneş ışık çiçek öğretmen şehir yağmur"),
        ("cp1253", "θάλασσα ουρανός βιβλίο παράθυρο δρόμος ήλιος νερό"),
        ("cp1255", "שלום ספר חלון מים שמש דרך בית"),
        ("cp1256", "مدرسة كتاب نافذة طريق شمس ماء بيت"),
        ("cp1257", "ąžuolas žvaigždė šviesa knyga upė mėnulis širdis"),
        ("cp874", "โรงเรียน หนังสือ หน้าต่าง ถนน ดวงอาทิตย์ น้ำ บ้าน"),
        ("cp1250", "źródło książka słońce łódź miłość gęś żółw"),
        ("cp1251", "школа книга окно дорога солнце вода дом"),
    ],
)
def test_windows_code_pages(encoding, words):
    draw = random.Random(0)
    rows = [[" ".join(draw.sample(words.split(), 3)), str(at)] for at in range(60)]
    assert read(as_csv([["words", "n"], *rows]).encode(encoding))["rows"] == rows


@pytest.mark.parametrize(
    ("encoding", "names"),
    [
        ("cp1252", "Qualité,Durée,prix,poids"),
        ("cp1252", "BMI,Größe,Alter,Puls"),
        ("cp1250", "Wartość,Ilość,wiek,cena"),
        ("cp1254", "Sıcaklık,Basınç,nem,gün"),
        ("cp1257", "Amžius,Ūgis,svoris,metai"),
        ("cp932", "年齢,身長,体重,血圧"),
        ("iso2022_jp", "年齢,身長,体重,血圧"),
        ("utf-16", "Qualité,Durée,prix,poids"),
        ("ascii", "BMI,age,size,pulse"),
    ],
)
def test_a_header_alone_shows_the_code_page(encoding, names):
    text = as_csv([names.split(","), *NOISE * 5])
    assert read(text.encode(encoding))["names"] == names.split(",")


def test_one_accent_after_megabytes_of_ascii_is_found():
    rows = [["n", "dish"], *[[1, "soup " * 400]] * 1200, [2, "crème brûlée"]]
    assert read(as_csv(rows).encode("cp1252"))["rows"][-1] == ["2", "crème brûlée"]


def test_an_npz_s_labels_are_decoded_like_any_text(tmp_path):
    labels, path = ["côté", "coté", "côté"], tmp_path / "rows.npz"
    np.savez(path, x=np.eye(3), y=np.strings.encode(labels, "cp850"))
    assert read_table(path, encoding="cp850").contents.y.tolist() == labels
    np.savez(path, x=np.eye(3), y=np.strings.encode(labels, "utf-8"))
    assert read_table(path).contents.y.tolist() == labels


@pytest.mark.parametrize(
    ("header", "row"),
    [
        ("start,desk", "{0}:15 PM,{0}"),
        ("start;desk", "{0}:15 - 12:00;{0}"),
        ("start\tend\tdesk", "{0}:15\t12:00\t{0}"),
        ("desk\tstart time", "{0}\t{0}:15"),
        ("start", "{0}:15"),
        ("", "{0}:15 AM,{0},open"),
    ],
)
def test_times_are_no_libsvm(header, row):
    found = read("\n".join([header, *map(row.format, range(1, 12))]))
    assert (found["format"], found["n_rows"]) == ("csv", 11)


def test_fasttext_is_a_label_and_a_text():
    lines = ['__label__tea green, "hot"', "", "iced __label__tea __label__cold", "no label yet"]
    found = read("\r\n".join(lines), "drinks.txt")
    assert (found["format"], found["names"]) == ("fasttext", ["label", "text"])
    assert found["rows"] == [["tea", 'green, "hot"'], ["tea,cold", "iced"], ["", "no label yet"]]
    assert read("kind\tnote\n" + "__label__tea\tgreen\n" * 5)["names"] == ["kind", "note"]


def test_what_a_chat_or_a_script_leaves_around_a_table():
    assert read("```csv\n" + as_csv(NOISE) + "```\n")["n_rows"] == 30
    assert read('[{"a": 1}, {"a": 2}]', "rows.jsonl")["rows"] == [["1"], ["2"]]


@pytest.mark.parametrize("cell", ["{}.5 kg", "{}:15 PM", "{}h 5m"])
def test_measures_are_values_in_a_first_line(cell):
    rows = [[cell.format(at), f"plot {at}"] for at in range(1, 12)]
    for table in (rows, [["taken", "place"], *rows]):
        found = read(as_csv(table))
        assert (found["rows"], "header_guessed" in codes(found)) == (rows, False)
    for first in (cell.format(1), "-"):  # above plain numbers, neither is a row of units
        assert read(as_csv([["x", "place"], [first, "a"], [2, "b"], [3, "c"]]))["n_rows"] == 3
    assert read(as_csv([[cell.format(at) for at in range(1, 5)], *NOISE]))["header"]


def test_arff_and_json_lines_speak_in_lines():
    assert "in line 7" in read(ARFF + "1,2\n% a note\n1,7\n")["warnings"][0]["detail"]
    records = [f'{{"size": {at}}}\n\n' for at in range(40)]
    records[10] = '{"size": "ask"}\n'
    assert "line 21" in read("".join(records))["warnings"][0]["detail"]


def test_one_infinity_leaves_a_column_numeric():
    found = read(with_first_column("ratio", ["-inf", *(row[1] for row in NOISE[1:])]))
    column = found["columns"][0]
    assert (column["type"], column["n_missing"], codes(found)) == ("numeric", 1, ["infinite_cell"])


def test_markers_can_be_replaced():
    text = with_first_column("level", [-999, "", *(row[1] for row in NOISE[2:])])
    assert codes(read(text)) == ["likely_marker"]
    assert read(text, missing="-999.0")["columns"][0]["n_missing"] == 2
    text = with_first_column("region", ["NA", "EU", ""] * 10)
    assert read(text)["columns"][0]["n_missing"] == 20
    assert read(text, missing="")["columns"][0]["n_missing"] == 10


ARFF = "@relation r\n@attribute size real\n@attribute code {1,2,NA}\n@data\n"


def test_arff_keeps_its_declarations():
    found = read(ARFF + "% a note\n1.5,2\n?,NA\n{0 3}\n")
    assert found["preview"] == [
        {"size": 1.5, "code": "2"},
        {"size": None, "code": "NA"},
        {"size": 3, "code": "1"},  # a sparse row's gap is the first declared value
    ]
    assert codes(read(ARFF + "1,2\n1,7\n")) == ["odd_cell"]
    assert codes(read(ARFF + "1,2,{5}\n")) == ["skipped_weights"]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (ARFF + "1,2,3\n", "Line 5 has 3 value"),
        (ARFF + "{2 1}\n", "Line 5 has the index 2"),
        (ARFF.replace("real", "relational"), "Line 2 gives"),
        (ARFF.replace("@data\n", ""), "no line @data"),
        (as_zip(**{"a.csv": "a\n1", "b.csv": "b\n2"}), "one data file"),
        (rb'{"\ud800": 1}' + b"\n" + rb'{"b": 2}', "surrogate"),
        (pickle.dumps([1, 2], 4), "pickle"),
        (b"SQLite format 3\0" + bytes(99), "SQLite"),
        (b"MATLAB 5.0 MAT-file, Platform: x", "MATLAB"),
        (b"%PDF-1.7\n1 0 obj\n", "PDF"),
    ],
)
def test_a_refusal_names_its_cause(content, cause):
    with pytest.raises(InvalidInputError, match=cause):
        read(content)


def test_counts_of_days_are_reported_whatever_their_column_is_called():
    assert codes(read(with_first_column("joined", [45_000 + n for n in SHUFFLED]))) == [
        "date_as_number"
    ]
    assert codes(read(with_first_column("earned", [30_000 + 70 * n for n in SHUFFLED]))) == []
