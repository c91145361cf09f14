"""A model's scores for each group of rows, and the groups for which it does clearly worse."""

from collections.abc import Callable, Mapping
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import special

from maxmargin.data.matrices import Floats, Indices
from maxmargin.data.tables import Categorical, Column, Dates, Times
from maxmargin.data.targets import Labels, as_targets
from maxmargin.estimators.base import Estimator
from maxmargin.estimators.classifier import Classifier
from maxmargin.preprocessing.columns import encoder_class
from maxmargin.preprocessing.columns.text import Texts
from maxmargin.scoring.criteria import LOSSES
from maxmargin.scoring.uncertainty import of_ratio, standard_error

MAX_CATEGORIES, MAX_VALUES, N_RANGES = 30, 10, 5
OTHERS = "(others)"
MIN_JUDGED_ROWS = 10
FALSE_ALARMS = 0.05  # for all the comparisons together
CLEAR_RATIO = 1.2  # of a group's errors to the other rows'


class Ratio(NamedTuple):
    """A metric that is Σ parts / Σ wholes over a group's rows."""

    parts: Floats
    wholes: Floats

    def within(self, rows: NDArray[np.bool_], units: Indices | None) -> tuple[float, float] | None:
        """Returns its value and its standard error."""
        parts, wholes = self.parts[rows], self.wholes[rows]
        if not wholes.any():
            return None
        error = standard_error(of_ratio(parts, wholes), None if units is None else units[rows])
        return float(parts.sum() / wholes.sum()), error


def scores_by_group(
    estimator: Estimator[Any],
    labels: Labels | None,
    predicted: Labels,
    columns: Mapping[str, Column],
    *,
    units: Indices | None = None,
    repeats: int = 1,
    min_rows: int = 1,
    further_scores: Callable[[Indices], dict[str, Any]] = lambda _: {},
) -> list[dict[str, Any]]:
    """Each row is there `repeats` times. Categories of under `min_rows` are taken together."""
    ratios, groups = _ratios(estimator, labels, predicted), []
    splits = {name: _split(cells, min_rows * repeats) for name, cells in columns.items()}
    n_tests = len(ratios) * sum(len(described) for _, described in splits.values())
    sure = float(-special.ndtri(FALSE_ALARMS / max(1, n_tests)))
    for name, (codes, described) in splits.items():
        for code in np.unique(codes).tolist():
            rows = codes == code
            found = {key: one for key in ratios if (one := ratios[key].within(rows, units))}
            metrics = {key: value for key, (value, _) in found.items()}
            metrics["n_rows"] = n_rows = int(rows.sum()) // repeats
            errors = {"standard_errors": {key: error for key, (_, error) in found.items()}}
            judged = (
                key for key in found if ratios[key].wholes[rows].sum() >= MIN_JUDGED_ROWS * repeats
            )
            worse = [key for key in judged if _is_worse(key, ratios[key], rows, units, sure)]
            scores = metrics | errors | further_scores(np.flatnonzero(rows))
            group = {"column": name, **described[code], "n_rows": n_rows}
            groups.append(group | {"metrics": scores, "worse": worse})
    return groups


def _ratios(
    estimator: Estimator[Any], labels: Labels | None, predicted: Labels
) -> dict[str, Ratio]:
    """These compare groups fairly. A ranking's score also falls where the rows are more alike."""
    ones = np.ones(len(predicted))
    if estimator.task == "regression":
        return {"mae": Ratio(abs(predicted - as_targets(labels, len(ones))), ones)}
    if not isinstance(estimator, Classifier):
        return {"outlier_share": Ratio(ones * (predicted < 0), ones)}
    assert labels is not None
    if estimator.is_multilabel_:
        pairs = zip(labels.tolist(), predicted.tolist(), strict=True)
        return {"accuracy": Ratio(ones * [set(one) == set(two) for one, two in pairs], ones)}
    ratios = {"accuracy": Ratio(hits := ones * (predicted == labels), ones)}
    if (positive := estimator.positive_number_) is not None:
        is_positive = ones * (labels == estimator.classes_[positive])
        ratios["recall"] = Ratio(hits * is_positive, is_positive)
    return ratios


def _is_worse(
    metric: str, ratio: Ratio, rows: NDArray[np.bool_], units: Indices | None, sure: float
) -> bool:
    """Tells whether the group has clearly more error than the other rows, and surely more."""
    if not ((own := ratio.within(rows, units)) and (rest := ratio.within(~rows, units))):
        return False
    loss, other_loss = (value if metric in LOSSES else 1 - value for value, _ in (own, rest))
    # A group that is all wrong shows no spread of its own, so the others' is assumed at least.
    least = rest[1] * np.sqrt(ratio.wholes[~rows].sum() / ratio.wholes[rows].sum())
    noise = np.hypot(max(own[1], least), rest[1])
    return bool(loss > CLEAR_RATIO * other_loss and loss - other_loss > sure * noise)


def _split(column: Column, min_rows: int) -> tuple[Indices, list[dict[str, Any]]]:
    """Returns each row's group, and the groups' descriptions. The last is of missing cells."""
    if isinstance(column, Categorical):
        merged = Categorical.from_cells(column.categories)
        codes = np.append(merged.codes, -1)[column.codes]
        counts = np.bincount(codes + 1, minlength=len(merged.categories) + 1)[1:]
        kept = np.argsort(-counts, kind="stable")[:MAX_CATEGORIES]
        kept = kept[counts[kept] >= min_rows]
        group_of = np.append(np.full(len(counts), len(kept)), len(kept) + 1)
        group_of[kept] = np.arange(len(kept))
        names = [*(merged.categories[code] for code in kept.tolist()), OTHERS, None]
        return group_of[codes], [{"value": name} for name in names]
    numbers, text = _numbers(column), encoder_class(column).number_text
    present = numbers[~np.isnan(numbers)]
    edges, counts = np.unique(present, return_counts=True)
    if len(edges) <= MAX_VALUES and (counts >= min_rows).all():
        described = [{"value": text(one), "low": one, "high": one} for one in edges.tolist()]
    else:
        cuts = np.quantile(present, np.arange(1, N_RANGES) / N_RANGES, method="lower")
        edges = np.unique(cuts[cuts < present.max()])
        described = [_range(*ends, text) for ends in pairwise([None, *edges.tolist(), None])]
    codes = np.where(np.isnan(numbers), len(described), edges.searchsorted(numbers))
    return codes, [*described, {"value": None}]


def _numbers(column: Column) -> Floats:
    if isinstance(column, Texts):
        return np.array([len(text or "") or np.nan for text in column.cells.tolist()], float)
    if isinstance(column, Dates):
        return column.days * (24 if isinstance(column, Times) else 1)
    return np.asarray(column, np.float64)


def _range(low: float | None, high: float | None, text: Callable[[float], str]) -> dict[str, Any]:
    """The outer ranges are open, so that they name no extreme value."""
    ends = [
        f"{word} {text(end)}" for word, end in (("over", low), ("up to", high)) if end is not None
    ]
    return {"value": ", ".join(ends) or "any", "low": low, "high": high}
