"""A model's preprocessing as ONNX operators."""

from typing import Any

import numpy as np

from maxmargin.exchange.onnx_graph import Graph
from maxmargin.preprocessing.preprocessor import Preprocessor
from maxmargin.preprocessing.quantiles import Ranks


def encoded_rows(graph: Graph, preprocessor: Preprocessor) -> str:
    """Declares the inputs. Returns the matrix that the estimator sees."""
    x = _encoded(graph, preprocessor)
    if preprocessor.scale != "unit":
        return x
    lengths = graph("Sqrt", graph("ReduceSumSquare", x, axes=[1]))
    return graph("Div", x, graph("Max", lengths, 1e-300))


def _encoded(graph: Graph, preprocessor: Preprocessor) -> str:
    if preprocessor.names is None:
        (name,), numbers = graph.reserve(["x"]), preprocessor.numbers
        x = graph.double(graph.input(name, np.float32, preprocessor.n_features))
        if not preprocessor.encoders:
            return _scaled(graph, x, numbers.fill, numbers.shift, numbers.divisor, numbers.ranks)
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


def _scaled(graph: Graph, x: str, fill: Any, shift: Any, divisor: Any, ranks: Ranks | None) -> str:
    x = graph("Where", graph("IsNaN", x), fill, x)
    if ranks:  # each piece of the line adds the part of its rise that lies below the value
        runs = np.diff(ranks.values, append=ranks.values[:, -1:])
        slopes = np.diff(ranks.ranks, append=ranks.ranks[:, -1:]) / np.where(runs > 0, runs, 1)
        past = graph("Max", graph("Sub", graph("Unsqueeze", x, [2]), ranks.values), 0.0)
        x = graph("ReduceSum", graph("Mul", graph("Min", past, runs), slopes), [2], keepdims=0)
    if np.any(shift):
        x = graph("Sub", x, shift)
    if np.any(np.not_equal(divisor, 1)):
        x = graph("Div", x, divisor)
    return x
