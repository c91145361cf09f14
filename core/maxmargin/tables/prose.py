"""Tells prose, whose words say something of a row, from names, addresses and codes."""

import re
from itertools import chain, islice

from maxmargin.preprocessing.text.ngrams import UNSPACED
from maxmargin.tables.column_cells import ColumnCells

SAMPLED_CELLS, SAMPLED_CHARACTERS = 200, 200
MIN_UNSPACED_CHARACTERS = 5  # a name in such a script has fewer
MAX_WORDS_IN_NAME = 5.5  # on average, with titles and middle names
MIN_WORDS = 1.5  # on average
MIN_LOWER_CASE = 0.25  # of the words; in names only the likes of "van" and "of" are
MAX_CATEGORIES = 20
MIN_UNIQUE_SHARE = 0.1  # of the cells, which is about the share of later cells that will be new
WORD = re.compile(r"(?<!\S)[\"'(¿¡]?([^\W\d_][^\s\d@/]*)(?!\S)")
ADDRESS = re.compile(r"add?ress|street|stra(ss|ß)e|direcci[oó]n|anschrift", re.I)
NAME = re.compile(r"name|nombre|\b(nome?|author|customer|client|person|contact|owner)\b", re.I)
WRITING = re.compile(
    r"descri|text|title|headline|message|comment|subject|summary|review|memo|note|narrat", re.I
)


def has_phrases(cells: ColumnCells) -> bool:
    sample = _sample(cells)
    are_phrases = (len(text.split()) > 1 or _is_unspaced(text) for text in sample)
    return sum(are_phrases) > len(sample) / 2


def is_prose(name: str, cells: ColumnCells, n_distinct: int) -> bool:
    """Phrases that nearly all repeat are categories, however long they are."""
    present = cells.counts.present
    if n_distinct <= MAX_CATEGORIES and n_distinct < max(present, MAX_CATEGORIES // 2):
        return False
    if ADDRESS.search(name) or not _reads_as_prose(name, _sample(cells)):
        return False
    return n_distinct > present / 2 or cells.texts.is_unique().sum() >= MIN_UNIQUE_SHARE * present


def _reads_as_prose(name: str, sample: list[str]) -> bool:
    if sum(map(_is_unspaced, sample)) > len(sample) / 2:
        return not NAME.search(name)
    phrases = [tuple(WORD.findall(text)) for text in sample]
    words = list(chain.from_iterable(phrases))
    if (length := len(words) / len(sample)) < MIN_WORDS or len(set(phrases)) == 1:
        return False  # one phrase around a changing number is an id
    if length > MAX_WORDS_IN_NAME or WRITING.search(name):
        return True
    lower_case = sum(word == word.lower() for word in words) / len(words)
    if lower_case == 1 or all(map(str.isupper, words)):  # letter case then tells nothing
        return length > 2 and not NAME.search(name)
    return lower_case >= MIN_LOWER_CASE


def _sample(cells: ColumnCells) -> list[str]:
    """Takes distinct cells, so that a frequent "none" does not hide the others."""
    spellings = cells.spellings
    return [text[:SAMPLED_CHARACTERS] for text in spellings[:: 1 + len(spellings) // SAMPLED_CELLS]]


def _is_unspaced(text: str) -> bool:
    found = islice(UNSPACED.finditer(text), MIN_UNSPACED_CHARACTERS)
    return len(list(found)) == MIN_UNSPACED_CHARACTERS
