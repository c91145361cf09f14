"""A column of free text, as TF-IDF weights or as embeddings."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Annotated, Any, NoReturn, Self

import numpy as np
from numpy.typing import NDArray

from maxmargin.data.matrices import Floats, Indices
from maxmargin.data.tables import Data, Table, match_key
from maxmargin.errors import Notice, quoted
from maxmargin.preprocessing.columns.base import Block, ColumnEncoder, FitContext, Graph, Scaling
from maxmargin.preprocessing.columns.categorical import read_text
from maxmargin.preprocessing.text import METHODS, TextFeatures, TextOptions
from maxmargin.preprocessing.text.embedding import Embedding
from maxmargin.preprocessing.text.tfidf import SAMPLED_TEXTS, Tfidf
from maxmargin.preprocessing.text.whole_column import WholeColumn
from maxmargin.states.shapes import Converted, Items, Tagged, one_of

__all__ = ["Embedding", "TextEncoder", "Texts", "Tfidf"]  # the docs import these from here

CHARACTERS_IN_CHUNK = 1 << 18  # each makes about four terms
FEATURES = Tagged(
    "method", {name: kind for name, (_, kind) in METHODS.items()}, lambda it: it.method
)
CHARACTERS_IN_WORD = 6


@dataclass(frozen=True)
class Texts:
    cells: NDArray[np.object_]  # None where the cell is missing
    options: TextOptions
    whole: WholeColumn

    @classmethod
    def from_cells(cls, cells: Iterable[str | None], options: TextOptions | None = None) -> Self:
        """Builds a column, whose options are by default those of TF-IDF."""
        texts = np.array([read_text(cell, row) for row, cell in enumerate(cells)], dtype=object)
        return cls(texts, options or Tfidf(), WholeColumn(texts))

    def __getitem__(self, rows: Indices | slice) -> Self:
        return type(self)(self.cells[rows], self.options, self.whole)

    def __len__(self) -> int:
        return len(self.cells)


def cut_by_text(data: Data, chunks: list[slice]) -> list[slice]:
    """Cuts chunks of rows further, until each has few characters or only one row."""
    columns = data.columns.values() if isinstance(data, Table) else ()
    texts = [column.cells.tolist() for column in columns if isinstance(column, Texts)]
    if not texts or data.shape[0] == 1:
        return chunks
    ends = np.cumsum([[0, *(len(text or "") for text in cells)] for cells in texts], 1).sum(axis=0)
    parts = []
    for chunk in chunks:
        start = chunk.start
        while start < chunk.stop:
            stop = int(ends.searchsorted(ends[start] + CHARACTERS_IN_CHUNK, side="right")) - 1
            parts.append(slice(start, start := min(max(stop, start + 1), chunk.stop)))
    return parts


@dataclass(frozen=True)
class TextEncoder(ColumnEncoder[Texts]):
    type_name = "text"
    column_class = Texts
    onnx_type = str
    row_cells = 1000
    stored_column = Converted(
        {
            "cells": Items(str | None, "vectors"),
            "method": one_of(METHODS),
            "options": dict[str, Any],
        },
        lambda column: {
            "cells": column.cells.tolist(),
            "method": column.options.method,
            "options": vars(column.options),
        },
        lambda it: Texts.from_cells(it["cells"], METHODS[it["method"]][0](**it["options"])),
    )

    features: Annotated[TextFeatures, FEATURES]

    @classmethod
    def fit(cls, column: Texts, context: FitContext) -> Self:
        texts = [text or "" for text in column.cells.tolist()]
        return cls(
            column.options.fit(texts, column.whole, context.monitor), markers=context.markers
        )

    @classmethod
    def for_reading(cls, column: Texts, context: FitContext) -> Self:
        return cls.fit(Texts.from_cells([]), context)  # which opens no sentence encoder

    @cached_property
    def suffixes(self) -> list[str]:
        return [f":{name}" for name in self.features.names]

    @property
    def width(self) -> int:
        return self.features.width

    @property
    def is_dense(self) -> bool:
        return bool(self.features.is_dense)

    @property
    def row_cost(self) -> float:
        return float(self.features.row_cost)

    def _texts(self, column: Texts) -> list[str]:
        """Returns the texts, empty where missing. Only a short text can be a marker."""
        keys, longest = self.missing_keys, self._longest_marker
        texts = (text or "" for text in column.cells.tolist())
        return ["" if len(text) <= longest and match_key(text) in keys else text for text in texts]

    @cached_property
    def _longest_marker(self) -> int:
        return max(map(len, self.missing_keys)) + 2  # with a space on each side

    def block(self, name: str, column: Texts, notices: list[Notice]) -> Block:
        block = self.features.block(texts := self._texts(column), column.whole)
        if unseen := self.features.unseen(texts, block):
            detail = (
                f"Training saw none of the words of {len(unseen)} text(s) in column "
                f"{quoted(name)}, such as {quoted(unseen[0])}, so their answers mean little."
            )
            notices.append(Notice(code="unseen_words", detail=detail))
        return block

    def unseen_rows(self, column: Texts) -> Indices:
        if self.is_dense:  # an embedding knows every word
            return np.arange(0)
        block = self.features.block(texts := self._texts(column), column.whole)
        unseen = set(self.features.unseen(texts, block))
        return np.flatnonzero([text in unseen for text in texts])

    def profiled(self, column: Texts) -> Floats:
        return np.array([len(text) or np.nan for text in self._texts(column)], dtype=float)

    @staticmethod
    def number_text(number: float) -> str:
        return f"{number:,.0f} characters"

    def shares(self, column: Texts, row: int, places: Indices, terms: Floats) -> dict[str, float]:
        return self.features.shares(self._texts(column[row : row + 1])[0], places, terms)

    def to_onnx(self, graph: Graph, cells: str) -> NoReturn:
        raise graph.refusal(f"it cannot cut column {quoted(cells)} into words as the model does")

    def describe(self, scaling: Scaling | None) -> dict[str, Any]:
        return {"method": self.features.method, "width": self.width, **self.features.describe()}

    def read_cells(self, cells: Sequence[Any], notation: object) -> Texts:
        return Texts.from_cells(cells)

    @staticmethod
    def plain_cell(column: Texts, row: int) -> Any:
        return column.cells[row]


def is_mostly_text(data: Data) -> bool:
    """Tells whether a row has more words than other cells."""
    columns = list(data.columns.values()) if isinstance(data, Table) else []
    texts = [column for column in columns if isinstance(column, Texts)]
    return bool(texts) and sum(map(_mean_words, texts)) > len(columns) - len(texts)


def _mean_words(column: Texts) -> float:
    sample = column.cells[:: 1 + len(column) // SAMPLED_TEXTS].tolist()
    return sum(len(text or "") for text in sample) / len(sample) / CHARACTERS_IN_WORD
