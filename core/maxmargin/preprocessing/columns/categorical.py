"""A categorical column: a 0/1 feature for each category, of which missing cells may be one."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from decimal import Decimal
from functools import cached_property
from typing import Annotated, Any, Self

import numpy as np

from maxmargin.data.cell_values import cell_text, plain_value
from maxmargin.data.matrices import Entries, Floats, Indices
from maxmargin.data.tables import TRUTHS, Categorical, exact_key, match_key, truth_of
from maxmargin.errors import Notice, listed, quoted
from maxmargin.preprocessing.columns.base import (
    UNSEEN,
    BadCellError,
    ColumnEncoder,
    FitContext,
    Graph,
    Notation,
    Scaling,
)
from maxmargin.states.arrays import Array
from maxmargin.states.shapes import DISTINCT_TEXTS, Shape, Where, instances

MISSING_CATEGORY = "(missing)"
# An exponent needs its sign, since 1E5 is more often a code.
DECIMAL = re.compile(r"[-+]?(?:[0-9]+(?:\.[0-9]*)?|\.[0-9]+)(?:e[-+][0-9]{1,3})?")
USUAL_CASES = (str, str.lower, str.upper, str.title, str.capitalize)
MAX_PADDING, MAX_PADDED = 30, 100_000  # spaces after a category, and such spellings in a column


def stored_cells(kind: type[Categorical]) -> Shape:
    return Where(
        instances(kind, {"codes": Array("whole", "vectors", low=-1), "categories": [str]}),
        lambda cells: cells["codes"].max(initial=-1) < len(cells["categories"]),
        "codes of its categories",
    )


@dataclass(frozen=True)
class CategoryEncoder(ColumnEncoder[Categorical]):
    type_name = "categorical"
    column_class = Categorical
    stored_column = stored_cells(Categorical)
    is_nominal = True
    onnx_type = str

    categories: Annotated[list[str], DISTINCT_TEXTS]  # sorted, with that of missing cells last
    fill: str | None  # for a missing cell: its own category, or else the most frequent by weight
    case_sensitive: bool = False

    @classmethod
    def state_shape(cls, state: Any) -> Any:
        return Where(
            cls.stored_fields(),
            lambda it: it["fill"] in (None, *it["categories"]),
            "categories that include their fill",
        )

    @classmethod
    def fit(cls, column: Categorical, context: FitContext) -> Self:
        targets, markers, _ = context
        names = column.categories
        totals = np.bincount(column.codes + 1, targets.row_weights, len(names) + 1)
        weight_of = {name: total for name, total in zip(names, totals[1:], strict=True) if total}
        absent = set() if markers is None else {"", *map(match_key, markers)}
        keys = {name: key for name in weight_of if (key := match_key(name)) not in absent}
        categories = sorted(keys, key=lambda name: (keys[name], name))
        by_truth = {truth_of(name): name for name in categories}
        if by_truth.keys() == {True, False} and not column.case_sensitive:  # Yes and Y are one
            categories = [name for name in categories if name in by_truth.values()]
        fill = max(categories, key=weight_of.__getitem__, default=None)
        if categories and (totals[0] or len(keys) < len(weight_of)):
            fill, taken = MISSING_CATEGORY, set(keys.values())
            while fill in taken:
                fill = f"({fill})"
            categories.append(fill)
        return cls(categories, fill, column.case_sensitive, markers=markers)

    @cached_property
    def _place_by_key(self) -> dict[str, int]:
        key = exact_key if self.case_sensitive else match_key
        places = {key(name): place for place, name in enumerate(self.categories)}
        counts = Counter(name.strip() for name in places)
        # A CSV file's reader drops the spaces before a cell.
        return {
            name.strip(): at for name, at in places.items() if counts[name.strip()] == 1
        } | places

    @cached_property
    def _place_by_value(self) -> dict[Decimal | str | None, int]:
        """Returns the places of the numbers and booleans that training spelled in only one way."""
        values = list(map(_value_of, self.categories))
        counts = Counter(values)
        return {v: place for place, v in enumerate(values) if v is not None and counts[v] == 1}

    @cached_property
    def _place_by_truth(self) -> dict[bool | None, int]:
        """Returns the places of yes and no. Without the other, N may be north, and F female."""
        truths = enumerate(map(truth_of, self.categories))
        places: dict[bool | None, int] = {it: place for place, it in truths if it is not None}
        return places if len(places) == 2 else {}

    @cached_property
    def _missing_place(self) -> int:
        return UNSEEN if self.fill is None else self.categories.index(self.fill)

    def _place(self, text: str) -> int:
        key = match_key(text)
        for form in (exact_key(text), exact_key(text.strip())) if self.case_sensitive else (key,):
            if (place := self._place_by_key.get(form)) is not None:
                return place
        if key in self.missing_keys:
            return self._missing_place
        if (place := self._place_by_value.get(_value_of(text))) is not None:
            return place
        return self._place_by_truth.get(truth_of(text), UNSEEN)

    def places(self, name: str, column: Categorical, notices: list[Notice]) -> Indices:
        """Returns which of the column's features is 1 in each row, or UNSEEN."""
        known = [*map(self._place, column.categories), self._missing_place]  # missing is code -1
        places: Indices = np.array(known)[column.codes]
        if UNSEEN not in known[:-1]:
            return places
        if len(unseen := np.unique(column.codes[(places == UNSEEN) & (column.codes >= 0)])):
            detail = (
                f"Training never saw {listed(column.categories[code] for code in unseen)} in "
                f"column {quoted(name)}. It counts as none of the known categories."
            )
            notices.append(Notice(code="unseen_category", detail=detail))
        return places

    def _code(self, text: str) -> float:
        """Returns the text's place, or NaN for a marker of a missing cell."""
        place = self._place(text)
        is_marker = place == self._missing_place and match_key(text) in self.missing_keys
        return np.nan if is_marker else place

    def profiled(self, column: Categorical) -> Floats:
        return np.array([*map(self._code, column.categories), np.nan])[column.codes]

    def count_gaps(self, column: Categorical) -> tuple[int, int]:
        if self._spellings.issuperset(column.categories):  # the usual case, kept quick
            return column.codes.tolist().count(-1), 0
        codes = self.profiled(column)
        return int(np.isnan(codes).sum()), int((codes == UNSEEN).sum())

    @cached_property
    def _spellings(self) -> frozenset[str]:
        return frozenset(self.categories)

    @cached_property
    def suffixes(self) -> list[str]:
        return [f"={category}" for category in self.categories]

    def block(self, name: str, column: Categorical, notices: list[Notice]) -> Entries:
        places = self.places(name, column, notices)
        (rows,) = (places != UNSEEN).nonzero()
        return Entries(rows, places[rows], np.ones(len(rows)))

    def to_onnx(self, graph: Graph, cells: str) -> tuple[None, list[str]]:
        """ONNX folds case only where a locale is installed, so the usual spellings are listed."""
        whole = [f"{name}.0" for name in self.categories if name.isdecimal()]
        texts = (
            *self.categories,
            *map(str.strip, self.categories),
            *whole,
            *(TRUTHS if self._place_by_truth else ()),
            *sorted(self.missing_keys),
            "NaN",
        )
        forms = (lead + case(text) for text in texts for case in USUAL_CASES for lead in ("", " "))
        # Nor can it trim, and a file of fixed widths pads its cells.
        pads = range(1, 1 + min(MAX_PADDING, MAX_PADDED // max(1, len(self.categories))))
        padded = (name + " " * pad for name in self.categories for pad in pads)
        spellings = list(dict.fromkeys([*forms, *padded]))
        place = graph.look_up(cells, spellings, list(map(self._place, spellings)), UNSEEN)
        return None, [graph.double(graph("Equal", place, np.arange(len(self.categories))))]

    def describe(self, scaling: Scaling | None) -> dict[str, Any]:
        fields = {"impute": self.fill, "categories": self.categories}
        return fields | ({"case_sensitive": True} if self.case_sensitive else {})

    def read_cells(self, cells: Sequence[Any], notation: Notation | None) -> Categorical:
        """Every spelling is kept, for `places` to match."""
        if notation and notation.decimal != ".":  # the number 2.5 may be the category 2,5
            written = [cell_text(cell, notation.decimal) for cell in cells]
            cells = [a if a in self._spellings else b for a, b in zip(written, cells, strict=True)]
        texts = (read_text(cell, row) for row, cell in enumerate(cells))
        return Categorical.from_cells(texts, case_sensitive=True)

    @staticmethod
    def plain_cell(column: Categorical, row: int) -> str | None:
        return column.categories[code] if (code := column.codes[row]) >= 0 else None


def read_text(cell: Any, row: int) -> str | None:
    if cell is None or isinstance(cell, str):
        return cell
    if isinstance(value := plain_value(cell), list | dict):
        raise BadCellError(row, "text or null.")
    return cell_text(value, ".") or None


def _value_of(text: str) -> Decimal | str | None:
    """Returns what a number or a boolean is however a program has spelled it, as 20500.0 for
    20500."""
    if (text := text.strip().lower()) in ("true", "false"):
        return text
    if not DECIMAL.fullmatch(text):
        return None
    value = Decimal(text)
    if abs(number := float(value)) < 2**24 and Decimal(str(float(np.float32(number)))) == value:
        return Decimal(str(np.float32(number)))  # JSON has a float32 0.1 as 0.10000000149011612
    return value
