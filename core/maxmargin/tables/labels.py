"""A target's values. They keep their JSON type, and whole numbers from a file are integers."""

from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

import numpy as np

from maxmargin.data import label_sets
from maxmargin.data.matrices import Floats, Indices
from maxmargin.data.tables import Categorical, NameIndex, match_key, row_place, split_tags, truth_of
from maxmargin.data.targets import Labels
from maxmargin.errors import InvalidInputError, listed, quoted
from maxmargin.tables.contents import TableContents

MAX_LABEL_LENGTH = 200
MAX_OTHER_ANSWERS = 2  # beside yes and no, such as "maybe"
JSON_KINDS = {bool: "true or false", int: "a number", float: "a number", str: "text"}


class Target(NamedTuple):
    rows: Indices  # those that have a label
    labels: Labels


def from_given(y: list[Any] | Labels, n_rows: int) -> Target:
    """`y` comes beside the rows, as JSON values or as an array of numbers."""
    if len(y) != n_rows:
        raise _invalid(f"x has {n_rows} rows, but y has {len(y)} labels.")
    return from_json(y) if isinstance(y, list) else from_array(y)


def from_json(values: list[Any]) -> Target:
    rows = [row for row, value in enumerate(values) if value is not None]
    if rows and isinstance(values[rows[0]], list):
        return _from_json_lists(values, rows)
    kind = JSON_KINDS.get(type(values[rows[0]])) if rows else None
    for row in rows:
        value = values[row]
        if kind is None or JSON_KINDS.get(type(value)) != kind:
            expected = f"{kind}, as the first one is" if kind else "a number, text, true or false"
            raise _invalid(f"The label y[{row}] is {quoted(value)}, but must be {expected}.")
        if isinstance(value, int) and value >= 2**63:
            raise _invalid(f"The label y[{row}] is too large. Send it as text.")
    present = [values[row] for row in rows]
    return Target(
        np.array(rows, dtype=np.intp), _texts(present) if kind == "text" else np.array(present)
    )


def _from_json_lists(values: list[Any], rows: list[int]) -> Target:
    kinds: set[str | None] = set()
    for row in rows:
        given = values[row] if isinstance(values[row], list) else [None]
        kinds.update(JSON_KINDS.get(type(label)) for label in given)
        if (
            None in kinds
            or len(kinds) > 1
            or any(
                len(str(x)) > MAX_LABEL_LENGTH or (isinstance(x, int) and abs(x) >= 2**63)
                for x in given
            )
        ):
            raise _invalid(
                f"y[{row}] is {quoted(values[row])}, but must be a list of short labels, which are "
                "all text or all numbers."
            )
    return Target(np.array(rows), label_sets.from_lists(values[row] for row in rows))


def from_flag_columns(table: TableContents, places: list[int], names: list[str]) -> Target:
    """Each column says which rows have the label of its name. A row with a gap has no target."""
    flags = np.empty((table.shape[0], len(places)))
    for number in np.argsort(places).tolist():
        column = table.column(places[number]).categories()
        flags[:, number] = np.array(
            [*(flag_of(value, names[number]) for value in column.categories), np.nan]
        )[column.codes]
    return from_flags(flags, names)


def from_flags(flags: Floats, names: list[str]) -> Target:
    rows = np.flatnonzero(~np.isnan(flags).any(axis=1))
    return Target(rows, label_sets.from_indicator(flags[rows] == 1, names))


def flag_of(value: Any, name: str) -> float:
    if value is None:
        return np.nan
    if (flag := truth_of(value)) is None:
        raise _invalid(
            f"Column {quoted(name)} has {quoted(value)}. In a list of targets each column is one "
            "label, and must be 0 or 1, yes or no, or true or false."
        )
    return float(flag)


def from_array(y: Labels) -> Target:
    if label_sets.has_label_sets(y):
        return Target(np.arange(len(y)), label_sets.as_label_sets(y, len(y)))
    if y.dtype.kind != "f":
        return Target(np.arange(len(y)), y)
    rows = np.flatnonzero(~np.isnan(y))
    numbers = y[rows].astype(np.float64)
    whole = not (numbers % 1).any() and (np.abs(numbers) < 2**53).all()
    return Target(rows, numbers.astype(np.int64) if whole else numbers)


