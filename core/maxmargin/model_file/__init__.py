"""Model files: NumPy arrays and plain values, in a joblib dump or in the `maxmargin` format.

No class of ours is pickled, so no refactoring can break a stored model. A change to what is stored
raises FORMAT_VERSION, and adds to `UPGRADES` the step from the version before.
"""

import math
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import joblib
import numpy as np

from maxmargin.data.checks import require_choice
from maxmargin.data.label_sets import object_array
from maxmargin.data.matrices import matrix_from_state, matrix_to_state
from maxmargin.errors import ModelFileError
from maxmargin.estimators import ESTIMATORS
from maxmargin.exchange.imported_estimators import IMPORTED_ESTIMATORS, Imported
from maxmargin.exchange.imported_model import ImportedModel
from maxmargin.exchange.libsvm_export import write_libsvm
from maxmargin.exchange.training_rows import for_export
from maxmargin.model import Model, Origin, no_lineage, require_model
from maxmargin.model_file.container import read_container, write_container
from maxmargin.model_file.schema import check_model, check_state
from maxmargin.model_file.shapes import field, invalid_archive, require
from maxmargin.pipeline import TargetScale
from maxmargin.preprocessing.columns import data_from_state, data_to_state
from maxmargin.preprocessing.preprocessor import Preprocessor
from maxmargin.preprocessing.profile import Profile
from maxmargin.runtime.file_formats import MODEL_FORMATS, format_of
from maxmargin.runtime.files import Target, replacing
from maxmargin.scoring.goals import Goal
from maxmargin.scoring.intervals import Residuals
from maxmargin.version import __version__

FORMAT_VERSION = 3
FIRST_ARCHIVE_VERSION = 2
ZIP_START = b"PK\x03\x04"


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


def _state_of(model: Model) -> dict[str, Any]:
    origin, labels, scale = model.origin, model.support_labels, model.target_scale
    return {
        "format_version": FORMAT_VERSION,
        "written_by": __version__,
        "imported": isinstance(model.estimator, Imported),
        "open_ended": isinstance(model, ImportedModel),
        "preprocessing": model.preprocessor.to_state(),
        "estimator": {"type": model.estimator.type_name, **model.estimator.to_state()},
        "target_scale": {
            "shift": scale.shift,
            "divisor": scale.divisor,
            "log_offset": scale.log_offset,
        },
        "target": origin.target,
        "other_columns": list(origin.other_columns),
        "index_base": origin.index_base,
        "rows_left_out": model.rows_left_out,
        "lineage": model.lineage,
        "support_data": data_to_state(model.support_data),
        "support_rows": model.support_rows,
        "support_labels": None if labels is None else list(map(_plain, labels.tolist())),
        "metrics": model.metrics,
        "curves": model.curves,
        "warnings": model.warnings,
        "goal": model.goal and model.goal.to_state(),
        "profile": model.profile and model.profile.to_state(),
        "typical": None if model.typical is None else matrix_to_state(model.typical),
        "importance": model.importance,
        "residuals": model.residuals and model.residuals.to_state(),
    }


def load(path: str | os.PathLike[str]) -> Model:
    """Open a model file. One in the `maxmargin` format is safe to open. A joblib file can run
    code, so open only those that you trust."""
    with Path(path).open("rb") as file:
        is_archive = file.read(len(ZIP_START)) == ZIP_START
    return read_archive(path) if is_archive else _model_of(_upgraded(_read(Path(path))))


def read_archive(path: str | os.PathLike[str], max_bytes: float = math.inf) -> Model:
    """Open a file in the `maxmargin` format, and no other. It may unpack to `max_bytes`."""
    state = read_container(path, max_bytes)
    version = field(state, "format_version")
    require(type(version) is int and version >= FIRST_ARCHIVE_VERSION, "format_version", "given")
    with refusing_faults():
        sizes = check_state(state := _upgraded(state))
        check_model(model := _model_of(state), sizes)
    return model


@contextmanager
def refusing_faults() -> Iterator[None]:
    """For work on a model from a file. Where Python itself finds fault, the file is to blame."""
    try:
        yield
    except (MemoryError, OSError):
        raise
    except Exception as error:
        if getattr(error, "code", None) in ("invalid_model_file", "model_too_new"):
            raise
        raise invalid_archive(f"its parts do not fit together ({str(error)[:200]})") from error


def _upgraded(state: dict[str, Any]) -> dict[str, Any]:
    if state["format_version"] > FORMAT_VERSION:
        raise ModelFileError(
            f"The model file has format {state['format_version']}, and this release reads up to "
            f"{FORMAT_VERSION}. Upgrade Maxmargin.",
            code="model_too_new",
        )
    for upgrade in UPGRADES[state["format_version"] - 1 :]:
        upgrade(state)
    return state


def _model_of(state: dict[str, Any]) -> Model:
    labels, scale = state["support_labels"], state["target_scale"]
    as_array = object_array if state["estimator"].get("multilabel") else np.array
    imported = state.get("imported", False)
    estimators = IMPORTED_ESTIMATORS if imported else ESTIMATORS
    return (ImportedModel if state.get("open_ended", imported) else Model)(
        preprocessor=Preprocessor.from_state(state["preprocessing"]),
        estimator=estimators[state["estimator"]["type"]].from_state(state["estimator"]),
        target_scale=TargetScale(scale["shift"], scale["divisor"], scale.get("log_offset")),
        origin=Origin(state["target"], tuple(state["other_columns"]), state["index_base"]),
        support_data=data_from_state(state["support_data"]),
        support_rows=state["support_rows"],
        support_labels=None if labels is None else as_array(labels),
        metrics=state["metrics"],
        curves=state["curves"],
        warnings=state["warnings"],
        goal=state["goal"] and Goal(**state["goal"]),
        profile=state["profile"] and Profile(**state["profile"]),
        typical=None if state["typical"] is None else matrix_from_state(state["typical"]),
        importance=state["importance"],
        residuals=state["residuals"] and Residuals(**state["residuals"]),
        rows_left_out=state["rows_left_out"],
        lineage=state["lineage"],
    )


def _plain(label: Any) -> Any:
    return list(label) if isinstance(label, list) else label


def _tag_column_types(state: dict[str, Any]) -> None:
    """Format 1 told a column's type by where it was listed, or by its keys."""
    fitted, columns = state["preprocessing"], state["support_data"].get("columns", {})
    typed = {
        name: {"type": type_name, "state": encoder}
        for type_name, key in (("categorical", "categories"), ("date", "dates"))
        for name, encoder in fitted.pop(key).items()
    }
    names = enumerate(fitted["names"] or ())
    fitted["encoders"] = [{"column": at, **typed[name]} for at, name in names if name in typed]
    fitted["missing"] = None
    for name, cells in columns.items():
        if isinstance(cells, dict):
            cells["type"] = "date" if "days" in cells else "categorical"
        else:
            columns[name] = {"type": "numeric", "values": cells}


def _from_format_1(state: dict[str, Any]) -> None:
    _tag_column_types(state)
    state.update(dict.fromkeys(("goal", "profile", "typical", "importance", "residuals")))


def _from_format_2(state: dict[str, Any]) -> None:
    state.update(rows_left_out=False, lineage=no_lineage())


UPGRADES = [_from_format_1, _from_format_2]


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
