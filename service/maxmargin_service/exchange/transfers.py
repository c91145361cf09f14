"""A version to a file that can be downloaded, and an uploaded file to a version."""

import uuid
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import BinaryIO, NamedTuple

from maxmargin import Model
from maxmargin.exchange.libsvm_export import write_libsvm
from maxmargin_service.backend import Backend
from maxmargin_service.database.tables import VersionRow
from maxmargin_service.datasets.formats.unpacking import unpacked
from maxmargin_service.datasets.upload import Body
from maxmargin_service.exchange.libsvm_reader import read_model
from maxmargin_service.models import artifacts, description, registry
from maxmargin_service.models.refs import Ref
from maxmargin_service.models.resolver import LoadedVersion
from maxmargin_service.offload.reply import Reply, chunks_of


class Format(NamedTuple):
    suffix: str
    media_type: str
    write: Callable[[Model, Path], None] | None  # None for the stored file itself

    def headers(self, name: str, version: int) -> dict[str, str]:
        # A model's name has only letters, digits, dots, dashes and underscores.
        return {"Content-Disposition": f'attachment; filename="{name}-{version}.{self.suffix}"'}


def _write_onnx(model: Model, path: Path) -> None:
    from maxmargin.exchange.onnx_file import write_onnx  # needs an optional package

    write_onnx(model, path)


FORMATS: dict[str, Format] = {
    "joblib": Format("joblib", "application/octet-stream", None),
    "onnx": Format("onnx", "application/octet-stream", _write_onnx),
    "libsvm": Format("model", "text/plain", write_libsvm),
}


def export(backend: Backend, loaded: LoadedVersion, format_name: str) -> Reply:
    chosen = FORMATS[format_name]
    assert chosen.write is not None
    with backend.store.scratch() as folder:
        chosen.write(loaded.model, path := folder / "export")
        content = chunks_of(path.open("rb"))
    return Reply(content, chosen.media_type, chosen.headers(loaded.name, loaded.version))


def open_stored(backend: Backend, ref: Ref) -> tuple[VersionRow, BinaryIO]:
    with backend.database.reading() as session:
        row = registry.resolve(session, ref)
    with artifacts.verified(backend.store, row) as path:
        return row, path.open("rb")


def import_libsvm(
    backend: Backend, body: Body, *, name: str, index_base: int | None, n_features: int | None
) -> Reply:
    with body.opened() as file:
        content = unpacked(file.path, backend.settings).read_bytes()
        model = read_model(content, backend.settings, index_base, n_features)
    artifact = artifacts.save(backend.store, f"models/{uuid.uuid4().hex}.joblib", model)
    try:
        with backend.database.writing() as session:
            number = registry.register(
                session, name=name, artifact=artifact, job=None, dataset=None
            )
            reply = description.describe(Ref(name, str(number)), slice(None), session)
    except Exception:
        backend.store.delete(artifact.file_key)
        raise
    return replace(reply, headers={"Location": f"/v1/models/{name}@{number}"})
