"""Lines below the header that are no rows: sections' titles, totals, and a survey's answers."""

import pytest

from maxmargin.errors import InvalidInputError
from maxmargin.io import csv_lines
from maxmargin.tables import grid
from maxmargin.tables.row_lines import line_numbers
from tests.service.datasets.files import as_csv, as_xlsx, read
from tests.service.harness import codes

NAMES = ["depth", "flow", "river"]
ROWS = [[f"{at}.5", str(at * 7 % 31), ("calm", "wild")[at % 2]] for at in range(90)]


@pytest.fixture(params=["line by line", "in blocks"])
def _either_way(request, monkeypatch):
    if request.param == "in blocks":
        monkeypatch.setattr(csv_lines, "FIRST_BLOCKS", ())
        monkeypatch.setattr(csv_lines, "BLOCK_CHARACTERS", 50)
        monkeypatch.setattr(grid, "SAMPLE_ROWS", 25)


BETWEEN_SECTIONS = {
    "a padded title": [["", "", ""], ["Lower course", "", ""], NAMES],
    "a bare title": [[], ["Lower course"], NAMES],
    "one word and no gap": [["Delta"], NAMES],
    "no header": [["Delta", "", ""]],
    "a centred title": [[], ["", "", "Delta"]],
    "a year": [[], ["2021", "", ""], [], NAMES],
    "a total and two lines": [["Total", "512", ""], [], ["Delta"], ["May", "2021"], NAMES],
    "a header in capitals": [["Delta"], [f"{name.upper()} " for name in NAMES]],
}


@pytest.mark.usefixtures("_either_way")
@pytest.mark.parametrize("between", BETWEEN_SECTIONS)
def test_sections_are_one_table(between):
    extra = BETWEEN_SECTIONS[between]
    for at in range(60, 63):  # so that blocks end at each of the lines
        found = read(as_csv([["Upper course"], NAMES, *ROWS[:at], *extra, *ROWS[at:]]))
        assert (found["names"], found["rows"], codes(found)) == (NAMES, ROWS, ["skipped_lines"])
        assert line_numbers(found["row_lines"])[at] == 3 + at + len(extra)


@pytest.mark.parametrize("numbers", [True, False])
def test_a_repeated_header_is_no_sign_of_a_row(numbers):
    names = ["guide", "boat", "depth"]
    rows = [["AB"[at % 2], "CDE"[at % 3], row[0 if numbers else 2]] for at, row in enumerate(ROWS)]
    title = [] if numbers else [["Delta"]]
    found = read(as_csv([names, *rows[:40], *title, names, *rows[40:]]))
    assert (found["names"], found["rows"]) == (names, rows)


def test_a_caption_with_its_value_is_no_header():
    sections = [["Site:", "Weir", ""], NAMES, *ROWS[:9], [], ["Site:", "Delta", ""], NAMES]
    found = read(as_csv([*sections, *ROWS[9:]]))
    assert (found["names"], found["rows"]) == (NAMES, ROWS)


def test_a_sheet_repeats_its_units_with_its_header():
    top = [NAMES, ["m", "l/s", None]]
    found = read(as_xlsx([*top, *ROWS[:40], [], ["Delta"], *top, *ROWS[40:]]))
    assert found["rows"] == ROWS
    assert "line 2, 44, 45, 46 " in found["warnings"][0]["detail"]


@pytest.mark.parametrize("header", [["flow", "depth", "river"], ["mean", "peak", "gauge"]])
def test_a_second_table_with_other_columns_is_refused(header):
    with pytest.raises(InvalidInputError, match="Line 43 starts a second table"):
        read(as_csv([NAMES, *ROWS[:40], [], header, *ROWS[40:]]))


@pytest.mark.usefixtures("_either_way")
@pytest.mark.parametrize("row", [["7.5", "", ""], ["NA", "", ""], ["", "", "wild"]])
def test_a_row_with_one_cell_stays(row):
    rows = [*ROWS[:60], row, *ROWS[60:], row]
    found = read(as_csv([NAMES, *rows]))
    assert (found["rows"], codes(found)) == (rows, [])


def test_texts_with_empty_targets_are_no_notes():
    rows = [[f"please call me on day {at}", "", ""] for at in range(8)]
    assert read(as_csv([["mail", "team", "urgent"], *rows]))["rows"] == rows


QUESTIONS = ["Id", "Do you swim?", "Where?", "", "Comments"]
ANSWERS = [
    [str(900 + at), ("Yes", "No")[at % 2], "Lake" * (at % 3 > 0), "Sea" * (at % 4 > 0), f"as {at}"]
    for at in range(30)
]


@pytest.mark.parametrize("columns", [range(5), [0, 1], [0, 1, 4], [1, 1, 2], [0, 1, *[3] * 9]])
def test_a_survey_s_kinds_of_answer_are_no_row(columns):
    kinds = ["", "Response", "Lake", "Sea", "Open-Ended Response"]
    table = [[row[at] for at in columns] for row in (QUESTIONS, kinds, *ANSWERS)]
    found = read(as_csv(table))
    assert (found["rows"], codes(found)[0]) == (table[2:], "skipped_lines")


def test_questions_above_short_answers_are_no_row():
    rows = [[row[1], row[2] or "Pool"] for row in ANSWERS]
    assert read(as_csv([["Q1", "Q2"], ["Do you swim?", "Where do you go?"], *rows]))["rows"] == rows


@pytest.mark.parametrize("first", [["R0", "Peru", "Lima"], ["", "Chile", "Arica"]])
def test_a_first_row_of_its_own_kind_stays(first):
    rows = [first, *([f"R{at}", "Chile", ("Talca", "Temuco")[at % 2]] for at in range(1, 40))]
    assert read(as_csv([["code", "country", "town"], *rows]))["rows"] == rows
