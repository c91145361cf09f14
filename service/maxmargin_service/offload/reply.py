"""An answer's body as a task returns it, and JSON that is written piece by piece."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from itertools import islice
from typing import Any, BinaryIO

import numpy as np
import orjson
from pydantic import BaseModel

from maxmargin.runtime.memory import MB

VALUES_AT_ONCE = 1 << 14


@dataclass(frozen=True)
class Reply:
    content: Iterable[bytes]  # all of it is spooled before the answer begins, so it may still raise
    media_type: str = "application/json"
    headers: Mapping[str, str] = field(default_factory=dict)
    answered: list[Any] = field(default_factory=list)  # predictions, for the API to count and log


@dataclass(frozen=True)
class Items:
    """A list that is never held whole."""

    values: Iterable[Any]
    at_once: int = VALUES_AT_ONCE

    def batches(self) -> Iterator[list[Any]]:
        values = iter(self.values)
        return iter(lambda: list(islice(values, self.at_once)), [])


def chunks_of(file: BinaryIO) -> Iterator[bytes]:
    with file:
        while chunk := file.read(MB):
            yield chunk


def schema_reply(body: BaseModel, *, exclude_unset: bool = False, **options: Any) -> Reply:
    return Reply([body.model_dump_json(exclude_unset=exclude_unset).encode()], **options)


def json_reply(body: Mapping[str, Any], **options: Any) -> Reply:
    return Reply(json_pieces(body), **options)


def json_pieces(body: Mapping[str, Any]) -> Iterator[bytes]:
    """Yields an object's JSON, with its `Items` and arrays a few values at a time."""
    yield b"{"
    for number, (name, value) in enumerate(body.items()):
        yield b"," * bool(number) + orjson.dumps(name) + b":"
        if isinstance(value, Items):
            yield from _list_pieces(value.batches())
        elif isinstance(value, np.ndarray) and value.size > VALUES_AT_ONCE:
            step = max(1, VALUES_AT_ONCE * len(value) // value.size)
            yield from _list_pieces(value[at : at + step] for at in range(0, len(value), step))
        else:
            yield dumps(value)
    yield b"}"


def dumps(value: Any) -> bytes:
    return orjson.dumps(value, default=_plain, option=orjson.OPT_SERIALIZE_NUMPY)


def _plain(value: Any) -> Any:
    if isinstance(value, BaseModel):
        return orjson.Fragment(value.model_dump_json(exclude_unset=True))
    return np.ndarray.tolist(value)  # an array of text, or one that is not contiguous


def _list_pieces(batches: Iterable[Any]) -> Iterator[bytes]:
    yield b"["
    for number, batch in enumerate(batches):
        yield b"," * bool(number) + dumps(batch)[1:-1]
    yield b"]"
