"""What a stored model holds of its columns: their encoders, and cells of each type."""

import re
from typing import Any, get_args

from maxmargin.data.tables import DateOrder
from maxmargin.model_file.shapes import (
    POSITIVE,
    Array,
    Depending,
    Entries,
    Items,
    Json,
    Matrix,
    Optional,
    Where,
    by_key,
    field,
    one_of,
)
from maxmargin.preprocessing.columns.date import CYCLES
from maxmargin.preprocessing.scaling import SCALERS
from maxmargin.preprocessing.text import METHODS
from maxmargin.preprocessing.text.tfidf import MAX_NGRAM


def distinct(texts: Any) -> Any:
    return Where(texts, lambda values: len(set(values)) == len(values), "without repeats")


ORDER = Optional(one_of(get_args(DateOrder)))
NGRAMS = Optional(
    Where(Items(int, 2), lambda sizes: 1 <= sizes[0] <= sizes[1] <= MAX_NGRAM, "two n-gram sizes")
)
TERMS = {"words": distinct([str]), "fragments": distinct([str]), "idf": Array("real", None, low=1)}
TEXT_FEATURES = {
    "tfidf": Where(
        {"word_sizes": NGRAMS, "char_sizes": NGRAMS, **TERMS},
        lambda terms: len(terms["words"]) + len(terms["fragments"]) == len(terms["idf"]),
        "terms with one idf each",
    ),
    "embedding": {
        "encoder": str,
        "digest": Where(str, re.compile("[0-9a-f]{64}").fullmatch, "a SHA-256"),
        "centre": Array("real", None),
        "divisor": POSITIVE,
    },
}
ENCODER_STATES = {
    "numeric": {"missing_indicator": bool},
    "categorical": Where(
        {"categories": distinct([str]), "fill": Optional(str), "case_sensitive": bool},
        lambda state: state["fill"] in (None, *state["categories"]),
        "categories that include their fill",
    ),
    "date": {
        "periods": Where(Entries(POSITIVE), lambda some: some.keys() <= CYCLES.keys(), "cycles"),
        "order": ORDER,
        "missing_indicator": bool,
    },
    "text": by_key("method", {name: {"features": one} for name, one in TEXT_FEATURES.items()}),
}
PREPROCESSING = {
    "scale": Depending(
        lambda it: {"divide": POSITIVE} if isinstance(it, dict) else one_of(SCALERS)
    ),
    "names": Optional(distinct([str])),
    "missing": Optional([str]),
    "numbers": {
        "fill": Array("real", "numbers"),
        "shift": Array("real", "numbers"),
        "divisor": Where(Array("real", "numbers"), lambda values: values.all(), "other than 0"),
        "ranks": Optional(dict.fromkeys(("values", "ranks"), Array("real", "numbers", "knots"))),
    },
    "encoders": [
        by_key(
            "type", {name: {"column": int, "state": one} for name, one in ENCODER_STATES.items()}
        )
    ],
}

CELLS = by_key(
    "type",
    {
        "numeric": {"values": Array("cells", "vectors")},
        "categorical": {"codes": Array("whole", "vectors", low=-1), "categories": [str]},
        "date": {"days": Array("cells", "vectors"), "order": ORDER},
        "text": {
            "cells": Items(Optional(str), "vectors"),
            "method": one_of(METHODS),
            "options": Entries(Json()),
        },
    },
)


def _has_its_categories(cells: dict[str, Any]) -> bool:
    return "codes" not in cells or cells["codes"].max(initial=-1) < len(cells["categories"])


SUPPORT_DATA = Depending(
    lambda data: (
        {"matrix": Matrix("vectors", None, "cells", is_sorted=False)}
        if field(data, "columns") is None
        else {"columns": Entries(Where(CELLS, _has_its_categories, "codes of its categories"))}
    )
)
