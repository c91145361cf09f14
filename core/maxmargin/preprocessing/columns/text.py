"""A column of free text: the TF-IDF weights of its word and character n-grams."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Literal, NoReturn, Self

import numpy as np
from numpy.typing import NDArray

from maxmargin.data.checks import invalid_parameter, require_count
from maxmargin.data.matrices import Floats, Indices
from maxmargin.data.tables import Markers, match_key
from maxmargin.errors import Notice, quoted
from maxmargin.preprocessing.columns.base import ColumnEncoder, Entries, FitContext, Graph, Scaling
from maxmargin.preprocessing.columns.categorical import read_text
from maxmargin.preprocessing.ngrams import (
    UNSPACED,
    Sizes,
    char_ngrams,
    tokens_of,
    word_ngrams,
    words_of,
)
from maxmargin.preprocessing.vocabulary import MAX_CANDIDATES, Vocabulary

MAX_NGRAM = 8
LONG_TEXT = 500  # the median length, from which single words do better than all n-grams
SAMPLED_TEXTS = 1000
UNSPACED_SHARE = 0.2


@dataclass(frozen=True)
class Tfidf:
    """A size is the shortest and the longest n-gram, False for none, or None to suit the texts."""

    word_ngrams: tuple[int, int] | Literal[False] | None = None
    char_ngrams: tuple[int, int] | Literal[False] | None = None
    max_features: int = 200_000

    def __post_init__(self) -> None:
        require_count("max_features", self.max_features, MAX_CANDIDATES // 2)
        for name in ("word_ngrams", "char_ngrams"):
            if (sizes := getattr(self, name)) is not None and sizes is not False:
                is_pair = isinstance(sizes, list | tuple) and list(map(type, sizes)) == [int, int]
                if not (is_pair and 1 <= sizes[0] <= sizes[1] <= MAX_NGRAM):
                    expected = f"the shortest and the longest size, from 1 to {MAX_NGRAM}, or false"
                    raise invalid_parameter(name, expected, sizes)
        if self.word_ngrams is False and self.char_ngrams is False:
            raise invalid_parameter("char_ngrams", "two sizes if word_ngrams is false", False)

    def sizes_for(self, texts: Sequence[str]) -> tuple[Sizes, Sizes]:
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


@dataclass(frozen=True)
class Texts:
    cells: NDArray[np.object_]  # None where the cell is missing
    options: Tfidf = field(default_factory=Tfidf)

    @classmethod
    def from_cells(cls, cells: Iterable[str | None], options: Tfidf | None = None) -> Self:
        return cls(np.array(list(cells), dtype=object), options or Tfidf())

    def __getitem__(self, rows: Indices | slice) -> Self:
        return type(self)(self.cells[rows], self.options)

    def __len__(self) -> int:
        return len(self.cells)


@dataclass(frozen=True)
class TextEncoder(ColumnEncoder[Texts]):
    type_name = "text"
    column_class = Texts
    onnx_type = str
    row_cells = 1000

    vocabulary: Vocabulary

    @classmethod
    def fit(cls, column: Texts, context: FitContext) -> Self:
        texts, options = [text for text in column.cells.tolist() if text], column.options
        sizes = options.sizes_for(texts)
        vocabulary = Vocabulary.fit(texts, *sizes, options.max_features, context.monitor)
        return cls(vocabulary, markers=context.markers)

    @cached_property
    def suffixes(self) -> list[str]:
        words, fragments = self.vocabulary.words, self.vocabulary.fragments
        return [f":{word}" for word in words] + [f":[{fragment}]" for fragment in fragments]

    @property
    def width(self) -> int:
        return len(self.vocabulary.idf)

    def _texts(self, column: Texts) -> list[str]:
        """Empty where the cell is missing. A marker is short, so other texts need no look."""
        keys, longest = self.missing_keys, self._longest_marker
        texts = (text or "" for text in column.cells.tolist())
        return ["" if len(text) <= longest and match_key(text) in keys else text for text in texts]

    @cached_property
    def _longest_marker(self) -> int:
        return max(map(len, self.missing_keys)) + 2  # with a space on each side

    def block(self, name: str, column: Texts, notices: list[Notice]) -> Entries:
        texts = self._texts(column)
        entries, n_words = self.vocabulary.tfidf(texts), len(self.vocabulary.words)
        known = set((entries.rows[entries.places < n_words] if n_words else entries.rows).tolist())
        if strange := [text for row, text in enumerate(texts) if row not in known and text.strip()]:
            detail = (
                f"Training saw none of the words of {len(strange)} text(s) in column "
                f"{quoted(name)}, such as {quoted(strange[0])}, so their answers mean little."
            )
            notices.append(Notice(code="unseen_words", detail=detail))
        return entries

    def shares(self, column: Texts, row: int, places: Indices, terms: Floats) -> dict[str, float]:
        """By word. What a fragment adds goes to the words that it was found in."""
        vocabulary, words, owners = self.vocabulary, list[str](), list[tuple[int, str]]()
        for token in tokens_of(self._texts(column[row : row + 1])[0]):
            words += (parts := words_of(token))
            for fragment in char_ngrams(token, vocabulary.char_sizes):
                owner = parts[0] if len(parts) == 1 else fragment.strip()
                owners.append((vocabulary.fragment_places[fragment], owner))
        ngrams = word_ngrams(words, vocabulary.word_sizes)
        owners += [(vocabulary.word_places[ngram], ngram) for ngram in ngrams]
        term_at = dict(zip(places.tolist(), terms.tolist(), strict=True))
        counts, shares = Counter(place for place, _ in owners), defaultdict[str, float](float)
        for place, owner in owners:
            shares[owner] += term_at.get(place, 0.0) / counts[place]
        return shares

    def to_onnx(self, graph: Graph, cells: str) -> NoReturn:
        raise graph.refusal(f"it cannot cut column {quoted(cells)} into words as the model does")

    def describe(self, scaling: Scaling | None) -> dict[str, Any]:
        return {
            "method": "tfidf",
            "word_ngrams": self.vocabulary.word_sizes,
            "char_ngrams": self.vocabulary.char_sizes,
            "n_terms": self.width,
        }

    def read_cells(self, cells: Sequence[Any]) -> Texts:
        return Texts.from_cells(read_text(cell, row) for row, cell in enumerate(cells))

    @staticmethod
    def plain_cell(column: Texts, row: int) -> Any:
        return column.cells[row]

    def to_state(self) -> dict[str, Any]:
        return {"vocabulary": self.vocabulary.to_state()}

    @classmethod
    def from_state(cls, state: dict[str, Any], markers: Markers) -> Self:
        return cls(Vocabulary(**state["vocabulary"]), markers=markers)

    @staticmethod
    def column_to_state(column: Texts) -> dict[str, Any]:
        options = column.options
        return {
            "cells": column.cells.tolist(),
            "options": [options.word_ngrams, options.char_ngrams, options.max_features],
        }

    @staticmethod
    def column_from_state(state: dict[str, Any]) -> Texts:
        return Texts.from_cells(state["cells"], Tfidf(*state["options"]))
