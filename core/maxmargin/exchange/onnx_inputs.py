"""A model's preprocessing as ONNX operators."""

from typing import Any

import numpy as np

from maxmargin.data.tables import MISSING_MARKERS, Categorical
from maxmargin.exchange.onnx_graph import ML_DOMAIN, Graph
from maxmargin.preprocessing.categories import UNSEEN, CategoryEncoder
from maxmargin.preprocessing.preprocessor import Preprocessor


def encoded_rows(graph: Graph, preprocessor: Preprocessor) -> str:
    """Declares the inputs. Returns the matrix that the estimator sees."""
    if preprocessor.names is None:
        (name,), numbers = graph.reserve(["x"]), preprocessor.numbers
        x = graph.double(graph.input(name, np.float32, preprocessor.n_features))
        return _scaled(graph, x, numbers.fill, numbers.shift, numbers.divisor)

    parts = []
    names = graph.reserve(preprocessor.names)
    for name, column in zip(names, preprocessor.describe_columns(), strict=True):
        if column["type"] == "categorical":
            encoder = preprocessor.categories[column["name"]]
            parts.append(_one_hot(graph, graph.input(name, str, 1), encoder))
            continue
        values = graph.input(name, np.float64, 1)  # for a date, days since 1970
        fill = column["impute_days" if column["type"] == "date" else "impute"]
        parts.append(_scaled(graph, values, fill, column["shift"], column["divisor"]))
        parts += [_waves(graph, values, period) for period in column.get("periods", {}).values()]
    return graph("Concat", *parts, axis=1)


def _waves(graph: Graph, days: str, period: float) -> str:
    """The sine and the cosine of a date's place in a cycle."""
    angles = graph("Add", graph("Mul", days, 2 * np.pi / period), [0, np.pi / 2])
    return graph("Where", graph("IsNaN", days), 0.0, graph("Sin", angles))


def _scaled(graph: Graph, x: str, fill: Any, shift: Any, divisor: Any) -> str:
    x = graph("Where", graph("IsNaN", x), fill, x)
    if np.any(shift):
        x = graph("Sub", x, shift)
    if np.any(np.not_equal(divisor, 1)):
        x = graph("Div", x, divisor)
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
