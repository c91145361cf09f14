"""The terms of a text: runs of its words, and runs of the characters within a word."""

import re
import unicodedata
from itertools import groupby
from typing import TypeAlias

from maxmargin.data.tables import match_key

Sizes: TypeAlias = tuple[int, int] | None  # of the shortest and the longest n-gram; None for none

# Scripts that are written without spaces: Thai, Lao, Tibetan, Myanmar, Khmer, kana and Han.
UNSPACED = re.compile(
    "[\u0e00-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff\uf900-\ufaff\U00020000-\U0003ffff]"
)


def tokens_of(text: str) -> list[str]:
    """What lies between spaces, whatever its letter case and Unicode form."""
    return match_key(text).split()


def words_of(token: str) -> list[str]:
    """Its runs of letters, marks and digits.

    A symbol, such as an emoji or a currency sign, is a word, as is each character of a script
    without spaces. Python's \\w would cut the words of Indian scripts at every vowel sign.
    """
    if token.isascii() and token.isalnum():
        return [token]
    words: list[str] = []
    for kind, run in groupby(token, _kind_of):
        if kind == "letter":
            words.append("".join(run))
        elif kind == "word":
            words.extend(run)
    return words


def _kind_of(character: str) -> str | None:
    category = unicodedata.category(character)[0]
    if category not in "LMNS":
        return None
    return "word" if category == "S" or UNSPACED.match(character) else "letter"


def word_ngrams(words: list[str], sizes: Sizes) -> list[str]:
    ngrams: list[str] = []
    for size in range(sizes[0], sizes[1] + 1) if sizes else ():
        shifted = [words[start:] for start in range(1, size)]
        ngrams += map(" ".join, zip(words, *shifted, strict=False)) if shifted else words
    return ngrams


def char_ngrams(token: str, sizes: Sizes) -> list[str]:
    """A space stands for each of the token's ends."""
    padded, lengths = f" {token} ", range(sizes[0], sizes[1] + 1) if sizes else ()
    return [padded[at : at + size] for size in lengths for at in range(len(padded) - size + 1)]
