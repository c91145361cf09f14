"""The steps from the vectors of a text's tokens to its own."""

import json
from collections.abc import Callable
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray
from scipy import special

from maxmargin.preprocessing.text.encoder_config import DenseConfig, Files

Vectors: TypeAlias = NDArray[np.float32]
Layer: TypeAlias = Callable[[Vectors], Vectors]

# Each takes an array of texts × tokens × features, and the tokens' positions from 1.
POOLINGS: dict[str, Callable[[Vectors, Vectors], Vectors]] = {
    "cls": lambda states, _: states[:, 0],
    "max": lambda states, _: states.max(axis=1),
    "mean": lambda states, _: states.mean(axis=1),
    "mean_sqrt_len_tokens": lambda states, positions: states.sum(axis=1) / len(positions) ** 0.5,
    "weightedmean": lambda states, positions: np.average(states, axis=1, weights=positions),
    "lasttoken": lambda states, _: states[:, -1],
}
ACTIVATIONS: dict[str, Layer] = {
    "Identity": lambda x: x,
    "Tanh": np.tanh,
    "ReLU": lambda x: np.maximum(x, 0),
    "GELU": lambda x: x * special.ndtr(x),
    "Sigmoid": special.expit,
}
NUMBER_TYPES = {"F16": "<f2", "F32": "<f4", "F64": "<f8"}
HEADER_START = 8  # a safetensors file has its header's length, that JSON header, and the arrays


def unit_length(vectors: Vectors) -> Vectors:
    lengths = np.linalg.norm(vectors, axis=1, keepdims=True)
    scaled: Vectors = np.divide(vectors, lengths, out=vectors.copy(), where=lengths > 0)
    return scaled


def dense_layer(config: DenseConfig, files: Files) -> Layer:
    if (activation := ACTIVATIONS.get(config.activation)) is None:
        known = ", ".join(ACTIVATIONS)
        raise ValueError(f"its Dense module's activation {config.activation} is none of {known}.")
    arrays = _read_safetensors(files[config.weights_file])
    weights, bias = arrays["linear.weight"], arrays.get("linear.bias", np.float32(0))
    # A product for each text rounds alike whatever the other texts of its batch.
    return lambda vectors: activation(np.array([weights @ vector for vector in vectors]) + bias)


def _read_safetensors(content: bytes) -> dict[str, Vectors]:
    start = HEADER_START + int.from_bytes(content[:HEADER_START], "little")
    header, arrays = json.loads(content[HEADER_START:start]), {}
    for name in header.keys() - {"__metadata__"}:
        kind, (first, end) = header[name]["dtype"], header[name]["data_offsets"]
        if kind not in NUMBER_TYPES:
            raise ValueError(f"its Dense module's weights are {kind}. Save them as float32.")
        values = np.frombuffer(content[start + first : start + end], NUMBER_TYPES[kind])
        arrays[name] = values.reshape(header[name]["shape"]).astype(np.float32)
    return arrays
