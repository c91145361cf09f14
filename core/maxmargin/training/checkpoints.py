"""The stored form of a journal: a digest, a line of JSON, and the bytes of the arrays it names.

The digest also covers the release and the whole problem, so one comparison rejects a checkpoint
that is damaged or of other work. Nothing is pickled, and only the listed `RECORDS` are built.
"""

import dataclasses
import hashlib
import io
import json
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import cached_property
from typing import Any, NamedTuple

import joblib
import numpy as np
from scipy import sparse

from maxmargin.data.label_sets import object_array
from maxmargin.data.matrices import matrix_from_state, matrix_to_state
from maxmargin.estimators.base import Prediction
from maxmargin.fitted.machine import Machine
from maxmargin.fitted.multiclass import ClassPair
from maxmargin.fitted.probabilities import HeldOutValues
from maxmargin.formulations.linear_space import Part
from maxmargin.formulations.nu import NuResult
from maxmargin.journal import Journal
from maxmargin.monitor import CheckpointStore, Monitor
from maxmargin.solvers.linear.stream import Checkpoint
from maxmargin.solvers.rvm.likelihoods import Posterior
from maxmargin.solvers.rvm.relevance import Relevance
from maxmargin.validation.folds import OutOfFold
from maxmargin.version import __version__

FORMAT_VERSION = 3  # raise it when a key or a state changes its meaning
DIGEST_BYTES = hashlib.sha256().digest_size
RECORDS: dict[str, Any] = {
    kind.__name__: kind
    for kind in (
        *(Machine, ClassPair, NuResult, Part, Checkpoint, Relevance, Posterior),
        *(Prediction, HeldOutValues, OutOfFold),
    )
}


@contextmanager
def checkpointing(monitor: Monitor, describe: Callable[[], Any]) -> Iterator[float]:
    """Resume from the monitor's checkpoints, and save to them, unless a caller already does.

    `describe` returns all that defines the work. It is called only once there is a checkpoint.
    The context's value is the seconds that the resumed work took.
    """
    if monitor.checkpoints is None or monitor.journal.is_active:
        yield 0.0
        return
    file = _File(monitor.checkpoints, describe)
    entries, seconds = file.read()
    monitor.journal = Journal(file.write, entries, seconds)
    try:
        yield seconds
    finally:
        monitor.journal = Journal()


class _Encoded(NamedTuple):
    value: Any
    text: str
    buffers: list[memoryview]


class _File:
    def __init__(self, store: CheckpointStore, describe: Callable[[], Any]) -> None:
        self._store, self._describe = store, describe
        self._encoded: dict[str, _Encoded] = {}  # most entries are the same from write to write

    @cached_property
    def _fingerprint(self) -> bytes:
        fields = {name: list(kind.__annotations__) for name, kind in RECORDS.items()}
        work = (FORMAT_VERSION, __version__, fields, self._describe())
        return str(joblib.hash(work, hash_name="sha1")).encode()

    def _digest(self, parts: list[bytes | memoryview]) -> bytes:
        digest = hashlib.sha256(self._fingerprint)
        for part in parts:
            digest.update(part)
        return digest.digest()

    def write(self, entries: dict[str, Any], seconds: float) -> None:
        known, self._encoded = self._encoded, {}
        for key, value in entries.items():
            if key in known and known[key].value is value:
                self._encoded[key] = known[key]
                continue
            with suppress(TypeError):  # labels that JSON cannot hold: that step is then redone
                buffers: list[memoryview] = []
                text = json.dumps([key, _encode(value, buffers)])
                self._encoded[key] = _Encoded(value, text, buffers)
        texts = ",".join(entry.text for entry in self._encoded.values())
        parts: list[bytes | memoryview] = [f"[{seconds},[{texts}]]\n".encode()]
        parts += [buffer for entry in self._encoded.values() for buffer in entry.buffers]
        self._store.save(b"".join([self._digest(parts), *parts]))

    def read(self) -> tuple[dict[str, Any], float]:
        stored = self._store.load()
        if not stored or stored[:DIGEST_BYTES] != self._digest([memoryview(stored)[DIGEST_BYTES:]]):
            return {}, 0.0
        stream = io.BytesIO(stored)
        stream.seek(DIGEST_BYTES)
        seconds, entries = json.loads(stream.readline())
        return {key: _decode(value, stream) for key, value in entries}, seconds


def _encode(value: Any, buffers: list[memoryview]) -> Any:
    """Converts it for JSON: anything but a scalar or a list becomes {its kind: its content}."""
    if isinstance(value, np.generic):
        return value.item()
    if isinstance(value, np.ndarray):
        if value.dtype.hasobject:
            return {"objects": _encode(value.tolist(), buffers)}
        buffers.append(value.ravel().view(np.uint8).data)
        return {"array": [value.dtype.str, value.shape]}
    if sparse.issparse(value):
        return {"sparse": _encode(matrix_to_state(value), buffers)}
    if RECORDS.get(name := type(value).__name__) is type(value):
        names = getattr(value, "_fields", None) or [f.name for f in dataclasses.fields(value)]
        return {name: _encode({field: getattr(value, field) for field in names}, buffers)}
    if isinstance(value, dict):
        return {"dict": [[_encode(part, buffers) for part in item] for item in value.items()]}
    if isinstance(value, list | tuple):
        return [_encode(item, buffers) for item in value]
    return value


def _decode(value: Any, buffers: io.BytesIO) -> Any:
    if isinstance(value, list):
        return [_decode(item, buffers) for item in value]
    if not isinstance(value, dict):
        return value
    ((kind, content),) = value.items()
    content = _decode(content, buffers)
    if kind == "array":
        array = np.empty(content[1], content[0])
        buffers.readinto(array.reshape(-1).view(np.uint8).data)
        return array
    if kind == "objects":
        return object_array(content)
    if kind == "sparse":
        return matrix_from_state(content)
    return dict(content) if kind == "dict" else RECORDS[kind](**content)