def from_column(table: TableContents, at: int, *, as_text: bool = False) -> Target:
    if not as_text and are_numbers(table, at):
        numbers = table.column(at).numbers
        if not (np.abs(numbers) >= 2**53).any():  # else float64 would merge distinct codes
            return from_array(numbers)
    return _from_categories(table.column(at).categories())


def are_numbers(table: TableContents, at: int) -> bool:
    """The class 01 is the class 1, though such a feature is a code."""
    column, counts = table.columns[at], table.column(at).counts
    is_code = column.type in ("categorical", "text") and not column.is_declared_text
    return column.type == "numeric" or (is_code and counts.finite == counts.present)


def from_tags(column: Categorical, known: Iterable[str] = ()) -> Target:
    """Each tag is spelled as it is `known`, or else as it first appears."""
    spellings = {match_key(tag): tag for tag in known}
    lists = [
        list(dict.fromkeys(spellings.setdefault(match_key(tag), tag) for tag in split_tags(cell)))
        for cell in column.categories
    ]
    _texts(list(spellings.values()))  # refuses one that is too long
    rows = np.flatnonzero(column.codes >= 0)
    return Target(rows, label_sets.from_lists(lists[code] for code in column.codes[rows].tolist()))


def single(found: Target, lines: Indices | None = None) -> Target:
    """Turns the labels of one-hot columns into classes."""
    for row, own in zip(found.rows.tolist(), found.labels, strict=True):
        if len(own) != 1:
            raise _invalid(
                f"In training each row had exactly one label, but {row_place(lines, row)} has "
                f"{listed(own) or 'none'}. Correct it, or empty its target's cells."
            )
    return Target(found.rows, _texts([own[0] for own in found.labels]))


def usual_spellings(labels: Labels) -> dict[str, str]:
    """Maps the spellings of yes and no to the commonest word, if that is what the labels say."""
    distinct, counts = np.unique(labels, return_counts=True)
    ordered = distinct[np.lexsort((-counts, np.char.str_len(distinct) == 1))].tolist()
    sides = [[label for label in ordered if truth_of(label) is truth] for truth in (True, False)]
    if not all(sides) or len(ordered) - sum(map(len, sides)) > MAX_OTHER_ANSWERS:
        return {}
    if min(map(len, sides)) == 1 and all(len(label) == 1 for side in sides for label in side):
        return {}  # beside T and F, an N may be neutral
    if any(label.isdecimal() and truth_of(label) is None for label in ordered):
        return {}  # beside a 2, the 1 is a number
    return {label: side[0] for side in sides for label in side[1:]}


def respelled(found: Target, known: Labels, *, are_typed: bool) -> Target:
    """Spells labels as the `known` classes do. A typed "1" stays apart from the class 1 of many."""
    if label_sets.has_label_sets(found.labels):
        return found
    classes = known.tolist()
    by_text = {str(label): label for label in classes if not are_typed or isinstance(label, str)}
    truths, index = list(map(truth_of, classes)), NameIndex(by_text)
    has_truths = truths.count(True) == truths.count(False) == 1
    has_truths &= len(classes) <= 2 + MAX_OTHER_ANSWERS * (known.dtype.kind == "U")

    def as_known(label: Any) -> Any:
        if isinstance(label, str) and (text := index.find(label)) is not None:
            return by_text[text]
        if has_truths and (truth := truth_of(label)) is not None:
            return classes[truths.index(truth)]
        return label

    return renamed(found, as_known)


def renamed(found: Target, rename: Callable[[Any], Any]) -> Target:
    distinct, codes = np.unique(found.labels, return_inverse=True)
    return Target(found.rows, np.array(list(map(rename, distinct.tolist())))[codes])


def _from_categories(column: Categorical) -> Target:
    rows = np.flatnonzero(column.codes >= 0)
    return Target(rows, _texts(column.categories)[column.codes[rows]])


def _texts(labels: list[str]) -> Labels:
    if len(longest := max(labels, key=len, default="")) > MAX_LABEL_LENGTH:
        raise _invalid(f"The label {quoted(longest)} is longer than {MAX_LABEL_LENGTH} characters.")
    return np.array(labels, dtype=str)


def _invalid(detail: str) -> InvalidInputError:
    return InvalidInputError(detail, code="invalid_label")
