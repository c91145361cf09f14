"""The format that a file's name promises."""

import os
from collections.abc import Sequence
from pathlib import Path

from maxmargin.errors import InvalidInputError
from maxmargin.runtime.files import Target

TABLE_FORMATS = ("csv", "parquet")
USUAL_BASE = 1  # of the indices in a LIBSVM file
MODEL_FORMATS = ("maxmargin", "onnx", "libsvm", "joblib")
SPREADSHEETS = ("xlsx", "xlsm", "xlsb", "xls", "ods")
OTHER_DATA = ("json", "jsonl", "ndjson", "tsv", "arff", "arrow", "feather", "npy", "npz", "pkl")
COMPRESSED = ("gz", "bz2", "xz", "zst")
KNOWN = (*TABLE_FORMATS, *MODEL_FORMATS, *SPREADSHEETS, *OTHER_DATA, *COMPRESSED)
FORMAT_BY_SUFFIX = {
    **{f".{name}": name for name in KNOWN},
    ".pq": "parquet",
    ".model": "libsvm",
    ".zip": "maxmargin",
}


def format_of(target: Target, offered: Sequence[str]) -> str:
    """A stream, or a name that promises no format, gets the first of those offered."""
    suffix = Path(target).suffix.lower() if isinstance(target, str | os.PathLike) else ""
    if (promised := FORMAT_BY_SUFFIX.get(suffix, offered[0])) not in offered:
        endings = " or ".join(f".{name}" for name in offered)
        raise InvalidInputError(f"This cannot be written as {suffix}. End the name in {endings}.")
    return promised
