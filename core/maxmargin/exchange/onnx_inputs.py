"""A model's preprocessing as ONNX operators."""

from itertools import groupby
from typing import Any

import numpy as np

from maxmargin.errors import listed
from maxmargin.exchange.onnx_graph import ML_DOMAIN, Graph
from maxmargin.exchange.refusal import not_exportable
from maxmargin.preprocessing.categories import UNSEEN, CategoryEncoder
from maxmargin.preprocessing.preprocessor import Preprocessor
from maxmargin.table import MISSING_MARKERS, Categorical


def encoded_rows(graph: Graph, preprocessor: Preprocessor) -> str:
    """Declares the inputs. Returns the matrix that the estimator sees."""
    if preprocessor.names is None:
        (name,), numbers = graph.reserve(["x"]), preprocessor.numbers
        x = graph.double(graph.input(name, np.float32, preprocessor.n_features))
        return _scaled(graph, x, numbers.fill, numbers.shift, numbers.divisor)

    columns = list(preprocessor.describe_columns())
    if others := [own["name"] for own in columns if own["type"] not in ("numeric", "categorical")]:
        raise not_exportable(
            "ONNX",
            f"it has no operator that reads dates, as in the columns {listed(others)}",
            "Export it as joblib, or train it with those columns as numbers or under ignore",
        )
    input_of = dict(zip(preprocessor.names, graph.reserve(preprocessor.names), strict=True))
    parts = []
    for kind, neighbours in groupby(columns, key=lambda own: own["type"]):
        run = list(neighbours)
        if kind == "categorical":
            for own in run:
                cells = graph.input(input_of[own["name"]], str, 1)
                parts.append(_one_hot(graph, cells, preprocessor.categories[own["name"]]))
        else:
            inputs = [graph.input(input_of[own["name"]], np.float64, 1) for own in run]
            fitted = ([own[field] for own in run] for field in ("impute", "shift", "divisor"))
            parts.append(_scaled(graph, graph("Concat", *inputs, axis=1), *fitted))
    return graph("Concat", *parts, axis=1)


def _scaled(graph: Graph, x: str, fill: Any, shift: Any, divisor: Any) -> str:
    x = graph("Where", graph("IsNaN", x), fill, x)
    if np.any(shift):
        x = graph("Sub", x, shift)
    if np.any(np.not_equal(divisor, 1)):
        # Of the rows' own rank: onnxruntime rounds a scalar factor of a product to float32.
        x = graph("Div", x, np.atleast_2d(divisor))
    return x


def _one_hot(graph: Graph, cells: str, encoder: CategoryEncoder) -> str:
    """ONNX folds case only where a locale is installed, so the usual spellings are listed."""
    cases = (str, str.lower, str.upper, str.title, str.capitalize)
    texts = (*encoder.categories, *sorted(MISSING_MARKERS), "NaN")
    spellings = list(
        dict.fromkeys(space + case(text) for text in texts for case in cases for space in ("", " "))
    )
    places = encoder.places("", Categorical(np.arange(len(spellings)), spellings), [])
    place = graph(
        "LabelEncoder",
        cells,
        domain=ML_DOMAIN,
        keys_strings=spellings,
        values_int64s=places.tolist(),
        default_int64=UNSEEN,
    )
    return graph.double(graph("Equal", place, np.arange(len(encoder.categories))))
