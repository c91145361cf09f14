"""Counts the terms of texts, and chooses which of them become features."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import count
from typing import Any, Self

import numpy as np

from maxmargin.data.matrices import Floats, Indices
from maxmargin.monitor import Monitor
from maxmargin.preprocessing.columns.base import Entries
from maxmargin.preprocessing.ngrams import Sizes, char_ngrams, tokens_of, word_ngrams, words_of
from maxmargin.runtime.chunks import MAX_CELLS, chunks

UNKNOWN = -1
# Beyond this many different terms, new ones are passed over. The rows are read in random order, so
# the frequent ones have been met by then.
MAX_CANDIDATES = 1 << 21
CHARACTERS_IN_CHUNK = MAX_CELLS // 16


class Numbering(dict[str, int]):
    """Of terms. A new one takes the next of the `free` numbers, or is UNKNOWN if none is left."""

    def __init__(self, known: Iterable[tuple[str, int]] = (), free: Iterable[int] = ()) -> None:
        super().__init__(known)
        self._free = iter(free)

    def __missing__(self, term: str) -> int:
        if (number := next(self._free, UNKNOWN)) != UNKNOWN:
            self[term] = number
        return number


@dataclass(frozen=True)
class Vocabulary:
    """The features are the `words`, and then the `fragments`."""

    word_sizes: Sizes
    char_sizes: Sizes
    words: list[str]  # word n-grams
    fragments: list[str]  # character n-grams
    idf: Floats

    @classmethod
    def fit(
        cls,
        texts: Sequence[str],
        word_sizes: Sizes,
        char_sizes: Sizes,
        max_terms: int,
        monitor: Monitor,
    ) -> Self:
        """Keeps the terms that occur in most texts."""
        free = iter(range(MAX_CANDIDATES))
        words, fragments = Numbering(free=free), Numbering(free=free)
        texts = [texts[row] for row in np.random.default_rng(0).permutation(len(texts)).tolist()]
        height = CHARACTERS_IN_CHUNK * len(texts) // max(1, sum(map(len, texts)))
        frequency = np.zeros(0, dtype=np.intp)
        for rows in chunks(len(texts), height):
            monitor.raise_if_cancelled()
            found = _count(texts[rows], word_sizes, char_sizes, words, fragments)
            earlier, frequency = frequency, np.bincount(found.places, None, len(frequency))
            frequency[: len(earlier)] += earlier
        is_kept = np.zeros(len(frequency), dtype=bool)
        is_kept[np.argsort(-frequency, kind="stable")[:max_terms]] = True
        kept = [sorted(t for t, at in known.items() if is_kept[at]) for known in (words, fragments)]
        places = [words[term] for term in kept[0]] + [fragments[term] for term in kept[1]]
        idf = 1 + np.log((1 + len(texts)) / (1 + frequency[places]))
        return cls(word_sizes, char_sizes, kept[0], kept[1], idf)

    @cached_property
    def word_places(self) -> Numbering:
        return Numbering(zip(self.words, count()))

    @cached_property
    def fragment_places(self) -> Numbering:
        return Numbering(zip(self.fragments, count(len(self.words))))

    def tfidf(self, texts: Sequence[str]) -> Entries:
        """(1 + log count) × idf, with a text's words and its fragments each scaled to length 1."""
        rows, places, counts = _count(
            texts, self.word_sizes, self.char_sizes, self.word_places, self.fragment_places
        )
        values = (1 + np.log(counts)) * self.idf[places]
        parts: Indices = 2 * rows + (places >= len(self.words))
        return Entries(rows, places, values / np.sqrt(np.bincount(parts, values**2))[parts])

    def to_state(self) -> dict[str, Any]:
        return {
            "word_sizes": self.word_sizes,
            "char_sizes": self.char_sizes,
            "words": self.words,
            "fragments": self.fragments,
            "idf": self.idf,
        }


def _count(
    texts: Sequence[str],
    word_sizes: Sizes,
    char_sizes: Sizes,
    word_numbers: Numbering,
    fragment_numbers: Numbering,
) -> Entries:
    """How often each text has each term that has a number. A token is taken apart only once."""
    word, fragment = word_numbers.__getitem__, fragment_numbers.__getitem__
    known: dict[str, tuple[list[str], list[int]]] = {}
    numbers: list[int] = []
    sizes = []
    for text in texts:
        words: list[str] = []
        start = len(numbers)
        for token in tokens_of(text):
            if (parts := known.get(token)) is None:
                fragments = list(map(fragment, char_ngrams(token, char_sizes)))
                parts = known[token] = words_of(token), fragments
            words += parts[0]
            numbers += parts[1]
        numbers += map(word, word_ngrams(words, word_sizes))
        sizes.append(len(numbers) - start)
    places = np.array(numbers, dtype=np.int64)
    keys = (np.arange(len(sizes)).repeat(sizes) << 32 | places)[places != UNKNOWN]
    keys, counts = np.unique(keys, return_counts=True)
    return Entries(keys >> 32, keys & 0xFFFFFFFF, counts.astype(np.float64))
