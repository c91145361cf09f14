"""Model files: NumPy arrays and plain values, in a joblib dump or in the `maxmargin` format.

No class of ours is pickled, so no refactoring can break a stored model. `maxmargin.states` explains
how each class declares what it stores.
"""

import math
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import joblib

from maxmargin.data.checks import require_choice
from maxmargin.errors import ModelFileError
from maxmargin.estimators import ESTIMATORS
from maxmargin.exchange.imported_estimators import IMPORTED_ESTIMATORS, Imported
from maxmargin.exchange.imported_model import ImportedModel
from maxmargin.exchange.libsvm_export import write_libsvm
from maxmargin.exchange.training_rows import for_export
from maxmargin.model import Model, require_model
from maxmargin.model_file.container import read_container, write_container
from maxmargin.model_file.schema import check_model, check_sizes
from maxmargin.runtime.file_formats import MODEL_FORMATS, format_of
from maxmargin.runtime.files import Target, replacing, scratch_file
from maxmargin.states.shapes import Object, Shape, Tagged
from maxmargin.states.sizes import Sizes, field, invalid_archive, require
from maxmargin.states.upgrades import FORMAT_VERSION, upgraded
from maxmargin.version import __version__

FIRST_ARCHIVE_VERSION = 2
ZIP_START = b"PK\x03\x04"
HEADER = {"format_version": int, "written_by": str, "imported": bool, "open_ended": bool}


def save(model: Model, path: str | os.PathLike[str], *, training_rows: bool | None = True) -> None:
    """Write the joblib file of a store, which keeps all. `Model.save` is for sharing a model."""
    require_model(model, "save")
    with replacing(path) as draft:
        joblib.dump(_state_of(for_export(model, training_rows)), draft, protocol=4)


def write_archive(
    model: Model, path: str | os.PathLike[str], *, training_rows: bool | None = None
) -> None:
    """Write the `maxmargin` format, which a service can import. The rest is as in `Model.save`."""
    require_model(model, "write_archive")
    write_container(_state_of(for_export(model, training_rows)), path)


def export(model: Model, target: Target, chosen: str | None, training_rows: bool | None) -> None:
    """Without a chosen format, the target's name decides."""
    require_choice("format", chosen := chosen or format_of(target, MODEL_FORMATS), MODEL_FORMATS)
    with replacing(target) as path:
        if chosen == "onnx":
            from maxmargin.exchange.onnx_file import write_onnx  # needs an optional package

            write_onnx(model, path)
        elif chosen == "libsvm":
            write_libsvm(model, path)
        else:
            (save if chosen == "joblib" else write_archive)(
                model, path, training_rows=training_rows
            )


def _estimator_shape(is_imported: bool) -> Shape:
    kinds = IMPORTED_ESTIMATORS if is_imported else ESTIMATORS
    return Tagged("type", kinds, lambda estimator: estimator.type_name)


def _state_of(model: Model) -> dict[str, Any]:
    is_imported = isinstance(model.estimator, Imported)
    return {
        "format_version": FORMAT_VERSION,
        "written_by": __version__,
        "imported": is_imported,
        "open_ended": isinstance(model, ImportedModel),
        "estimator": _estimator_shape(is_imported).write(model.estimator),
        **model.to_state(),
    }


def _model_of(state: dict[str, Any]) -> Model:
    is_imported = state.get("imported", False)
    kind = ImportedModel if state.get("open_ended", is_imported) else Model
    estimator = _estimator_shape(is_imported).read(state["estimator"])
    return kind(estimator=estimator, **kind.read_fields(state))


def load(path: Target) -> Model:
    """Open a model file or a binary stream. The `maxmargin` format is safe to open. A joblib file
    can run code, so open only those that you trust."""
    if not isinstance(path, str | os.PathLike):
        with scratch_file("The stream") as copy:
            copy.write_bytes(path.read())
            return load(copy)
    with Path(path).open("rb") as file:
        is_archive = file.read(len(ZIP_START)) == ZIP_START
    return read_archive(path) if is_archive else _model_of(upgraded(_read(Path(path))))


def read_archive(path: str | os.PathLike[str], max_bytes: float = math.inf) -> Model:
    """Open a file in the `maxmargin` format, and no other. It may unpack to `max_bytes`."""
    state = read_container(path, max_bytes)
    version = field(state, "format_version")
    require(type(version) is int and version >= FIRST_ARCHIVE_VERSION, "format_version", "given")
    with refusing_faults():
        state, sizes = upgraded(state), Sizes(version)
        estimator = _estimator_shape(state.get("imported") is True)
        described = {**HEADER, "estimator": estimator, **Model.stored_fields()}
        Object(described).check(state, sizes, "model")
        check_sizes(state, sizes)
        check_model(model := _model_of(state), sizes)
    return model


@contextmanager
def refusing_faults() -> Iterator[None]:
    """Blames the file for any error that Python raises while its model is checked."""
    try:
        yield
    except (MemoryError, OSError):
        raise
    except Exception as error:
        if getattr(error, "code", None) in ("invalid_model_file", "model_too_new"):
            raise
        raise invalid_archive(f"its parts do not fit together ({str(error)[:200]})") from error


def _read(path: Path) -> dict[str, Any]:
    with path.open("rb") as file:
        try:
            state = joblib.load(file)
        except MemoryError:
            raise
        except Exception as error:  # a damaged pickle can fail in any way
            raise ModelFileError(f"{path.name} is damaged, or is not a model file.") from error
    if not (isinstance(state, dict) and isinstance(state.get("format_version"), int)):
        raise ModelFileError(f"{path.name} is a joblib file, but not a Maxmargin model.")
    return state
