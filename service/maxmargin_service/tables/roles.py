"""Which columns of a table are the target, the weight and the features, and of what types."""

from dataclasses import dataclass

from maxmargin.errors import InvalidInputError, Notice, listed, quoted
from maxmargin_service.tables.column_notices import capped, odd_cell
from maxmargin_service.tables.contents import TableContents
from maxmargin_service.tables.features import ColumnFinder
from maxmargin_service.tables.schemas import ColumnType

NO_VALUES = ("empty_column", "with no values")
NO_SIGNAL = ("column_left_out", "as ids or free text")


@dataclass(frozen=True)
class Roles:
    target: int | None
    weight: int | None
    group: int | None
    features: dict[str, ColumnType]
    types: dict[int, ColumnType]  # those that the request set


@dataclass(frozen=True)
class RoleRequest:
    """The columns that a request names."""

    target: str | None
    weight: str | None
    group: str | None
    features: list[str] | None
    ignore: list[str] | None
    types: dict[str, ColumnType] | None


def assign_roles(table: TableContents, request: RoleRequest, notices: list[Notice]) -> Roles:
    find = ColumnFinder(table)
    target = None if request.target is None else find(request.target, "target")
    weight = None if request.weight is None else find(request.weight, "weight")
    group = None if request.group is None else find(request.group, "validation.group")
    types = {find(name, "types"): kind for name, kind in (request.types or {}).items()}
    ignored = {find(name, "ignore") for name in request.ignore or ()}
    if target is not None and (target == weight or target in ignored):
        raise _conflict(f"The target {quoted(request.target)} cannot also be a weight or ignored.")
    if request.features is not None:
        chosen = [find(name, "features") for name in request.features]
        taken = {target, *ignored}
        for at in chosen:
            if at in taken or types.get(at) == "text":
                raise _conflict(
                    f"features names {quoted(table.columns[at].name)}, which is also the target, "
                    "ignored, typed as text or named twice."
                )
            taken.add(at)
    else:
        taken = {target, weight, group, *ignored}
        free = [at for at in range(len(table.columns)) if at not in taken]
        chosen = [at for at in _useful(table, free, types, notices) if types.get(at) != "text"]
    if not chosen:
        raise InvalidInputError(
            "No column is left to learn from, once the target, ids, free text and empty columns "
            "are set aside. Name some in features, or check how the data set was read.",
            code="no_features",
        )
    features: dict[str, ColumnType] = {}
    for at in chosen:
        kind = types.get(at, table.columns[at].type)
        features[table.columns[at].name] = "categorical" if kind == "text" else kind
    return Roles(target, weight, group, features, types)


def _useful(
    table: TableContents, places: list[int], types: dict[int, ColumnType], notices: list[Notice]
) -> list[int]:
    useful, odd_cells = [], []
    left_out: dict[tuple[str, str], list[str]] = {}
    for at in places:
        column = table.columns[at]
        if at not in types and column.first_odd_row is not None:
            odd_cells.append(odd_cell(column, table.column(at)))
        if at in types or (column.n_distinct and column.type != "text" and not column.is_id):
            useful.append(at)
        else:
            left_out.setdefault(NO_SIGNAL if column.n_distinct else NO_VALUES, []).append(
                column.name
            )
    notices += capped(odd_cells)
    for (code, reason), names in left_out.items():
        detail = f"Left out {listed(names, 30)}, {reason}. To use one, give its type in types."
        notices.append(Notice(code=code, detail=detail))
    return useful


def _conflict(detail: str) -> InvalidInputError:
    return InvalidInputError(detail, code="conflicting_columns")
