"""The checks of an untrusted model that span several of its parts."""

from typing import Any

import numpy as np

from maxmargin.data.tables import Table
from maxmargin.estimators.classifier import Classifier
from maxmargin.exchange.imported_estimators import Imported
from maxmargin.exchange.imported_model import ImportedModel
from maxmargin.explanation.typical import MAX_TYPICAL
from maxmargin.fitted.machine_table import column_lengths
from maxmargin.kernels.families.tabulated import Tabulated
from maxmargin.model import Model
from maxmargin.preprocessing.columns import encoder_class
from maxmargin.preprocessing.columns.numeric import NumericEncoder
from maxmargin.states.sizes import Sizes, require

MAX_ONLINE_WEIGHTS = 1 << 27  # they are stored sparse, and held dense


def check_sizes(state: dict[str, Any], sizes: Sizes) -> None:
    """Refuses sizes that are unfit to build a model with."""
    require(sizes.get("typical rows", 1) in range(1, MAX_TYPICAL + 1), "typical", "a few rows")
    require(sizes["features"] > 0 and sizes.get("mapped", 1) > 0, "the features", "one or more")
    if state["estimator"].get("memory"):
        n_weights = sizes["machines"] * sizes.get("components", sizes["features"])
        require(n_weights <= MAX_ONLINE_WEIGHTS, "the memory of its updates", "smaller")


def check_model(model: Model, sizes: Sizes) -> None:
    """Refuses parts that do not fit together. Nothing has been computed from the model yet."""
    _check_columns(model, sizes)
    _check_machines(model, sizes)
    estimator, labels = model.estimator, model.support_labels
    if (online := getattr(estimator, "online_state_", None)) and online.nystrom:
        is_same = online.nystrom.kernel == estimator.solution_.functions.kernel
        require(is_same, "the kernel of its updates", "that of its machines")
    if labels is not None and not model.is_multilabel:
        require(not any(isinstance(one, list) for one in labels), "support_labels", "single labels")
    estimator._check_parameters()


def _check_columns(model: Model, sizes: Sizes) -> None:
    fitted, data, kernel = (
        model.preprocessor,
        model.support_data,
        model.estimator.solution_.functions.kernel,
    )
    sizes.check(fitted.n_features, "columns", "its columns")
    require(
        all(0 <= at < fitted.n_features for at in fitted.encoders), "encoders", "of its columns"
    )
    sizes.check(len(fitted.scaled_columns), "numbers", "its scaled columns")
    require(
        {fence.column for fence in fitted.fences} <= set(fitted.scaled_columns),
        "fences",
        "of its numbers",
    )
    has_extra_column = isinstance(model, ImportedModel) and kernel.of_distance
    sizes.check(fitted.width + has_extra_column, "features", "its encoded columns")
    if isinstance(data, Table):
        kinds = [fitted.encoder_of(at).column_class for at in range(fitted.n_features)]
        given = [encoder_class(cells).column_class for cells in data.columns.values()]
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
        sizes.check(int(column_lengths(solution.machines).sum()), "entries", "its machines")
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
