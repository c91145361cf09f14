"""Writes a version to a file for download, and makes a version from an uploaded file."""

import uuid
from dataclasses import replace
from typing import BinaryIO

from pydantic import Field

from maxmargin import Model
from maxmargin.data.fields import Fields, validated
from maxmargin.errors import InvalidRequestError
from maxmargin.exchange import libsvm_import
from maxmargin.io.unpacking import unpacked
from maxmargin.model_file import ZIP_START
from maxmargin.runtime.file_formats import MODEL_FORMATS
from maxmargin_service.backend import Backend
from maxmargin_service.database.tables import VersionRow
from maxmargin_service.datasets.upload import Body
from maxmargin_service.exchange import archive_reader
from maxmargin_service.models import artifacts, description, registry
from maxmargin_service.models.refs import Ref
from maxmargin_service.models.resolver import LoadedVersion
from maxmargin_service.offload.reply import Reply, chunks_of
from maxmargin_service.settings import Settings
from maxmargin_service.web.json_body import parse_json
from maxmargin_service.web.offloading import attachment

MEDIA_TYPES = dict.fromkeys(MODEL_FORMATS, "application/octet-stream") | {"libsvm": "text/plain"}


def export(
    backend: Backend, loaded: LoadedVersion, format_name: str, training_rows: bool | None
) -> Reply:
    with backend.database.reading() as session:
        row = registry.resolve(session, Ref(loaded.name, str(loaded.version)))
        model = artifacts.with_registered_lineage(loaded.model, row)
    with backend.store.scratch() as folder:
        model.export(path := folder / "export", format_name, training_rows=training_rows)
        content = chunks_of(path.open("rb"))
    suffix = "model" if format_name == "libsvm" else format_name
    headers = attachment(f"{loaded.name}-{loaded.version}.{suffix}")
    return Reply(content, MEDIA_TYPES[format_name], headers)


def open_stored(backend: Backend, ref: Ref) -> tuple[VersionRow, BinaryIO]:
    with backend.database.reading() as session:
        row = registry.resolve(session, ref)
    with artifacts.verified(backend.store, row) as path:
        return row, path.open("rb")


class LibsvmTexts(Fields):
    file: str = Field(description="A LIBSVM model")
    range: str | None = Field(None, description="The range file of svm-scale, if that was used")


def _read(
    settings: Settings, body: Body, format_name: str | None, options: dict[str, int | None]
) -> Model:
    with body.opened(companion="range") as file:
        with file.path.open("rb") as opened:
            start = opened.read(len(ZIP_START))
        if format_name == "maxmargin" or (format_name is None and start == ZIP_START):
            if file.companion is not None or any(value is not None for value in options.values()):
                raise InvalidRequestError("range, index_base and n_features are for LIBSVM files.")
            return archive_reader.read_model(file.path, settings)
        content = unpacked(file.path, file.path.parent, settings).read_bytes()
        ranges = file.companion
        if start.startswith(b"{"):  # whatever its declared type, as with `curl -d`
            texts = validated(LibsvmTexts, parse_json(content))
            content, ranges = texts.file.encode(), texts.range.encode() if texts.range else None
        return libsvm_import.read_model(content, settings, range_file=ranges, **options)


def import_file(
    backend: Backend, name: str, format_name: str | None, options: dict[str, int | None], body: Body
) -> Reply:
    model = _read(backend.settings, body, format_name, options)
    artifact = artifacts.save(backend.store, f"models/{uuid.uuid4().hex}.joblib", model)
    try:
        with backend.database.writing() as session:
            number = registry.register(session, name, artifact, None).version
            reply = description.describe(Ref(name, str(number)), slice(None), session)
    except Exception:
        backend.store.delete(artifact.file_key)
        raise
    return replace(reply, headers={"Location": f"/v1/models/{name}@{number}"})
