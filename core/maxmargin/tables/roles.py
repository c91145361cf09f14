"""Which columns of a table are the target, the weight and the features, and of what types."""

from dataclasses import dataclass

from maxmargin.errors import InvalidInputError, Notice, advised, listed, quoted
from maxmargin.preprocessing.text import TextOptions
from maxmargin.tables import free_text, ids
from maxmargin.tables.column_notices import capped, odd_cell
from maxmargin.tables.contents import TableContents
from maxmargin.tables.features import ColumnFinder
from maxmargin.tables.schemas import ColumnType

NO_VALUES = ("empty_column", "with no values", "To use one, give its type in types.")
NO_SIGNAL = (
    "column_left_out",
    "as ids or names",
    'To learn from a column\'s words, name it in text, as in {"COLUMN": "tfidf"}. To use one '
    "otherwise, give its type in types.",
)
MAX_SUBJECTS = 2000  # numbers that become categories; more are left out as ids
MAX_DISTINCT_SHARE = 0.75  # of the rows, for subjects that count as repeated


@dataclass(frozen=True)
class Roles:
    targets: list[int]
    weight: int | None
    group: int | None
    subject: int | None  # says whom or what a row is about, and repeats
    features: dict[str, ColumnType]
    types: dict[int, ColumnType]  # those that the request set
    text: dict[str, TextOptions]  # likewise


@dataclass(frozen=True)
class RoleRequest:
    """The columns that a request names."""

    targets: list[str]
    weight: str | None
    group: str | None
    features: list[str] | None
    ignore: list[str] | None
    types: dict[str, ColumnType] | None
    text: dict[str, TextOptions]


def assign_roles(table: TableContents, request: RoleRequest, notices: list[Notice]) -> Roles:
    find = ColumnFinder(table)
    targets = [find(name, "target") for name in request.targets]
    weight = None if request.weight is None else find(request.weight, "weight")
    group = None if request.group is None else find(request.group, "validation.group")
    types = {find(name, "types"): kind for name, kind in (request.types or {}).items()}
    ignored = {find(name, "ignore") for name in request.ignore or ()}
    text = {find(name, "text"): options for name, options in request.text.items()}
    for place, at in enumerate(targets):
        if at == weight or at in ignored or targets.index(at) < place:
            name = quoted(request.targets[place])
            raise _conflict(f"The target {name} cannot also be a weight, ignored or named twice.")
    for at in text:
        if at in (*targets, weight, *ignored) or types.get(at, "text") != "text":
            raise _conflict(
                f"text names {quoted(table.columns[at].name)}, which is also the target, the "
                "weight, ignored or given another type."
            )
    if request.features is not None:
        chosen = _named(
            table, [find(name, "features") for name in request.features], {*targets, *ignored}
        )
        chosen += [at for at in text if at not in chosen]
        texts = {at for at in chosen if free_text.is_named_text(table, at, types.get(at))}
    else:
        taken = {*targets, weight, group, *ignored}
        free = [at for at in range(len(table.columns)) if at in text or at not in taken]
        texts = set(text) or free_text.lone_texts(table, free, types)
        texts |= {at for at in free if at not in types and table.columns[at].is_prose}
        useful = _useful(table, free, types | dict.fromkeys(texts, "text"), notices)
        chosen = [at for at in useful if at in texts or types.get(at) != "text"]
    if not chosen:
        cause = (
            "No column is left to learn from, once the target, ids and empty columns are set aside."
        )
        remedy = "Name some in features or text, or check how the data set was read."
        raise InvalidInputError.of(advised("no_features", cause, remedy))
    features: dict[str, ColumnType] = {}
    coded = []
    for at in chosen:
        kind = types.get(at, table.columns[at].type)
        is_few = table.columns[at].n_distinct <= MAX_SUBJECTS
        if at not in types and is_few and _numbers_subjects(table, at):
            kind = "categorical"
            coded.append(table.columns[at].name)
        is_text = at in texts or at in text
        features[table.columns[at].name] = (
            "text" if is_text else "categorical" if kind == "text" else kind
        )
    notices += free_text.phrases_as_categories(
        table, [at for at in chosen if types.get(at) == "categorical"]
    )
    if coded:
        cause = (
            f"The numbers in {listed(coded)} were taken as categories, since they are named as ids."
        )
        remedy = 'For a quantity, set its type to "numeric" in types.'
        notices.append(
            advised("ids_as_categories", cause, remedy, columns=coded, suggested=["numeric"])
        )
    options = {table.columns[at].name: given for at, given in text.items()}
    subject = _subject(table, features, {*targets, weight})
    return Roles(targets, weight, group, subject, features, types, options)


def _repeats_subjects(table: TableContents, at: int) -> bool:
    column = table.columns[at]
    if column.is_id or not ids.names_subjects(column.name, column.n_distinct):
        return False
    is_whole = column.type == "numeric" and table.column(at).summary.are_whole
    repeats = column.n_distinct <= MAX_DISTINCT_SHARE * (table.shape[0] - column.n_missing)
    return repeats and (is_whole or column.type in ("categorical", "text"))


def _numbers_subjects(table: TableContents, at: int) -> bool:
    return table.columns[at].type == "numeric" and _repeats_subjects(table, at)


def _subject(
    table: TableContents, features: dict[str, ColumnType], taken: set[int | None]
) -> int | None:
    """Returns the finest such column. One that is no feature still ties its rows together."""
    places = (
        at
        for at, column in enumerate(table.columns)
        if at not in taken
        and features.get(column.name, "categorical") == "categorical"
        and _repeats_subjects(table, at)
    )
    return max(places, key=lambda at: table.columns[at].n_distinct, default=None)


def _named(table: TableContents, places: list[int], taken: set[int]) -> list[int]:
    for at in places:
        if at in taken:
            raise _conflict(
                f"features names {quoted(table.columns[at].name)}, which is also the target, "
                "ignored or named twice."
            )
        taken.add(at)
    return places


def _useful(
    table: TableContents, places: list[int], types: dict[int, ColumnType], notices: list[Notice]
) -> list[int]:
    useful, odd_cells = [], []
    left_out: dict[tuple[str, str, str], list[int]] = {}
    for at in places:
        column = table.columns[at]
        if (
            at not in types
            and column.first_odd_row is not None
            and column.type in ("categorical", "text")
        ):
            odd_cells.append(odd_cell(column, table.column(at)))
        is_id = column.is_id or (column.n_distinct > MAX_SUBJECTS and _numbers_subjects(table, at))
        if at in types or (column.n_distinct and column.type != "text" and not is_id):
            useful.append(at)
        elif not (column.is_id and ids.is_obvious_id(column.name)):
            left_out.setdefault(NO_SIGNAL if column.n_distinct else NO_VALUES, []).append(at)
    notices += capped(odd_cells)
    for (code, reason, remedy), some in left_out.items():
        cause = f"Left out {listed((table.columns[at].name for at in some), 30)}, {reason}."
        texts = [at for at in some[:30] if table.columns[at].type == "text"]
        names = [table.columns[at].name for at in texts if free_text.is_free_text(table, at)]
        notices.append(advised(code, cause, remedy, columns=names))
    return useful


def _conflict(detail: str) -> InvalidInputError:
    return InvalidInputError(detail, code="conflicting_columns")
