"""Why a row got its answer: the largest terms of one machine's decision value.

The terms are coefficient · k(vector, row) for a kernel model, and weight · preprocessed value for
a linear one. Those that are listed and the remainder add up to the decision value. By columns, the
terms are Shapley values, and a baseline comes on top.
"""

from typing import Any

from maxmargin.data.checks import require_choice
from maxmargin.errors import Notice, warn
from maxmargin.explanation.columns import ColumnExplainer
from maxmargin.explanation.terms import Explainer, TermKind
from maxmargin.model import Model, require_model

__all__ = ["DEFAULT_TOP", "Explainer", "TermKind", "explain", "explainer_for"]

DEFAULT_TOP = 10


def explain(
    model: Model,
    rows: Any,
    *,
    top: int = DEFAULT_TOP,
    machine: int | None = None,
    with_features: bool = False,
    by: str | None = None,
) -> list[dict[str, Any]]:
    """Returns an explanation of each row. `rows` is any data that `Model.predict` takes.

    Each lists the `top` largest terms of one `machine`, by default the one that decided the row.
    `with_features` adds the features of each listed support vector. With `by="columns"`, the terms
    are the Shapley values of the row's columns against typical rows, which any model has.
    """
    include = "features" if with_features else None
    return list(answer(model, rows, top=top, machine=machine, by=by, include=include)["items"])


def answer(
    model: Model,
    rows: Any,
    *,
    top: int = DEFAULT_TOP,
    machine: int | None = None,
    by: str | None = None,
    include: str | None = None,
) -> dict[str, Any]:
    """Takes the fields of the route `explain`, and answers as that does."""
    require_model(model, "explain")
    notices: list[Notice] = []
    explainer = explainer_for(by)(model, top=top, machine=machine, with_features=bool(include))
    items = explainer.explain(model.read(rows, notices), notices)
    warn(notices, stacklevel=3)
    return {"terms": explainer.kind, "total": len(items), "items": items, "warnings": notices}


def explainer_for(by: str | None) -> type[Explainer]:
    if by is None:
        return Explainer
    require_choice("by", by, ("columns",))
    return ColumnExplainer
