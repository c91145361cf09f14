"""Tells phrases, whose words say something, from codes and names of categories."""

from maxmargin.errors import Notice, advised, listed
from maxmargin.tables import prose
from maxmargin.tables.contents import TableContents
from maxmargin.tables.schemas import ColumnType


def is_free_text(table: TableContents, at: int) -> bool:
    """Tells whether its values seldom repeat, and most have several words."""
    column = table.columns[at]
    if column.type not in ("text", "categorical") or column.first_odd_row is not None:
        return False
    if column.type == "categorical" and column.n_distinct < table.shape[0] - column.n_missing:
        return False
    return prose.has_phrases(table.column(at))


def is_named_text(table: TableContents, at: int, given: ColumnType | None) -> bool:
    """Codes that `features` names are categories, however many there are."""
    if given is not None:
        return given == "text"
    column = table.columns[at]
    return column.is_prose or (column.type == "text" and is_free_text(table, at))


def lone_texts(table: TableContents, places: list[int], types: dict[int, ColumnType]) -> set[int]:
    """Returns the columns of text, if they are all that there is to learn from."""
    texts = set()
    for at in places:
        column = table.columns[at]
        if at not in types and (column.is_id or not column.n_distinct):
            continue
        if types.get(at, column.type) == "text":
            texts |= {at} if column.first_odd_row is None else set()
        elif at not in types and is_free_text(table, at):  # too few rows to be typed as text
            texts.add(at)
        else:
            return set()
    return {at for at in texts if is_free_text(table, at)} or texts


def phrases_as_categories(table: TableContents, places: list[int]) -> list[Notice]:
    columns = table.columns
    names = [
        columns[at].name for at in places if columns[at].type == "text" and is_free_text(table, at)
    ]
    cause = (
        f"Nearly every row has a category of its own in {listed(names)}, so new rows gain nothing "
        "from it."
    )
    remedy = 'To learn from its words, name it in text, as in {"COLUMN": "tfidf"}.'
    return [advised("text_as_categories", cause, remedy, columns=names)] if names else []
