"""A version to a file that can be downloaded, and an uploaded file to a version."""

import uuid
from collections.abc import Callable
from pathlib import Path
from typing import BinaryIO, NamedTuple

from maxmargin import Model
from maxmargin.exchange.libsvm_export import write_libsvm
from maxmargin_service.backend import Backend
from maxmargin_service.database.tables import VersionRow
from maxmargin_service.datasets.formats.unpacking import unpacked
from maxmargin_service.exchange.libsvm_reader import read_model
from maxmargin_service.models import artifacts, registry
from maxmargin_service.models.cache import ModelCache
from maxmargin_service.models.refs import Ref
from maxmargin_service.models.schemas import Version


class Format(NamedTuple):
    suffix: str
    media_type: str
    write: Callable[[Model, Path], None] | None  # None for the stored file itself


def _write_onnx(model: Model, path: Path) -> None:
    from maxmargin.exchange.onnx_file import write_onnx  # needs an optional package

    write_onnx(model, path)


FORMATS: dict[str, Format] = {
    "joblib": Format("joblib", "application/octet-stream", None),
    "onnx": Format("onnx", "application/octet-stream", _write_onnx),
    "libsvm": Format("model", "text/plain", write_libsvm),
}


def open_export(backend: Backend, models: ModelCache, row: VersionRow, chosen: Format) -> BinaryIO:
    """An open file, which outlives its scratch folder or the version's deletion."""
    if chosen.write is None:
        with artifacts.verified(backend.store, row) as path:
            return path.open("rb")
    with backend.store.scratch() as folder:
        chosen.write(models.get(row), path := folder / "export")
        return path.open("rb")


def import_libsvm(
    backend: Backend, path: Path, *, name: str, index_base: int | None, n_features: int | None
) -> Version:
    content = unpacked(path, backend.settings).read_bytes()
    model = read_model(content, backend.settings, index_base, n_features)
    artifact = artifacts.save(backend.store, f"models/{uuid.uuid4().hex}.joblib", model)
    try:
        with backend.database.writing() as session:
            number = registry.register(
                session, name=name, artifact=artifact, job=None, dataset=None
            )
            return registry.describe_version(registry.resolve(session, Ref(name, str(number))))
    except Exception:
        backend.store.delete(artifact.file_key)
        raise
