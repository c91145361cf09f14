"""A version's description, whose list of features can run to millions."""

from sqlalchemy.orm import Session

from maxmargin_service.database.tables import VersionRow
from maxmargin_service.models import registry
from maxmargin_service.models.refs import Ref
from maxmargin_service.offload.lanes import JSON_VALUE_S
from maxmargin_service.offload.reply import Items, Reply, json_reply
from maxmargin_service.web.stored_answers import seconds_to_read


def seconds_for(ref: Ref, span: slice, session: Session) -> float:
    version = registry.resolve(session, ref).version
    rows = registry.versions_of(ref.name).filter_by(version=version)
    width = session.scalar(
        rows.with_only_columns(VersionRow.description["n_features"].as_integer())
    )
    reading_s = seconds_to_read(session, rows=rows, documents=[VersionRow.description])
    return reading_s + 2 * JSON_VALUE_S * len(range(width or 0)[span])


def describe(ref: Ref, span: slice, session: Session) -> Reply:
    """Answers a `Version`, with those of its features that are in `span`."""
    row = registry.resolve(session, ref)
    summary, names = registry.summarise_version(row), row.description["feature_names"]
    features = names[span] if names else (f"x{at}" for at in range(summary.n_features)[span])
    more = {"settings": row.description.get("settings"), "features": Items(features)}
    return json_reply(summary.model_dump(mode="json") | more)
