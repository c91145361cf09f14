"""Random tables, written in every dialect, read back as the same cells."""

import random
from typing import NamedTuple

import pytest

from maxmargin.io import csv_lines
from maxmargin.tables import cells, grid
from tests.service.datasets.files import read

SEEDS = range(2)
DELIMITERS = (",", ";", "\t", "|", "whitespace")
WORDS = ("oak", "Elm", "ash", "naïve", "木", "B52", "x-ray", "NA")
AWKWARD = (",", ";", "\t", "|", " ", "  ", '"', "'", "\\", "\n", "\r\n", "#", "%", "{", "?")


class Style(NamedTuple):
    quote: str | None
    escape: str | None
    always: bool = False  # whether text is quoted even where it need not be

    def cell(self, text, delimiter):
        blanks = " \t" if delimiter == "whitespace" else delimiter
        if self.escape:
            special = self.quote or blanks + "\r\n"
            text = "".join(self.escape * (sign in special + self.escape) + sign for sign in text)
        if self.quote is None:
            return text
        is_plain = not set(text) & {*blanks, self.quote, "\n"} and (text or blanks == delimiter)
        if is_plain and not (self.always and text[:1].isalpha()):
            return text
        inside = text if self.escape else text.replace(self.quote, self.quote * 2)
        return self.quote + inside + self.quote


STYLES = {
    "minimal": Style('"', None),
    "all text": Style('"', None, always=True),
    "backslash": Style('"', "\\", always=True),
    "single": Style("'", None, always=True),
    "single with backslash": Style("'", "\\", always=True),
    "escapes only": Style(None, "\\"),
    "bare": Style(None, None),
}


def random_table(draw, awkward, *, has_gaps):
    def text():
        extra = draw.choices(awkward, k=draw.choice([0, 0, 0, 1, 3]))
        return draw.choice(WORDS) + "".join(sign + draw.choice(WORDS) for sign in extra)

    kinds = [text, lambda: f"{draw.gauss(0, 9):.2f}", lambda: str(draw.randrange(999))]
    kinds += draw.choices(kinds, k=draw.randrange(4))
    draw.shuffle(kinds)
    rows = [
        [
            "" if has_gaps and at and draw.random() < 0.05 else kind()
            for at, kind in enumerate(kinds)
        ]
        for _ in range(draw.choice([12, 60, 300]))
    ]
    return [f"name{at}" for at in range(len(kinds))], rows


def written(draw, rows, delimiter, style):
    def gap():
        return draw.choice([" ", "\t", "   ", " \t"]) if delimiter == "whitespace" else delimiter

    trailing, end = draw.random() < 0.2, draw.choice(["\n", "\r\n", "\r"])
    lines = [
        "".join(gap() * (at > 0) + style.cell(cell, delimiter) for at, cell in enumerate(row))
        + gap() * (trailing and number > 0)
        for number, row in enumerate(rows)
    ]
    return end.join(lines) + end * draw.randrange(2)


@pytest.fixture(autouse=True)
def small_blocks(monkeypatch):
    """So that small tables also cross blocks, go through Polars and spill to disk."""
    monkeypatch.setattr(csv_lines, "FIRST_BLOCKS", ())
    monkeypatch.setattr(csv_lines, "BLOCK_CHARACTERS", 60)
    monkeypatch.setattr(grid, "SAMPLE_ROWS", 30)
    monkeypatch.setattr(cells, "MAX_CELLS_IN_MEMORY", 900)


@pytest.mark.parametrize("style", STYLES)
@pytest.mark.parametrize("delimiter", DELIMITERS)
def test_a_table_reads_back_in_a_named_or_a_detected_dialect(delimiter, style):
    quote, escape, _ = STYLES[style]
    for seed in SEEDS:
        draw = random.Random(f"{seed} {delimiter} {style}")
        awkward = list(AWKWARD)
        if quote is None:
            unfit = "\r\n" + (" \t" if delimiter == "whitespace" else delimiter) * (not escape)
            awkward = [sign for sign in awkward if sign[0] not in unfit]
        has_gaps = quote is not None or delimiter != "whitespace"
        names, rows = random_table(draw, awkward, has_gaps=has_gaps)
        text = written(draw, [names, *rows], delimiter, STYLES[style])
        dialect = {"delimiter": delimiter, "quote": quote or "none", "escape": escape or "none"}
        found = read(text, **dialect)
        assert (found["names"], found["rows"]) == (names, rows), seed
        # A backslash that shields nothing could as well be text.
        names, rows = random_table(draw, [s for s in awkward if s != "\\"], has_gaps=has_gaps)
        found = read(written(draw, [names, *rows], delimiter, STYLES[style]))
        assert (found["names"], found["rows"]) == (names, rows), seed


@pytest.mark.parametrize("seed", range(6))
def test_arff_reads_back_dense_or_sparse(seed):
    draw = random.Random(seed)
    names, rows = random_table(draw, AWKWARD, has_gaps=True)
    is_text = [any(cell[:1].isalpha() for cell in column) for column in zip(*rows, strict=True)]
    style = Style(draw.choice("'\""), "\\", always=True)

    def value(cell):
        return style.cell(cell, ",").replace("\n", "\\n").replace("\r", "\\r") or "?"

    lines = ["@relation random"]
    for name, column, text in zip(names, zip(*rows, strict=True), is_text, strict=True):
        nominal = "{" + ", ".join(map(value, sorted({*column} - {""}))) + "}"
        lines.append(f"@attribute {name} {draw.choice([nominal, 'string']) if text else 'real'}")
    lines.append("@data")
    for row in rows:
        entries = ", ".join(f"{at} {value(cell)}" for at, cell in enumerate(row) if cell != "0")
        lines.append(draw.choice([",".join(map(value, row)), "{" + entries + "}"]))
    found = read("\n".join(lines))
    assert (found["names"], found["rows"]) == (names, rows)
    assert [column["type"] != "numeric" for column in found["columns"]] == is_text


def test_a_wide_table_reads_back_across_groups_of_columns(monkeypatch):
    monkeypatch.setattr(cells, "GROUP_CELLS", 700)
    draw = random.Random(0)
    names = [f"g{at}" for at in range(600)]
    rows = [
        [draw.choice("AB") if at % 7 else f"{draw.random():.4f}" for at in range(600)]
        for _ in range(9)
    ]
    found = read("".join(f",{','.join(row)},\n" for row in [names, *rows]))
    assert (found["names"], found["rows"]) == (names, rows)
    assert found["preview"][1]["g595"] == float(rows[1][595])
    assert [column["type"] == "numeric" for column in found["columns"]] == [
        at % 7 == 0 for at in range(600)
    ]
