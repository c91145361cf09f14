import bz2
import gzip
import lzma
import re
import unicodedata

import pytest

from tests.service.datasets.files import as_zip
from tests.service.harness import PENGUINS, codes, problem

HEADER, *ROWS = PENGUINS.replace("Dream", "Rêve à Noël").splitlines()
CLEAN = "\n".join([HEADER, *ROWS]) + "\n"


def decimal_commas(text, delimiter):
    return re.sub(r"(\d)\.(\d)", r"\1,\2", text.replace(",", delimiter))


def quote_all(line):
    return ",".join(f'"{cell}"' for cell in line.split(","))


SAME_TABLE = {
    "windows": CLEAN.replace("\n", "\r\n").encode("utf-8-sig"),
    "old mac": CLEAN.replace("\n", "\r"),
    "cp1252": CLEAN.encode("cp1252"),
    "utf-16 with tabs": CLEAN.replace(",", "\t").encode("utf-16"),
    "pipes": CLEAN.replace(",", "|"),
    "semicolons and decimal commas": decimal_commas(CLEAN, ";"),
    "quoted decimal commas": re.sub(r"(\d+)\.(\d+)", r'"\1,\2"', CLEAN),
    "thousands": re.sub(r",([3-6])(\d{3}),", r',"\1,\2",', CLEAN),
    "thousands with points": re.sub(r";([3-6])(\d{3});", r";\1.\2;", decimal_commas(CLEAN, ";")),
    "all quoted": "\n".join(map(quote_all, CLEAN.splitlines())),
    "padded": CLEAN.replace(",", " , "),
    "padded and quoted": "\n".join(map(quote_all, CLEAN.splitlines())).replace(",", "  , "),
    "empty rows": "\n\n" + CLEAN.replace("\n", "\n,,,,,,,\n\n", 5),
    "trailing separators": CLEAN.replace("\n", ",\n"),
    "blanks for NA": CLEAN.replace("NA", ""),
    "other markers": CLEAN.replace("NA,NA", "?,#DIV/0!").replace("NA", "null"),
    "later rows decomposed": CLEAN[:3000] + unicodedata.normalize("NFD", CLEAN[3000:]),
    "gzip": gzip.compress(CLEAN.encode()),
    "xz": lzma.compress(CLEAN.encode()),
    "bz2": bz2.compress(CLEAN.encode()),
    "zip from a Mac": as_zip(**{"d/": "", "d/birds.csv": CLEAN, "__MACOSX/d/._birds.csv": "x"}),
    "trailing separators below the header": "\n".join([HEADER, *(row + "," for row in ROWS)]),
    "trailing separators on most lines": CLEAN.replace("\n", ",\n", 300),
    "single quotes": re.sub(r"([A-Za-z][^,\n]*)", r"'\1'", CLEAN),
}
SAME_TABLE_WITH_A_WARNING = {
    "title": "Penguins of the Palmer Archipelago\nExported on Monday, by the station\n\n" + CLEAN,
    "padded title": "Penguins,,,,,,,\n,,,,,,,\n" + CLEAN,
    "separator line": "sep=;\n" + CLEAN.replace(",", ";"),
    "units": "\n".join([HEADER, ",,mm,mm,mm,g,,", *ROWS]),
    "a survey's questions": "\n".join([HEADER, "Which?," * 7 + "When?", "{q}," * 7 + "{q}", *ROWS]),
    "underlined": "\n".join([HEADER, "---," * 7 + "-", *ROWS]),
    "many comments": "# Palmer Station\n" * 400 + CLEAN,
    "header again": "\n".join([HEADER, *ROWS[:99], HEADER, *ROWS[99:]]),
    "total and note": CLEAN + "Total,,15021.3,5865.7,68713,1437000,,\nSource: Palmer Station\n",
}


def essence(dataset):
    return {key: dataset[key] for key in ("n_rows", "n_columns", "columns", "preview")}


@pytest.fixture(scope="module")
def clean(service):
    return service.upload(CLEAN)


def test_types_missing_cells_and_preview(clean):
    assert (clean["n_rows"], clean["n_columns"], clean["warnings"]) == (344, 8, [])
    assert [(c["name"], c["type"], c["n_missing"]) for c in clean["columns"]] == [
        ("species", "categorical", 0),
        ("island", "categorical", 0),
        ("bill_length_mm", "numeric", 2),
        ("bill_depth_mm", "numeric", 2),
        ("flipper_length_mm", "numeric", 2),
        ("body_mass_g", "numeric", 2),
        ("sex", "categorical", 11),
        ("year", "numeric", 0),
    ]
    first = ["Adelie", "Torgersen", 39.1, 18.7, 181, 3750, "male", 2007]
    assert list(clean["preview"][0].values()) == first
    assert clean["preview"][3]["sex"] is None


@pytest.mark.parametrize("variant", SAME_TABLE)
def test_a_file_as_people_save_it_reads_like_the_clean_one(service, clean, variant):
    dataset = service.upload(SAME_TABLE[variant])
    assert essence(dataset) == essence(clean)
    assert dataset["warnings"] == []


