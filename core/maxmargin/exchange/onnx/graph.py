"""Builds an ONNX graph from expressions. This is the only module that imports `onnx`."""

import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from maxmargin.data.matrices import Floats, Matrix, to_dense
from maxmargin.errors import InvalidInputError
from maxmargin.exchange.refusal import not_exportable
from maxmargin.version import __version__

try:
    import onnx
    from onnx import helper, numpy_helper
except ImportError:
    raise InvalidInputError(
        "ONNX export needs the package onnx, which is not installed. Install the extra: "
        "pip install 'maxmargin[onnx]'.",
        code="missing_extra",
    ) from None

ML_DOMAIN = "ai.onnx.ml"
OPSETS = {"": 17, ML_DOMAIN: 3}
IR_VERSION = 8  # the one that came with those operator sets
MAX_BYTES = 1 << 30  # half of what one protobuf message can hold


class Graph:
    """A tensor is its name. An operand that is not a name becomes a constant."""

    def __init__(self) -> None:
        self._nodes: list[onnx.NodeProto] = []
        self._constants: list[onnx.TensorProto] = []
        self._inputs: list[onnx.ValueInfoProto] = []
        self._outputs: list[onnx.ValueInfoProto] = []
        self._names: set[str] = set()
        self._n_bytes = 0

    def reserve(self, names: Sequence[str]) -> list[str]:
        """Reserves names for inputs or outputs. A name that is taken gets an underscore."""
        reserved = []
        for name in names:
            while name in self._names:
                name += "_"
            self._names.add(name)
            reserved.append(name)
        return reserved

    def input(self, name: str, dtype: Any, width: int) -> str:
        self._inputs.append(helper.make_tensor_value_info(name, _type(dtype), ["rows", width]))
        return name

    def output(self, name: str, tensor: str, dtype: Any, *width: int) -> None:
        self._nodes.append(helper.make_node("Identity", [tensor], [name]))
        self._outputs.append(helper.make_tensor_value_info(name, _type(dtype), ["rows", *width]))

    def __call__(self, operator: str, *operands: Any, **attributes: Any) -> str:
        inputs = [given if isinstance(given, str) else self.constant(given) for given in operands]
        result = self._fresh()
        self._nodes.append(helper.make_node(operator, inputs, [result], **attributes))
        return result

    def sum_over_features(self, x: str, vectors: str, term: Callable[[str, str], str]) -> str:
        """Computes Σⱼ term(x[row, j], vectors[j, vector]) a row at a time, to bound the memory."""
        outer, self._nodes, row = self._nodes, [], self._fresh()
        sums = self("ReduceSum", term(self("Unsqueeze", row, [1]), vectors), [0], keepdims=0)
        given, made = (
            helper.make_tensor_value_info(end, _type(float), [None]) for end in (row, sums)
        )
        body, self._nodes = helper.make_graph(self._nodes, row, [given], [made]), outer
        return self("Scan", x, body=body, num_scan_inputs=1)

    def rises(self, x: str, knots: Floats, heights: Floats) -> str:
        """Computes how far each column's line, which is level beyond its knots, has risen from the
        first. Each piece adds the part of its rise that lies below the value."""
        runs = np.diff(knots, append=knots[:, -1:])
        slopes = np.diff(heights, append=heights[:, -1:]) / np.where(runs > 0, runs, 1)
        past = self("Max", self("Sub", self("Unsqueeze", x, [2]), knots), 0.0)
        return self("ReduceSum", self("Mul", self("Min", past, runs), slopes), [2], keepdims=0)

    def double(self, tensor: str) -> str:
        return self("Cast", tensor, to=_type(np.float64))

    def whole(self, tensor: str) -> str:
        return self("Cast", tensor, to=_type(np.int64))

    def look_up(self, texts: str, keys: list[str], values: list[int], default: int) -> str:
        table = {"keys_strings": keys, "values_int64s": values, "default_int64": default}
        return self("LabelEncoder", texts, domain=ML_DOMAIN, **table)

    def constant(self, values: Any) -> str:
        array = np.asarray(values)
        array = array.astype(object) if array.dtype.kind == "U" else array
        self._constants.append(numpy_helper.from_array(array, name := self._fresh()))
        return name

    def matrix(self, values: Matrix) -> str:
        """Adds a large constant of type double. It is stored in float32 if that loses nothing."""
        self._check_room(4 * math.prod(values.shape))
        dense = to_dense(values)
        with np.errstate(over="ignore"):
            narrow = dense.astype(np.float32, copy=False)
        stored = narrow if np.array_equal(narrow, dense) else dense
        self._check_room(stored.nbytes)
        self._n_bytes += stored.nbytes
        return self.double(self.constant(stored))

    def refusal(self, cause: str) -> InvalidInputError:
        return not_exportable("ONNX", cause, "Export it as joblib")

    def serialise(self, metadata: dict[str, str]) -> bytes:
        graph = helper.make_graph(
            self._nodes, "maxmargin", self._inputs, self._outputs, self._constants
        )
        used = {node.domain for node in self._nodes}
        model = helper.make_model(
            graph,
            ir_version=IR_VERSION,
            opset_imports=[helper.make_opsetid(domain, OPSETS[domain]) for domain in sorted(used)],
            producer_name="maxmargin",
            producer_version=__version__,
        )
        helper.set_model_props(model, metadata)
        return bytes(model.SerializeToString())

    def _fresh(self) -> str:
        return self.reserve([f"_t{len(self._names)}"])[0]

    def _check_room(self, n_bytes: int) -> None:
        if self._n_bytes + n_bytes > MAX_BYTES:
            cause = f"as dense tensors it takes over {MAX_BYTES >> 20} MB"
            raise not_exportable("ONNX", cause, "Export it as joblib or libsvm")


def _type(dtype: Any) -> int:
    dtype = np.dtype(dtype)
    return int(helper.np_dtype_to_tensor_dtype(np.dtype(object) if dtype.kind == "U" else dtype))
