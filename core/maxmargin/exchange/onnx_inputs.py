"""A model's preprocessing as ONNX operators."""

from typing import Any

import numpy as np

from maxmargin.exchange.onnx_graph import Graph
from maxmargin.preprocessing.preprocessor import Preprocessor


def encoded_rows(graph: Graph, preprocessor: Preprocessor) -> str:
    """Declares the inputs. Returns the matrix that the estimator sees."""
    if preprocessor.names is None:
        (name,), numbers = graph.reserve(["x"]), preprocessor.numbers
        x = graph.double(graph.input(name, np.float32, preprocessor.n_features))
        if not preprocessor.encoders:
            return _scaled(graph, x, numbers.fill, numbers.shift, numbers.divisor)
        columns = [graph("Gather", x, [at], axis=1) for at in range(preprocessor.n_features)]
    else:
        names = enumerate(graph.reserve(preprocessor.names))
        columns = [
            graph.input(name, preprocessor.encoder_of(at).onnx_type, 1) for at, name in names
        ]

    parts = []
    for at, cells in enumerate(columns):
        values, block = preprocessor.encoder_of(at).to_onnx(graph, cells)
        if values is not None and (scaling := preprocessor.scaling_of(at)):
            parts.append(_scaled(graph, values, *scaling))
        parts += block
    return graph("Concat", *parts, axis=1)


def _scaled(graph: Graph, x: str, fill: Any, shift: Any, divisor: Any) -> str:
    x = graph("Where", graph("IsNaN", x), fill, x)
    if np.any(shift):
        x = graph("Sub", x, shift)
    if np.any(np.not_equal(divisor, 1)):
        x = graph("Div", x, divisor)
    return x
