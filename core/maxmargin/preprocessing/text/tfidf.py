"""TF-IDF: counts the terms of texts, chooses which become features, and weighs them."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain, count
from typing import Annotated, Any, ClassVar, Literal, Self

import numpy as np

from maxmargin.data.checks import invalid_parameter, require_count
from maxmargin.data.matrices import Entries, Floats, Indices
from maxmargin.monitor import Monitor
from maxmargin.preprocessing.text import pieces
from maxmargin.preprocessing.text.ngrams import UNSPACED, WORD_SPACING, Sizes
from maxmargin.preprocessing.text.term_counts import UNKNOWN, Numbering, TermCounter, TermCounts
from maxmargin.preprocessing.text.whole_column import WholeColumn
from maxmargin.states.arrays import Array
from maxmargin.states.shapes import DISTINCT_TEXTS, Items, Nullable, Stored, Where

MAX_FEATURES = 1_000_000
MAX_NGRAM = 8
LONG_TEXT = 500  # the median length, from which single words do better than all n-grams
SAMPLED_TEXTS = 1000
UNSPACED_SHARE = 0.2
UNWATCHED = Monitor()
NGRAMS = Nullable(
    Where(Items(int, 2), lambda sizes: 1 <= sizes[0] <= sizes[1] <= MAX_NGRAM, "two n-gram sizes")
)


@dataclass(frozen=True, eq=False)
class Vocabulary(Stored):
    """The features are the `words`, and then the `fragments`."""

    method: ClassVar = "tfidf"
    is_dense: ClassVar = False
    row_cost: ClassVar = 2e5

    word_sizes: Annotated[Sizes, NGRAMS]
    char_sizes: Annotated[Sizes, NGRAMS]
    words: Annotated[list[str], DISTINCT_TEXTS]  # word n-grams
    fragments: Annotated[list[str], DISTINCT_TEXTS]  # character n-grams
    idf: Annotated[Floats, Array("real", None, low=1)]

    @classmethod
    def state_shape(cls, state: Any) -> Any:
        return Where(
            cls.stored_fields(),
            lambda terms: len(terms["words"]) + len(terms["fragments"]) == len(terms["idf"]),
            "terms with one idf each",
        )

    @classmethod
    def fit(
        cls,
        texts: Sequence[str],
        whole: WholeColumn,
        word_sizes: Sizes,
        char_sizes: Sizes,
        max_terms: int,
        monitor: Monitor,
    ) -> Self:
        """Keeps the terms that occur in most texts."""
        if (counts := whole.counts.get((word_sizes, char_sizes))) is None:
            counts = TermCounts(whole.cells.tolist(), word_sizes, char_sizes, monitor)
            whole.counts[word_sizes, char_sizes] = counts
        frequency = np.bincount(counts.of(texts).indices)
        kept = np.sort(
            np.argsort(-frequency, kind="stable")[: min(max_terms, np.count_nonzero(frequency))]
        )
        n_words = len(counts.words)
        words = [counts.words[at] for at in kept[kept < n_words].tolist()]
        fragments = [counts.fragments[at - n_words] for at in kept[kept >= n_words].tolist()]
        idf = 1 + np.log((1 + len(texts)) / (1 + frequency[kept]))
        vocabulary = cls(word_sizes, char_sizes, words, fragments, idf)
        places = whole.places[vocabulary] = np.full(n_words + len(counts.fragments), UNKNOWN)
        places[kept] = np.arange(len(kept))
        return vocabulary

    @cached_property
    def word_places(self) -> Numbering:
        return Numbering(zip(self.words, count()))

    @cached_property
    def fragment_places(self) -> Numbering:
        return Numbering(zip(self.fragments, count(len(self.words))))

    @property
    def width(self) -> int:
        return len(self.idf)

    @cached_property
    def names(self) -> list[str]:
        return [*self.words, *(f"[{fragment}]" for fragment in self.fragments)]

    def block(self, texts: Sequence[str], whole: WholeColumn) -> Entries:
        """(1 + log count) × idf, with a text's words and its fragments each scaled to length 1."""
        rows, places, counts = self._count(texts, whole)
        values = (1 + np.log(counts)) * self.idf[places]
        parts: Indices = 2 * rows + (places >= len(self.words))
        return Entries(rows, places, values / np.sqrt(np.bincount(parts, values**2))[parts])

    def _count(self, texts: Sequence[str], whole: WholeColumn) -> Entries:
        sizes = self.word_sizes, self.char_sizes
        if (place_of := whole.places.get(self)) is None:
            counter = TermCounter(*sizes, self.word_places, self.fragment_places, UNWATCHED)
            first, *rest = counter.batches(texts)
            joined = map(np.concatenate, zip(first, *rest, strict=True))
            return Entries._make(joined) if rest else first
        counts = whole.counts[sizes].of(texts)
        rows, places = (
            np.arange(len(texts)).repeat(np.diff(counts.indptr)),
            place_of[counts.indices],
        )
        found = Entries(rows, places, counts.data.astype(np.float64))
        return (
            found
            if (known := places != UNKNOWN).all()
            else Entries._make(part[known] for part in found)
        )

    def unseen(self, texts: Sequence[str], block: Any) -> list[str]:
        """Returns the texts that have no known word."""
        rows = block.rows[block.places < len(self.words)] if self.words else block.rows
        unseen = np.flatnonzero(np.bincount(rows, minlength=len(texts)) == 0)
        return [texts[row] for row in unseen.tolist() if texts[row].strip()]

    def shares(self, text: str, places: Indices, terms: Floats) -> dict[str, float]:
        """Splits the terms by word. A fragment's goes to the words that it was found in."""
        term_at = dict(zip(places.tolist(), terms.tolist(), strict=True))
        counts = Counter(place for place, _ in self._occurrences(text))
        shares = defaultdict[str, float](float)
        for place, owner in self._occurrences(text):
            if place in term_at:
                shares[owner] += term_at[place] / counts[place]
        return shares

    def _occurrences(self, text: str) -> Iterator[tuple[int, str]]:
        """Yields the place of each of the text's terms, and the words that it counts for."""
        folded = pieces.folded_pieces(text, UNWATCHED)
        for token in chain.from_iterable(pieces.token_batches(folded, UNWATCHED)):
            words = token.translate(WORD_SPACING).split(maxsplit=1)
            for fragments in pieces.char_ngram_batches(token, self.char_sizes, UNWATCHED):
                for fragment in fragments:
                    owner = words[0] if len(words) == 1 else fragment.strip()
                    yield self.fragment_places[fragment], owner
        for ngrams in pieces.word_ngram_batches(folded, self.word_sizes, UNWATCHED):
            yield from ((self.word_places[ngram], ngram) for ngram in ngrams)

    def describe(self) -> dict[str, Any]:
        return {"word_ngrams": self.word_sizes, "char_ngrams": self.char_sizes}


