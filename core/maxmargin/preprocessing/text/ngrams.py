"""The terms of a text: runs of its words, and runs of the characters within a word."""

import re
import unicodedata
from functools import cache
from typing import TypeAlias

Sizes: TypeAlias = tuple[int, int] | None  # of the shortest and the longest n-gram; None for none

# Scripts that are written without spaces: Thai, Lao, Tibetan, Myanmar, Khmer, kana and Han.
UNSPACED = re.compile(
    "[\u0e00-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff\uf900-\ufaff\U00020000-\U0003ffff]"
)
MAX_REMEMBERED_CHARACTERS = 1 << 16
MAX_REMEMBERED_LENGTH = 32  # of tokens, for which the spans of the fragments are kept


class _WordSpacing(dict[int, str]):
    """This table for `str.translate` leaves only words, with spaces between them."""

    def __missing__(self, code: int) -> str:
        category = unicodedata.category(spaced := chr(code))[0]
        if category not in "LMNS":
            spaced = " "
        elif category == "S" or UNSPACED.match(spaced):
            spaced = f" {spaced} "
        if len(self) < MAX_REMEMBERED_CHARACTERS:
            self[code] = spaced
        return spaced


WORD_SPACING = _WordSpacing()


def words_of(text: str) -> list[str]:
    """Returns the text's runs of letters, marks and digits.

    A symbol, such as an emoji or a currency sign, is a word, as is each character of a script
    without spaces. Python's \\w would cut the words of Indian scripts at every vowel sign.
    """
    return text.translate(WORD_SPACING).split()


def lengths_of(sizes: Sizes) -> range:
    return range(sizes[0], sizes[1] + 1) if sizes else range(0)


def word_ngrams(words: list[str], sizes: Sizes) -> list[str]:
    ngrams: list[str] = []
    for size in lengths_of(sizes):
        shifted = [words[start:] for start in range(1, size)]
        ngrams += map(" ".join, zip(words, *shifted, strict=False)) if shifted else words
    return ngrams


def char_ngrams(token: str, sizes: Sizes) -> list[str]:
    """A token is what lies between spaces. A space stands for each of its ends."""
    padded = f" {token} "
    spans = _remembered_spans if len(padded) <= MAX_REMEMBERED_LENGTH else _spans
    return [padded[span] for span in spans(len(padded), *sizes)] if sizes else []


def _spans(length: int, shortest: int, longest: int) -> list[slice]:
    sizes = range(shortest, longest + 1)
    return [slice(at, at + size) for size in sizes for at in range(length - size + 1)]


_remembered_spans = cache(_spans)
