"""Model files in the store. A file is unpickled only if it is, byte for byte, what we wrote."""

import hashlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

from maxmargin import Model, ModelFileError, model_file
from maxmargin_service.database.tables import VersionRow
from maxmargin_service.errors import StoredFileError
from maxmargin_service.storage import Store


class Artifact(NamedTuple):
    file_key: str
    sha256: str
    size_bytes: int
    description: dict[str, Any]  # what can be said of the model without loading it


def save(store: Store, file_key: str, model: Model) -> Artifact:
    with store.writing(file_key) as path:
        model_file.save(model, path)
        return Artifact(file_key, _sha256(path), path.stat().st_size, model.describe())


def load(store: Store, version: VersionRow) -> Model:
    with verified(store, version) as path:
        return model_file.load(path)


def with_registered_lineage(model: Model, version: VersionRow) -> Model:
    """A file of format 1 or 2 lacks the lineage, which only the registry has."""
    lineage = {name: version.description.get(name) for name in ("settings", "winner")}
    return replace(model, lineage=model.lineage | lineage)


@contextmanager
def verified(store: Store, version: VersionRow) -> Iterator[Path]:
    try:
        with store.reading(version.file_key) as path:
            if _sha256(path) == version.sha256:
                yield path
                return
        fault = "does not match its SHA-256"
    except StoredFileError:
        fault = "is missing"
    raise ModelFileError(
        f"Model {version.name}@{version.version} is damaged: its file {version.file_key} {fault}. "
        "Restore the file from a backup, or train a new version."
    )


def _sha256(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
