"""Everything that a model from a file must be: first its stored state, and then the model built."""

from typing import Any

import numpy as np

from maxmargin.data.tables import Table
from maxmargin.estimators import ESTIMATORS
from maxmargin.estimators.classifier import Classifier
from maxmargin.exchange.imported_estimators import IMPORTED_ESTIMATORS, Imported
from maxmargin.exchange.imported_model import ImportedModel
from maxmargin.explanation.typical import N_TYPICAL
from maxmargin.fitted.machine_table import column_lengths
from maxmargin.kernels.families.tabulated import Tabulated
from maxmargin.model import Model
from maxmargin.model_file.columns_schema import PREPROCESSING, SUPPORT_DATA
from maxmargin.model_file.estimator_schema import describe_estimator
from maxmargin.model_file.shapes import (
    LABEL,
    NOTICES,
    POSITIVE,
    Array,
    Depending,
    Entries,
    Items,
    Json,
    Matrix,
    Optional,
    Sizes,
    Where,
    check,
    check_size,
    field,
    one_of,
    require,
)
from maxmargin.preprocessing.columns import encoder_class
from maxmargin.preprocessing.columns.numeric import NumericEncoder
from maxmargin.preprocessing.profile import LEVELS, N_BINS
from maxmargin.scoring.goals import KINDS

MAX_ONLINE_WEIGHTS = 1 << 27  # they are stored sparse, and held dense
RESIDUALS = {
    "predictions": Where(Items(float, "error bins"), len, "one or more"),
    "usual": Items(POSITIVE, "error bins"),
    "ratios": Where([float], len, "one or more"),
    "n_rows": Where(int, lambda count: count > 0, "above 0"),
}
PROFILE = {
    **dict.fromkeys(("ranges", "limits"), Array("real", 2, "numbers")),
    "edges": Array("real", "columns", len(LEVELS)),
    "counts": Array("whole", "columns", N_BINS, low=0),
}


def check_state(state: dict[str, Any]) -> Sizes:
    """Returns the sizes that it found, for `check_model`."""
    sizes: Sizes = {}
    kinds = IMPORTED_ESTIMATORS if state.get("imported") is True else ESTIMATORS
    check(name := field(state, "estimator", "type"), one_of(kinds), sizes, "the estimator's type")
    label = Depending(lambda it: [LABEL] if isinstance(it, list) else LABEL)
    description = {
        "format_version": int,
        "written_by": str,
        "imported": bool,
        "open_ended": bool,
        "preprocessing": PREPROCESSING,
        "estimator": describe_estimator(kinds[name], state["estimator"]),
        "target_scale": {"shift": float, "divisor": POSITIVE, "log_offset": Optional(float)},
        "target": Optional(Depending(lambda it: [str] if isinstance(it, list) else str)),
        "other_columns": [str],
        "index_base": Optional(one_of((0, 1))),
        "rows_left_out": bool,
        "lineage": {
            **dict.fromkeys(("settings", "winner"), Optional(Entries(Json()))),
            "tags": Entries(str),
        },
        "support_data": SUPPORT_DATA,
        "support_rows": Array("whole", "vectors", low=0),
        "support_labels": Optional(Items(label, "vectors")),
        "metrics": Where(
            Entries(Json()), lambda it: it.keys() >= {"training", "validation"}, "scores"
        ),
        "curves": Entries(Json()),
        "warnings": NOTICES,
        "goal": Optional(dict.fromkeys((*KINDS, "positive"), Json())),
        "profile": Optional(PROFILE),
        "typical": Optional(Matrix("typical rows", "features", is_sorted=False)),
        "importance": Optional(Entries(Json())),
        "residuals": Optional(RESIDUALS),
    }
    check(state, description, sizes, "model")
    require(sizes.get("typical rows", 1) in range(1, N_TYPICAL + 1), "typical", "a few rows")
    require(sizes["features"] > 0 and sizes.get("mapped", 1) > 0, "the features", "one or more")
    if state["estimator"].get("memory"):
        n_weights = sizes["machines"] * sizes.get("components", sizes["features"])
        require(n_weights <= MAX_ONLINE_WEIGHTS, "the memory of its updates", "smaller")
    return sizes


def check_model(model: Model, sizes: Sizes) -> None:
    """What takes more than one part to tell. Nothing has been computed from the model yet."""
    _check_columns(model, sizes)
    _check_machines(model, sizes)
    model.estimator._check_parameters()


def _check_columns(model: Model, sizes: Sizes) -> None:
    fitted, data, kernel = (
        model.preprocessor,
        model.support_data,
        model.estimator.solution_.functions.kernel,
    )
    check_size(fitted.n_features, "columns", sizes, "its columns")
    require(
        all(0 <= at < fitted.n_features for at in fitted.encoders), "encoders", "of its columns"
    )
    check_size(len(fitted.scaled_columns), "numbers", sizes, "its scaled columns")
    has_extra_column = isinstance(model, ImportedModel) and kernel.of_distance
    check_size(fitted.width + has_extra_column, "features", sizes, "its encoded columns")
    if isinstance(data, Table):
        kinds = [type(fitted.encoder_of(at)) for at in range(fitted.n_features)]
        given = list(map(encoder_class, data.columns.values()))
        require((list(data.columns), given) == (fitted.names, kinds), "support_data", "its columns")
    else:
        are_numbers = all(isinstance(one, NumericEncoder) for one in fitted.encoders.values())
        require(are_numbers, "support_data", "a table")
        is_left_out = isinstance(kernel, Tabulated) and not data.shape[1]
        require(is_left_out or data.shape[1] == fitted.n_features, "support_data", "its columns")
    require(fitted.names is None or not isinstance(model, ImportedModel), "names", "null")


def _check_machines(model: Model, sizes: Sizes) -> None:
    estimator, solution = model.estimator, model.estimator.solution_
    rows, n_machines = solution.column("rows"), len(solution.machines)
    if n_machines:
        check_size(int(column_lengths(solution.machines).sum()), "entries", sizes, "its machines")
        require(np.isin(rows, solution.support).all(), "the machines' rows", "support vectors")
    if not isinstance(estimator, Classifier):
        require(n_machines == 1 and not solution.pairs, "its machines", "one, with no classes")
        return
    n_classes, pairs = sizes["classes"], solution.pairs
    are_distinct = len(set(estimator.classes_.tolist())) == n_classes
    fewest = 1 if model.is_multilabel or isinstance(estimator, Imported) else 2
    require(are_distinct and n_classes >= fewest, "classes", "distinct labels")
    if "voters" in sizes:
        require(not n_machines, "its machines", "none")
        return
    sides = [{side for side in pair if side in range(n_classes)} for pair in pairs]
    if all(pair.negative is None for pair in pairs):
        is_whole = n_machines == n_classes and sides == [{one} for one in range(n_classes)]
    else:
        n_pairs = len({frozenset(two) for two in sides if len(two) == 2})
        is_whole = n_pairs == n_machines == n_classes * (n_classes - 1) // 2
    require(is_whole, "its machines", "one for each class, or for each pair of classes")
