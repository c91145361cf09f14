"""A model's preprocessing as ONNX operators."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from maxmargin.data.matrices import to_dense
from maxmargin.exchange.imported_model import LEFT_OUT
from maxmargin.exchange.onnx.graph import Graph
from maxmargin.fitted.decision import LinearFunctions
from maxmargin.fitted.solution import Solution
from maxmargin.model import Model
from maxmargin.preprocessing.profile import LEVELS, quantiles
from maxmargin.preprocessing.quantiles import Ranks
from maxmargin.runtime.chunks import chunk_length

MAX_STEP = 3e-4  # between neighbouring float32 values, as a share of a column's spread
SAMPLE_ROWS = 1000


def encoded_rows(graph: Graph, model: Model) -> str:
    """Declares the inputs. Returns the matrix that the estimator sees."""
    x = _encoded(graph, model)
    if model.preprocessor.scale != "unit":
        return x
    lengths = graph("Sqrt", graph("ReduceSumSquare", x, axes=[1]))
    return graph("Div", x, graph("Max", lengths, 1e-300))


def _needs_double(model: Model) -> bool:
    """Tells whether float32 is too coarse for some column, as it is for epoch seconds."""
    for centres, spreads in _centres_and_spreads(model):
        with np.errstate(over="ignore", invalid="ignore"):
            steps = np.spacing((np.abs(centres) + spreads).astype(np.float32))
        if ((spreads > 0) & ~(steps <= MAX_STEP * spreads)).any():
            return True
    return False


def _centres_and_spreads(model: Model) -> Iterator[tuple[Any, Any]]:
    """Yields the columns' centres and spreads, from each part of the model that shows them."""
    numbers, solution = model.preprocessor.numbers, model.estimator.solution_
    if not numbers.ranks:
        yield numbers.shift, np.abs(numbers.divisor) * (numbers.divisor < LEFT_OUT)
    if model.profile:
        deciles = model.profile.edges
    elif solution.feature_map and (curves := solution.feature_map.curves):
        deciles = quantiles(curves.knots.T, LEVELS)  # the vectors are mapped, and show nothing
    elif len(vectors := _dense_vectors(solution)):
        deciles = quantiles(vectors, LEVELS)
    else:  # only the intercept shows that terms cancel, against a margin of 1
        if isinstance(solution.functions, LinearFunctions) and model.classes_ is not None:
            yield solution.intercepts, np.ones(1)
        return
    yield deciles[:, LEVELS == 0.5], deciles[:, LEVELS == 0.7] - deciles[:, LEVELS == 0.3]


def _dense_vectors(solution: Solution) -> Any:
    """Returns an evenly spaced sample of the vectors, within a bound on its cells."""
    vectors: Any = getattr(solution.functions, "basis", solution.vectors)
    count = min(SAMPLE_ROWS, chunk_length(cells=vectors.shape[1] + 1))
    return to_dense(vectors[:: vectors.shape[0] // count + 1])


def _encoded(graph: Graph, model: Model) -> str:
    preprocessor = model.preprocessor
    if preprocessor.names is None:
        (name,), numbers = graph.reserve(["x"]), preprocessor.numbers
        dtype = np.float64 if _needs_double(model) else np.float32
        x = graph.double(graph.input(name, dtype, preprocessor.n_features))
        if not (preprocessor.encoders or preprocessor.fences):
            return _scaled(graph, x, numbers.fill, numbers.shift, numbers.divisor, numbers.ranks)
        columns = [graph("Gather", x, [at], axis=1) for at in range(preprocessor.n_features)]
    else:
        names = enumerate(graph.reserve(preprocessor.names))
        columns = [
            graph.input(name, preprocessor.encoder_of(at).onnx_type, 1) for at, name in names
        ]

    for at, limit, is_upper in preprocessor.fences:
        is_beyond = graph("Greater" if is_upper else "Less", columns[at], float(limit))
        columns[at] = graph("Where", is_beyond, np.nan, columns[at])
    parts = []
    for at, cells in enumerate(columns):
        values, block = preprocessor.encoder_of(at).to_onnx(graph, cells)
        if values is not None and (scaling := preprocessor.scaling_of(at)):
            parts.append(_scaled(graph, values, *scaling))
        parts += block
    return graph("Concat", *parts, axis=1)


def _scaled(graph: Graph, x: str, fill: Any, shift: Any, divisor: Any, ranks: Ranks | None) -> str:
    x = graph("Where", graph("IsNaN", x), fill, x)
    if ranks:
        x = graph.rises(x, *ranks)
    if np.any(shift):
        x = graph("Sub", x, shift)
    if np.any(np.not_equal(divisor, 1)):
        x = graph("Div", x, divisor)
    return x
