"""How often each text has each term."""

from array import array
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import count, repeat

import numpy as np
from scipy import sparse

from maxmargin.data.matrices import Entries, Matrix
from maxmargin.data.tables import match_key
from maxmargin.monitor import Monitor
from maxmargin.preprocessing.text import pieces
from maxmargin.preprocessing.text.ngrams import Sizes, char_ngrams, word_ngrams, words_of
from maxmargin.runtime.chunks import chunks

UNKNOWN = -1
# Beyond this many different terms, new ones are passed over. The rows are read in random order, so
# the frequent ones have been met by then.
MAX_CANDIDATES = 1 << 21
TERMS_IN_BATCH = 1 << 17  # which are counted, or sorted, between two looks at the monitor
MAX_REMEMBERED_FRAGMENTS = 1 << 22
TOKEN_OVERHEAD = 50  # a remembered token itself takes the memory of this many fragments


class Numbering(dict[str, int]):
    """Of terms. A new one takes the next of the `free` numbers, or is UNKNOWN if none is left."""

    _is_full = False

    def __init__(self, known: Iterable[tuple[str, int]] = (), free: Iterable[int] = ()) -> None:
        super().__init__(known)
        self._free = iter(free)

    def __missing__(self, term: str) -> int:
        if (number := next(self._free, UNKNOWN)) != UNKNOWN:
            self[term] = number
        self._is_full = number == UNKNOWN
        return number

    def of(self, terms: list[str]) -> list[int]:
        """`get` passes over a new term several times as fast as `__missing__`."""
        if self._is_full:
            return [*map(self.get, terms, repeat(UNKNOWN))]
        return [*map(self.__getitem__, terms)]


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
        counter, parts = TermCounter(word_sizes, char_sizes, words, fragments, monitor), []
        sizes = np.zeros(len(texts), dtype=np.intp)
        for found in counter.batches(texts):
            np.add.at(sizes, found.rows, 1)
            parts.append((found.places.astype(np.int32), found.values.astype(np.float32)))
        places, counts = map(np.concatenate, zip(*parts, strict=True))
        self.words, self.fragments = _sorted([*words], monitor), _sorted([*fragments], monitor)
        numbers = array("i")
        for terms, numbering in ((self.words, words), (self.fragments, fragments)):
            for part in chunks(len(terms), TERMS_IN_BATCH):
                monitor.raise_if_cancelled()
                numbers.fromlist(numbering.of(terms[part]))
        ranks = np.argsort(numbers)
        entries = (counts, ranks[places], np.append(0, sizes.cumsum()))
        self._matrix = sparse.csr_array(entries, shape=(len(texts), len(ranks)))
        self._matrix.sort_indices()
        self._row_of = dict(zip(texts, count()))

    def of(self, texts: Sequence[str]) -> Matrix:
        return self._matrix[np.fromiter(map(self._row_of.__getitem__, texts), np.intp, len(texts))]


def _sorted(terms: list[str], monitor: Monitor) -> list[str]:
    """Sorts each half first, since merging them keeps a cancel waiting far less."""
    if len(terms) > TERMS_IN_BATCH:
        middle = len(terms) // 2
        terms = _sorted(terms[:middle], monitor) + _sorted(terms[middle:], monitor)
    monitor.raise_if_cancelled()
    return sorted(terms)


class FragmentNumbers(dict[str, "array[int]"]):
    """Remembers the numbers of recent tokens' fragments, so that few are taken apart twice."""

    def __init__(self, sizes: Sizes, numbering: Numbering) -> None:
        self._sizes, self._numbering, self._n_remembered = sizes, numbering, 0

    def __missing__(self, token: str) -> "array[int]":
        if self._n_remembered > MAX_REMEMBERED_FRAGMENTS:
            self.clear()
            self._n_remembered = 0
        numbers = self[token] = array("i", self._numbering.of(char_ngrams(token, self._sizes)))
        self._n_remembered += len(numbers) + TOKEN_OVERHEAD
        return numbers


class TermCounter:
    """Counts the terms that have a number, in memory that does not grow with the texts."""

    def __init__(
        self,
        word_sizes: Sizes,
        char_sizes: Sizes,
        words: Numbering,
        fragments: Numbering,
        monitor: Monitor,
    ) -> None:
        self._word_sizes, self._char_sizes, self._monitor = word_sizes, char_sizes, monitor
        self._words, self._fragments = words, fragments
        self._of_token = FragmentNumbers(char_sizes, fragments)

    def batches(self, texts: Sequence[str]) -> Iterator[Entries]:
        """Each has the counts of some whole texts. Joined, they are sorted by row and place."""
        first, numbers, ends = 0, array("i"), [0]
        of_token, has_fragments = self._of_token, bool(self._char_sizes)
        for row, text in enumerate(texts):
            self._monitor.raise_if_cancelled()
            is_long = len(text) > pieces.PIECE_LENGTH
            if not is_long:
                key = match_key(text)
                for token in key.split() if has_fragments else ():
                    numbers += of_token[token]
                numbers.fromlist(self._words.of(word_ngrams(words_of(key), self._word_sizes)))
            ends.append(len(numbers))
            if is_long or len(numbers) > TERMS_IN_BATCH:
                yield _counted(first, numbers, ends)
                first, numbers, ends = row + 1, array("i"), [0]
            if is_long:
                yield self._count_in_pieces(row, text)
        yield _counted(first, numbers, ends)

    def _count_in_pieces(self, row: int, text: str) -> Entries:
        monitor, counts = self._monitor, Counter[int]()
        folded = pieces.folded_pieces(text, monitor)
        for tokens in pieces.token_batches(folded, monitor) if self._char_sizes else ():
            numbers = array("i")
            for token in tokens:
                if len(token) <= pieces.PIECE_LENGTH:
                    numbers += self._of_token[token]
                    continue
                for fragments in pieces.char_ngram_batches(token, self._char_sizes, monitor):
                    counts.update(self._fragments.of(fragments))
            counts.update(numbers)
        for ngrams in pieces.word_ngram_batches(folded, self._word_sizes, monitor):
            counts.update(self._words.of(ngrams))
        del counts[UNKNOWN]
        order = np.argsort(places := np.fromiter(counts, np.intp))
        values = np.fromiter(counts.values(), np.float64)
        return Entries(np.full(len(order), row), places[order], values[order])


def _counted(first_row: int, numbers: "array[int]", ends: list[int]) -> Entries:
    """`ends` are 0, and then where the numbers of each row end."""
    rows = np.arange(first_row, first_row + len(ends) - 1).repeat(np.diff(ends))
    places = np.asarray(numbers)
    keys, counts = np.unique((rows << 32 | places)[places != UNKNOWN], return_counts=True)
    return Entries(keys >> 32, keys & 0xFFFFFFFF, counts.astype(np.float64))