@dataclass(frozen=True)
class Tfidf:
    """A size is the shortest and the longest n-gram, False for none, or None to suit the texts."""

    method: ClassVar = "tfidf"

    word_ngrams: tuple[int, int] | Literal[False] | None = None
    char_ngrams: tuple[int, int] | Literal[False] | None = None
    max_features: int = 200_000

    def __post_init__(self) -> None:
        require_count("max_features", self.max_features, MAX_FEATURES)
        for name in ("word_ngrams", "char_ngrams"):
            if (sizes := getattr(self, name)) is not None and sizes is not False:
                is_pair = isinstance(sizes, list | tuple) and list(map(type, sizes)) == [int, int]
                if not (is_pair and 1 <= sizes[0] <= sizes[1] <= MAX_NGRAM):
                    expected = f"the shortest and the longest size, from 1 to {MAX_NGRAM}, or false"
                    raise invalid_parameter(name, expected, sizes)
        if self.word_ngrams is False and self.char_ngrams is False:
            raise invalid_parameter("char_ngrams", "two sizes if word_ngrams is false", False)

    def fit(self, texts: Sequence[str], whole: WholeColumn, monitor: Monitor) -> Vocabulary:
        texts = list(filter(None, texts))
        return Vocabulary.fit(texts, whole, *self._sizes_for(texts), self.max_features, monitor)

    def _sizes_for(self, texts: Sequence[str]) -> tuple[Sizes, Sizes]:
        sample = texts[:: 1 + len(texts) // SAMPLED_TEXTS]
        joined = "".join(text[: 2 * LONG_TEXT] for text in sample)
        is_long = bool(sample) and np.median(list(map(len, sample))) >= LONG_TEXT
        has_spaces = len(UNSPACED.findall(joined)) <= UNSPACED_SHARE * len(joined)
        words, characters = self.word_ngrams, self.char_ngrams
        if words is None:
            words = (1, 1) if is_long and has_spaces else (1, 2)
        if characters is None:
            characters = False if is_long and has_spaces and words else (2, 5 if has_spaces else 3)
        return _pair(words), _pair(characters)


def _pair(sizes: Sequence[int] | Literal[False]) -> Sizes:
    return (sizes[0], sizes[1]) if sizes else None
