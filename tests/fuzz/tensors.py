"""Binary tensors: a line of JSON, then their bytes. What is decoded must have its stated shape."""

import io
import json
import struct

from pydantic import ValidationError

from maxmargin.errors import InvalidInputError
from maxmargin_service.open_inference import tensors
from maxmargin_service.open_inference.schemas import DTYPES, InputTensor


def seed(datatype, shape, content):
    return json.dumps([datatype, shape, len(content), None]).encode() + b"\n" + content


SEEDS = [
    seed("FP32", [2, 2], struct.pack("<4f", 1, 2, 3, 4)),
    seed("BOOL", [], b"\1"),
    seed("BYTES", [1, 2], b"\2\0\0\0ab\3\0\0\0\xe2\x82\xac"),
    b'["INT64", [2, 2], null, [[1, 2], [3, 4]]]\n',
]
WORDS = [*DTYPES, "BYTES", "null", "true", "2147483647", "-1", "[]", "\0\0\0\0", ", 1", ", 0"]


def check(data):
    head, _, content = data.partition(b"\n")
    try:
        datatype, shape, size, values = json.loads(head)
        tensor = InputTensor(
            name="x", datatype=datatype, shape=shape, parameters={tensors.SIZE: size}, data=values
        )
    except (ValueError, TypeError, RecursionError, ValidationError):
        return
    try:
        array = tensors.decode(tensor, binary := io.BytesIO(content))
    except InvalidInputError:
        return
    assert list(array.shape) == shape
    if values is None:
        raws = [text.encode() for text in array.flat] if datatype == "BYTES" else None
        again = b"".join(struct.pack("<I", len(raw)) + raw for raw in raws or ())
        assert (again if raws else array.tobytes()) == content[: binary.tell()]
