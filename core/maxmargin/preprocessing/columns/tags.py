"""A column of lists, such as `wifi, pool, spa`: a 0/1 feature for each tag."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Annotated, Any, NoReturn, Self

import numpy as np
from scipy import sparse

from maxmargin.data.cell_values import cell_text, plain_value
from maxmargin.data.matrices import Entries, Floats
from maxmargin.data.tables import Tags, match_key, split_tags
from maxmargin.errors import Notice, listed, quoted
from maxmargin.preprocessing.columns.base import ColumnEncoder, FitContext, Graph, Scaling
from maxmargin.preprocessing.columns.categorical import CategoryEncoder, read_text, stored_cells
from maxmargin.states.shapes import DISTINCT_TEXTS

MAX_TAGS = 1000  # the commonest get a feature


@dataclass(frozen=True)
class TagsEncoder(ColumnEncoder[Tags]):
    type_name = "tags"
    column_class = Tags
    stored_column = stored_cells(Tags)
    row_cells = 32

    tags: Annotated[list[str], DISTINCT_TEXTS]

    @classmethod
    def fit(cls, column: Tags, context: FitContext) -> Self:
        totals = np.bincount(column.codes + 1, context.targets.row_weights)[1:]
        counts, spellings = Counter[str](), dict[str, str]()
        for code in np.flatnonzero(totals).tolist():
            for tag in split_tags(column.categories[code]):
                spellings.setdefault(key := match_key(tag), tag)
                counts[key] += totals[code]
        keys = sorted(key for key, _ in counts.most_common(MAX_TAGS))
        return cls([spellings[key] for key in keys], markers=context.markers)

    @cached_property
    def _places(self) -> dict[str, int]:
        return {match_key(tag): place for place, tag in enumerate(self.tags)}

    @cached_property
    def suffixes(self) -> list[str]:
        return [f"={tag}" for tag in self.tags]

    def _lists(self, column: Tags) -> tuple[list[list[str]], Any]:
        """Splits each distinct cell of these rows once, and tells which list is each row's."""
        codes, which = np.unique(column.codes, return_inverse=True)
        cells = (column.categories[code] if code >= 0 else "" for code in codes.tolist())
        return [[] if match_key(c) in self.missing_keys else split_tags(c) for c in cells], which

    def block(self, name: str, column: Tags, notices: list[Notice]) -> Entries:
        lists, which = self._lists(column)
        places, starts, unseen = list[int](), [0], dict[str, None]()
        for tags in lists:
            for tag in tags:
                if (place := self._places.get(match_key(tag))) is None:
                    unseen[tag] = None
                else:
                    places.append(place)
            starts.append(len(places))
        if unseen and len(self.tags) < MAX_TAGS:
            detail = (
                f"Passed over {listed(unseen)} in column {quoted(name)}, which training never saw."
            )
            notices.append(Notice(code="unseen_category", detail=detail))
        shape = (len(lists), len(self.tags))
        found = sparse.csr_array((np.ones(len(places)), places, starts), shape=shape)[which].tocoo()
        return Entries(found.row.astype(np.intp), found.col.astype(np.intp), found.data)

    def profiled(self, column: Tags) -> Floats:
        lists, which = self._lists(column)
        counts: Floats = np.array([len(tags) or np.nan for tags in lists], dtype=float)[which]
        return counts

    @staticmethod
    def number_text(number: float) -> str:
        return f"{number:,.0f} tags"

    def to_onnx(self, graph: Graph, cells: str) -> NoReturn:
        raise graph.refusal(f"it cannot cut column {quoted(cells)} into tags as the model does")

    def describe(self, scaling: Scaling | None) -> dict[str, Any]:
        return {"tags": self.tags}

    def read_cells(self, cells: Sequence[Any], notation: object) -> Tags:
        """A cell may also be a list."""
        values = map(plain_value, cells)
        texts = (", ".join(map(cell_text, it)) if isinstance(it, list) else it for it in values)
        return Tags.from_cells(read_text(text, row) for row, text in enumerate(texts))

    plain_cell = staticmethod(CategoryEncoder.plain_cell)