@pytest.mark.parametrize("variant", SAME_TABLE_WITH_A_WARNING)
def test_lines_that_are_not_rows_are_skipped_aloud(service, clean, variant):
    dataset = service.upload(SAME_TABLE_WITH_A_WARNING[variant])
    assert essence(dataset) == essence(clean)
    assert codes(dataset) == ["skipped_lines"]


@pytest.mark.parametrize(
    ("text", "header", "n_rows"),
    [
        ("\n".join(ROWS), False, 344),
        ("\n".join(ROWS[3:]), False, 341),  # whose first row is mostly missing
        ("1,2\n3,4\n5,6", False, 3),
        ("1.5 2  a\n3   4 b \n5 6 a", False, 3),
        ("1,5;2,5\n3,25;4\n", False, 2),
        (",,3\n1,2,3\n4,5,6\n7,8,9", False, 4),
        ("red,yes\nred,no\nblue,yes\nblue,no\nred,no", False, 5),
        ("colour,ripe\nred,no\nblue,yes\nblue,no\nred,no", True, 4),
        ("2019,2020,kind\n1,5,a\n2,6,a\n3,7,b\n4,8,b", True, 4),
        (",y\n0,a\n1,b\n2,a", True, 3),
        ("size\n1\n2", True, 2),
        ("size,kind\n1,a", True, 1),
        ("0,1,2,3\n.5,.1,.2,.3\n.4,.1,.7,.2", True, 2),
        ("0,1,label\n.5,.1,1\n.4,.2,0", True, 2),
    ],
)
def test_header_is_told_from_the_first_row(service, text, header, n_rows):
    dataset = service.upload(text)
    assert (dataset["header"], dataset["n_rows"]) == (header, n_rows)
    assert header or dataset["columns"][1]["name"] == "column_2"


@pytest.mark.parametrize(
    ("text", "code", "cause"),
    [
        ("", "empty_file", "empty"),
        (" \n\n", "empty_file", "no rows"),
        (HEADER, "empty_file", "header but no rows"),
        (CLEAN.replace(ROWS[249], ROWS[249] + ",extra"), "ragged_row", "Line 251 has 9"),
        (CLEAN.replace(ROWS[1], "Adelie,Torgersen"), "ragged_row", "Line 3 has 2"),
        (CLEAN.replace(ROWS[9], '"' + ROWS[9]), "unclosed_quote", "Line 11"),
        ("<html><table><tr><td>1", "unknown_format", "HTML"),
        (bytes(range(32)) * 40, "unknown_format", "neither text"),
        (gzip.compress(CLEAN.encode())[:900], "invalid_archive", "cut short"),
    ],
)
def test_a_faulty_or_ambiguous_file_is_refused_with_the_cause(service, text, code, cause):
    assert cause in problem(service.send_file(text), code=code)


def test_plain_letters_name_no_code_page(service):
    assert service.upload("a,b\n1,2")["encoding"] == "utf-8"


def test_overrides(service):
    text = 'mass,kind\n"3,750",a\n"4,200",b'
    assert service.upload(text, decimal=".")["preview"][0]["mass"] == 3750
    assert service.upload(text, decimal=",")["preview"][0]["mass"] == 3.75
    assert service.upload("1,2\n3,4", header=True)["preview"] == [{"1": 3, "2": 4}]
    assert service.upload("a:b\n1:2", delimiter=":", format="csv")["preview"] == [{"a": 1, "b": 2}]
    assert service.upload("a,é\n1,2".encode("cp437"), encoding="cp437")["preview"][0]["é"] == 2
    problem(service.send_file(CLEAN, encoding="ascii"), code="invalid_encoding")
    problem(service.send_file(CLEAN, encoding="rot13"), code="invalid_encoding")
    assert "index_base does not apply" in problem(service.send_file(CLEAN, index_base=0))


def test_numbers_with_units_and_groups(service):
    dataset = service.upload("price;share;big\n$1.5;12%;1 200\n-$2.25;7.5 %;−3'000\n")
    assert [list(row.values()) for row in dataset["preview"]] == [
        [1.5, 12, 1200],
        [-2.25, 7.5, -3000],
    ]


def test_odd_cells_and_lookalike_categories_are_named(service):
    odd = service.upload(CLEAN.replace(",3450,", ",about 3450,", 1))
    assert codes(odd) == ["odd_cell"]
    assert "'about 3450' in line 6" in odd["warnings"][0]["detail"]
    alike = service.upload(CLEAN.replace("Gentoo", "Gentoo.", 1))
    assert "'Gentoo.', 'Gentoo'" in alike["warnings"][0]["detail"]


def test_quantities_and_dates_in_disguise_are_named(service):
    rows = "".join(f"{4 + day}.5 kg,{45000 + day}\n" for day in range(6))
    assert codes(service.upload("mass,order_date\n" + rows)) == ["type_guessed", "date_as_number"]


def test_names_that_a_data_frame_library_would_read_as_patterns(service):
    dataset = service.upload("*,^a$,<b>\n1,2,x\n3,4,y\n")
    assert service.train(dataset=dataset["id"], target="<b>").get()["features"] == ["*", "^a$"]
