"""Moves aliases, after the same check that holds versions, and keeps the history of that."""

from sqlalchemy import Select, select
from sqlalchemy.orm import Session

from maxmargin.errors import Notice, advised
from maxmargin_service.database.connection import clock, make_room
from maxmargin_service.database.tables import AliasRow, ModelRow, MoveRow, VersionRow
from maxmargin_service.errors import ConflictError
from maxmargin_service.models import holds, registry
from maxmargin_service.models.refs import DEFAULT_ALIAS, Ref
from maxmargin_service.models.schemas import AliasTarget


def point(
    session: Session, name: str, alias: str, target: AliasTarget, key: str | None
) -> AliasRow:
    """`key` is the name of the caller's key."""
    session.get(ModelRow, name, with_for_update=True)
    row, canary = session.get(AliasRow, (name, alias)), target.canary

    def version(number: int) -> VersionRow:
        return registry.resolve(session, Ref(name, str(number)))

    main, earlier = version(target.version), row and row.version
    # A shadow answers nobody, so it only has to exist.
    shadow = target.shadow and version(target.shadow).version
    checks = [(main, version(earlier) if earlier else None)]
    checks += [(version(canary.version), main)] if canary else []
    had = {earlier, *(n for move in _moves(session, name, alias) for n in move)}
    overridden = []
    for new, old in checks:
        is_unchanged = row and new is not main and (new.version, main.version) == _pair(row)
        if new.version not in had and not is_unchanged:
            overridden += _check(new, old, force=target.force)
    if alias == DEFAULT_ALIAS:
        main.held = None
    split = {
        "canary_version": canary and canary.version,
        "canary_share": canary and canary.share,
        "shadow": shadow,
        "log": bool(row and row.log) if target.log is None else target.log,
    }
    if earlier != main.version or any(getattr(row, field) != split[field] for field in split):
        move = {"from_version": earlier, "to_version": main.version, "overridden": overridden}
        _record(session, MoveRow(name=name, alias=alias, key=key, **move, **split))
    row = session.merge(AliasRow(name=name, alias=alias, version=main.version, **split))
    session.flush()
    return row


def _pair(row: AliasRow) -> tuple[int | None, int]:
    return row.canary_version, row.version


def _moves(session: Session, name: str, alias: str) -> list[tuple[int | None, int | None]]:
    ends = select(MoveRow.from_version, MoveRow.to_version).filter_by(name=name, alias=alias)
    return [(start, end) for start, end in session.execute(ends.distinct())]


def _check(new: VersionRow, old: VersionRow | None, *, force: bool) -> list[str]:
    """Returns the codes of the reasons that `force` overrides."""
    reasons: list[Notice] = list(new.held or ())
    if old is not None:
        changes = holds.changes(old.description, new.description)
        reasons += [change for change in changes if change not in reasons]
    if reasons and not force:
        fault = "is held" if new.held else "would break the alias's callers"
        cause = f"{new.name}@{new.version} {fault}. {holds.sentences(reasons)}"
        code = "version_held" if new.held else "breaks_callers"
        error = ConflictError.of(advised(code, cause, "To serve it all the same, add force."))
        error.reasons = reasons
        raise error
    return list(dict.fromkeys(reason["code"] for reason in reasons))


def remove(session: Session, name: str, alias: str, key: str | None) -> None:
    session.get(ModelRow, name, with_for_update=True)
    earlier = registry.resolve(session, Ref(name, alias)).version
    make_room(session)
    session.delete(session.get_one(AliasRow, (name, alias)))
    _record(session, MoveRow(name=name, alias=alias, from_version=earlier, overridden=[], key=key))


def _record(session: Session, move: MoveRow) -> None:
    move.created_at = clock(session)
    session.add(move)


def history(name: str) -> Select[MoveRow]:
    return select(MoveRow).filter_by(name=name).order_by(MoveRow.id)
