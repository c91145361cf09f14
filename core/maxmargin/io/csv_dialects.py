"""The dialects that a text could be in, the likeliest first, from a sample of its lines."""

import re
from contextlib import suppress
from typing import TextIO

from maxmargin.errors import InvalidInputError, InvalidRequestError, quoted
from maxmargin.io.csv_lines import WHITESPACE, Dialect, Splitter
from maxmargin.io.reading import ReadOptions
from maxmargin.tables.grid import MAX_COMMENT_LINES, SAMPLE_ROWS
from maxmargin.tables.header import PLAIN_NUMBER
from maxmargin.tables.lines import Line, usual_width

# On a tie the earlier wins, since commas also stand inside numbers.
DELIMITERS = ("\t", ";", "|", ",")
DELIMITER_WORDS = {"tab": "\t", "\\t": "\t", "space": " ", WHITESPACE: WHITESPACE}
QUOTES, ESCAPE = ('"', "'"), "\\"
MIN_SAMPLE_LINES = 25
SAMPLE_CHARACTERS = 1 << 16
MIN_EVENNESS = 0.9  # for spaces, which also stand between words
# Two numbers, unlike the groups of a telephone number: set wide apart, or with a fraction.
NUMBER_RUN = re.compile(r"[-+.\d?]+(?: {2,}|(?=.*\.\d) )[-+.\deE? ]*[\d?.]\s*")


class Sample:
    def __init__(self, file: TextIO) -> None:
        lines: list[str] = []
        comments: list[str] = []
        size = 0
        for line in filter(str.strip, file):
            if line.startswith("#") and not lines and len(comments) < MAX_COMMENT_LINES:
                comments.append(line)
                continue
            lines.append(line)
            size += len(line)
            if len(lines) >= (MIN_SAMPLE_LINES if size > SAMPLE_CHARACTERS else SAMPLE_ROWS):
                break
        self.text = "".join(lines if len(lines) > 1 else (comments + lines)[:SAMPLE_ROWS])
        self._split: dict[Dialect, list[Line]] = {}

    def lines(self, dialect: Dialect) -> list[Line]:
        """A mark that the text lacks changes nothing, so such dialects share their lines."""
        delimiter, *marks = dialect
        dialect = Dialect(
            delimiter, *(mark if mark and mark in self.text else None for mark in marks)
        )
        if dialect not in self._split:
            lines = self._split.setdefault(dialect, [])
            with suppress(InvalidInputError):
                split = Splitter([self.text], dialect, strict=False)
                lines += (line for part in split for line in part.lines() if not line.is_blank)
        return self._split[dialect]

    def evenness(self, dialect: Dialect) -> float:
        """Returns the share of lines that have the usual width, if that is above 1."""
        width, count = usual_width(lines := self.lines(dialect))
        return count / len(lines) if width > 1 else 0.0

    def n_uneven(self, dialect: Dialect) -> int:
        return len(lines := self.lines(dialect)) - usual_width(lines)[1]

    def n_quoted(self, delimiter: str, quote: str) -> int:
        """Returns how many cells stand wholly in quotes."""
        if quote not in self.text:
            return 0
        edge = r" \t" if delimiter == WHITESPACE else re.escape(delimiter)
        inside = rf"(?:\\.|{quote}{quote}|[^{quote}\r\n])*+"
        pattern = rf"(?<![^{edge}\r\n]) ?{quote}{inside}{quote} ?(?![^{edge}\r\n])"
        return len(re.findall(pattern, self.text))


