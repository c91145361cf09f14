"""How often each text has each term."""

from array import array
from collections.abc import Iterable, Sequence
from itertools import count

import numpy as np
from scipy import sparse

from maxmargin.data.matrices import Matrix
from maxmargin.monitor import Monitor
from maxmargin.preprocessing.columns.base import Entries
from maxmargin.preprocessing.text.ngrams import Sizes, char_ngrams, tokens_of, word_ngrams, words_of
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


class TermCounts:
    """Of a whole column, from which each fold chooses its own terms. They are numbered as a
    vocabulary's are: the sorted `words`, and then the sorted `fragments`."""

    def __init__(
        self, cells: Iterable[str | None], word_sizes: Sizes, char_sizes: Sizes, monitor: Monitor
    ) -> None:
        texts = list(dict.fromkeys(["", *filter(None, cells)]))
        texts = [texts[row] for row in np.random.default_rng(0).permutation(len(texts)).tolist()]
        free = iter(range(MAX_CANDIDATES))
        words, fragments = Numbering(free=free), Numbering(free=free)
        height = CHARACTERS_IN_CHUNK * len(texts) // max(1, sum(map(len, texts)))
        parts = []
        for rows in chunks(len(texts), height):
            monitor.raise_if_cancelled()
            found = count_terms(texts[rows], word_sizes, char_sizes, words, fragments)
            sizes = np.bincount(found.rows, minlength=len(texts[rows]))
            parts.append((sizes, found.places.astype(np.int32), found.values.astype(np.float32)))
        sizes, places, counts = map(np.concatenate, zip(*parts, strict=True))
        self.words, self.fragments = sorted(words), sorted(fragments)
        ranks = np.argsort(
            [*map(words.__getitem__, self.words), *map(fragments.__getitem__, self.fragments)]
        )
        entries = (counts, ranks[places], np.append(0, sizes.cumsum()))
        self._matrix = sparse.csr_array(entries, shape=(len(texts), len(ranks)))
        self._matrix.sort_indices()
        self._row_of = dict(zip(texts, count()))

    def of(self, texts: Sequence[str]) -> Matrix:
        return self._matrix[np.fromiter(map(self._row_of.__getitem__, texts), np.intp, len(texts))]


def count_terms(
    texts: Sequence[str],
    word_sizes: Sizes,
    char_sizes: Sizes,
    word_numbers: Numbering,
    fragment_numbers: Numbering,
) -> Entries:
    """Of the terms that have a number. A token is taken apart only once."""
    word, fragment = word_numbers.__getitem__, fragment_numbers.__getitem__
    known: dict[str, tuple[list[str], array[int]]] = {}
    numbers, ends = array("q"), [0]
    for text in texts:
        words: list[str] = []
        for token in tokens_of(text):
            if (parts := known.get(token)) is None:
                fragments = array("q", map(fragment, char_ngrams(token, char_sizes)))
                parts = known[token] = words_of(token), fragments
            words += parts[0]
            numbers += parts[1]
        numbers.extend(map(word, word_ngrams(words, word_sizes)))
        ends.append(len(numbers))
    places = np.asarray(numbers)
    keys = (np.arange(len(texts)).repeat(np.diff(ends)) << 32 | places)[places != UNKNOWN]
    keys, counts = np.unique(keys, return_counts=True)
    return Entries(keys >> 32, keys & 0xFFFFFFFF, counts.astype(np.float64))
