"""The two ends of the socket between the API and a child, which carries pickles.

A call is pickled without its large arguments, which follow it one by one, so that neither end
copies them whole. A child keeps the models that it last used. Models come from the API and not
from the store, since one that is loaded must keep predicting while the store is down.
"""

import io
import itertools
import math
import pickle
import socket
import traceback
import weakref
from collections.abc import Callable, Collection, Iterable
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

from cachetools import LRUCache

from maxmargin import Model
from maxmargin.runtime.memory import MB, resident_bytes
from maxmargin_service import logs
from maxmargin_service.backend import Backend
from maxmargin_service.offload.reply import Reply
from maxmargin_service.offload.spool import Spool

PIECE_BYTES = MB // 4
MAX_KEPT_BYTES = 128 * MB  # of a child's models, beside the one that it last used

_new_keys = itertools.count()
_model_keys: dict[int, int] = {}  # by id(model), which can be used again and so is no key itself


class Completion(NamedTuple):
    result: Any
    error: Exception | None
    growth_bytes: int  # of the child, beside its models. Allocators may never give it back
    kept_models: list[int]


class BrokenChannelError(Exception):
    """The other end has gone."""


class _End:
    def __init__(self, connection: socket.socket) -> None:
        with connection:  # which stays open for as long as its file does
            self._file = connection.makefile("rwb")

    def close(self) -> None:
        with suppress(OSError):  # what is left to flush has nowhere to go
            self._file.close()

    def _send(self, message: Any) -> None:
        try:
            pickle.dump(message, self._file, pickle.HIGHEST_PROTOCOL)
            self._file.flush()
        except OSError as error:
            raise BrokenChannelError from error

    def _receive(self) -> Any:
        try:
            return pickle.load(self._file)
        except (EOFError, OSError, pickle.UnpicklingError) as error:
            raise BrokenChannelError from error

    def _send_pieces(self, pieces: Iterable[bytes]) -> None:
        """Sends a stream of bytes, which the next message of another type ends."""
        pending = bytearray()
        for piece in pieces:
            pending += piece
            if len(pending) >= PIECE_BYTES:
                for start in range(0, len(pending), MB):
                    self._send(bytes(pending[start : start + MB]))
                pending.clear()
        self._send(bytes(pending))

    def _receive_pieces(self, spool: Spool) -> Any:
        """Spools a stream of bytes, and returns the message that follows it."""
        while isinstance(message := self._receive(), bytes):
            spool.write(message)
        return message


def _key_of(model: Model) -> int:
    if id(model) not in _model_keys:
        _model_keys.setdefault(id(model), next(_new_keys))
        weakref.finalize(model, _model_keys.pop, id(model), None)
    return _model_keys[id(model)]


class _Pickler(pickle.Pickler):
    def __init__(self, file: io.BytesIO, kept_models: Collection[int]) -> None:
        super().__init__(file, pickle.HIGHEST_PROTOCOL)
        self._known_models = set(kept_models)
        self.attachments: list[Spool | Model] = []

    def persistent_id(self, value: Any) -> str | int | None:
        if isinstance(value, Backend):
            return "backend"
        if isinstance(value, Spool):
            self.attachments.append(value)
            return "spool"
        if not isinstance(value, Model):
            return None
        if (key := _key_of(value)) not in self._known_models:
            self._known_models.add(key)
            self.attachments.append(value)
        return key


class ParentEnd(_End):
    _kept_models: Collection[int] = ()

    def greet(self) -> None:
        """Waits until the child is ready for a call, before any of the call is used up."""
        self._send(None)
        self._receive()

    def call(self, task: Callable[[], Any], spool_folder: Path) -> Completion:
        pickler = _Pickler(call := io.BytesIO(), self._kept_models)
        pickler.dump((task, logs.REQUEST_ID.get()))
        self._send(call.getvalue())
        for attachment in pickler.attachments:
            if isinstance(attachment, Spool):
                self._send_pieces(attachment)
                self._send(None)
                attachment.clear()
            else:
                self._send(attachment)
        completion: Completion = self._receive_pieces(content := Spool(spool_folder))
        self._kept_models = completion.kept_models
        if isinstance(completion.result, Reply):
            return completion._replace(result=replace(completion.result, content=content))
        return completion


class _Unpickler(pickle.Unpickler):
    def __init__(self, call: bytes, attachment: Callable[[str | int], Any]) -> None:
        super().__init__(io.BytesIO(call))
        self._attachment = attachment

    def persistent_load(self, name: str | int) -> Any:
        return self._attachment(name)


class _ByteCount:
    n_bytes = 0

    def write(self, data: Any) -> None:
        self.n_bytes += memoryview(data).nbytes


class _KeptModel(NamedTuple):
    model: Model
    size_bytes: int


class ChildEnd(_End):
    def __init__(self, connection: socket.socket, backend: Backend) -> None:
        super().__init__(connection)
        self._backend = backend
        # Models are evicted only after a call, since the API counts on those that it was told of.
        self._models = LRUCache[int, _KeptModel](math.inf, lambda kept: kept.size_bytes)
        self._latest_bytes = 0
        self._start_bytes = resident_bytes()

    def answer_one_call(self) -> None:
        self._send(self._receive())  # the greeting
        task, request_id = _Unpickler(self._receive(), self._attachment).load()
        logs.REQUEST_ID.set(request_id)
        result, error = None, None
        try:
            if isinstance(result := task(), Reply):
                self._send_pieces(result.content)
                result = replace(result, content=())
        except BaseException as raised:  # a panic in Polars is no Exception
            result, error = None, _portable(raised)
        while self._models.currsize - self._latest_bytes > MAX_KEPT_BYTES:
            self._models.popitem()
        growth_bytes = resident_bytes() - self._start_bytes - int(self._models.currsize)
        self._send(Completion(result, error, growth_bytes, list(self._models)))

    def _attachment(self, name: str | int) -> Any:
        if isinstance(name, int):
            model, self._latest_bytes = self._models.get(name) or self._receive_model(name)
            return model
        if name == "backend":
            return self._backend
        self._receive_pieces(spool := Spool())
        return spool

    def _receive_model(self, key: int) -> _KeptModel:
        model = self._receive()
        pickle.dump(model, size := _ByteCount(), pickle.HIGHEST_PROTOCOL)
        # Its first prediction makes a packed copy of its vectors.
        return self._models.setdefault(key, _KeptModel(model, 2 * size.n_bytes))


def _portable(error: BaseException) -> Exception:
    """Returns a copy that the API can raise, with the child's traceback for the log."""
    try:
        copy = pickle.loads(pickle.dumps(error))
    except Exception:
        copy = None
    portable = copy if isinstance(copy, Exception) else RuntimeError(repr(error))
    portable.add_note(f"In the child process:\n{''.join(traceback.format_exception(error))}")
    return portable