def candidates(file: TextIO, options: ReadOptions) -> list[Dialect]:
    delimiter = _character("delimiter", options.delimiter, DELIMITER_WORDS)
    quote = _character("quote", options.quote, {"none": None})
    escape = _character("escape", options.escape, {"none": None})
    given = [mark for mark in (delimiter, quote, escape) if mark is not None]
    if len(set(given)) < len(given) or {" ", "\t"} & {quote, escape}:
        raise InvalidRequestError(
            "delimiter, quote and escape must differ, and the last two must not be spaces."
        )
    sample = Sample(file)

    def quoted_dialects(delimiter: str) -> list[Dialect]:
        quotes = [quote] if options.quote else _likely_quotes(sample, delimiter, given)
        escapes = [escape] if options.escape else [None, ESCAPE][: 1 + (ESCAPE not in given)]
        dialects = [Dialect(delimiter, quote, escape) for quote in quotes for escape in escapes]
        return sorted(dialects, key=sample.n_uneven)

    if delimiter is None:
        marks = [mark for mark in DELIMITERS if mark in sample.text and mark not in given]
        marked = [quoted_dialects(mark)[0] for mark in marks]
        blanks = WHITESPACE if "\t" in sample.text else " " * (" " in sample.text)
        spaced = quoted_dialects(blanks)[0] if blanks else None
        delimiter = _choose_delimiter(sample, marked, spaced) or ("\t" if "," in given else ",")
    dialects = quoted_dialects(delimiter)
    n_lines = len(sample.lines(bare := Dialect(delimiter, None, escape)))
    is_quoted = any(sample.n_quoted(delimiter, quote) >= n_lines / 2 for quote in QUOTES)
    return dialects if options.quote or is_quoted else [*dialects, bare]


def _character(
    option: str, text: str | None, words: dict[str, str] | dict[str, None]
) -> str | None:
    if not text:
        return None
    if text.lower() in words:
        return words[text.lower()]
    if len(text) != 1 or text in "\r\n\0" or (option == "delimiter" and text == '"'):
        choices = " or ".join(f'"{word}"' for word in words if word.isalpha())
        raise InvalidRequestError(
            f"{option} must be one character or {choices}, not {quoted(text)}."
        )
    return text


def _likely_quotes(sample: Sample, delimiter: str, taken: list[str]) -> list[str | None]:
    """Apostrophes are commoner than single quotes, so those must enclose whole cells."""
    double, single = (sample.n_quoted(delimiter, quote) for quote in QUOTES)
    quotes = QUOTES[::-1] if single > double else QUOTES[:1]
    return [quote for quote in quotes if quote not in taken] or [None]


def _choose_delimiter(sample: Sample, marked: list[Dialect], spaced: Dialect | None) -> str | None:
    """Returns the delimiter that gives the most even width. Spaces are the last resort."""

    def evenness(dialect: Dialect) -> float:
        ways = [dialect, dialect._replace(quote=None)] if dialect.delimiter == "\t" else [dialect]
        return max(map(sample.evenness, ways))

    best = max(marked, key=evenness, default=None)
    if best is not None and evenness(best):
        return spaced.delimiter if spaced and _beats(sample, spaced, best) else best.delimiter
    return spaced.delimiter if spaced and _is_spaced_table(sample, spaced) else None


def _is_spaced_table(sample: Sample, dialect: Dialect) -> bool:
    """One column of phrases is no such table. R writes a header that is one name short."""
    top, *lines = sample.lines(dialect) or [Line(1, [])]
    width, count = usual_width(lines)
    has_numbers = all(any(map(PLAIN_NUMBER.fullmatch, line.cells)) for line in lines)
    if sample.evenness(dialect) > MIN_EVENNESS:
        return has_numbers or len(top.cells) > 1 or width > 2
    return width > 2 and count == len(lines) and (has_numbers or sample.text.startswith('"'))


def _beats(sample: Sample, spaced: Dialect, marked: Dialect) -> bool:
    """Spaces part the cells if the tabs only pad, or if the commas are decimal marks."""
    if marked.delimiter not in "\t,":
        return False
    lead = sample.evenness(spaced) - sample.evenness(marked)
    if lead < 0 or sample.evenness(spaced) < MIN_EVENNESS:
        return False
    lines, spaced_lines = sample.lines(marked), sample.lines(spaced)
    if marked.delimiter == ",":
        cells = [cell for line in spaced_lines for cell in line.cells if "," in cell]
        return len(cells) > len(lines) and all(
            re.fullmatch(r"[+-]?\d+,\d+", cell) for cell in cells
        )
    n_runs = sum(any(map(NUMBER_RUN.fullmatch, line.cells)) for line in lines)
    is_padded = lead > 0 and any(len(line.filled) < len(line.cells) for line in lines)
    is_no_wider = usual_width(spaced_lines)[0] <= usual_width(lines)[0]
    return lead > 1 - MIN_EVENNESS or n_runs > len(lines) / 2 or (is_padded and is_no_wider)
