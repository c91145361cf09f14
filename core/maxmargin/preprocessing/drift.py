"""How far each column of a data set has moved from its training profile."""

from typing import Any

import numpy as np
from scipy import special

from maxmargin.data.matrices import Floats, Indices
from maxmargin.data.tables import Data
from maxmargin.errors import Notice, listed, quoted
from maxmargin.preprocessing.columns.base import UNSEEN
from maxmargin.preprocessing.preprocessor import Preprocessor
from maxmargin.preprocessing.profile import LEVELS, Profile, bin_counts, quantiles, sample_values

# A column has moved if the change is both large and too sure for chance.
MIN_INDEX = 0.1
FALSE_ALARMS = 0.001  # for all the columns together
NOTABLE_SHARE = 0.05
MAX_DESCRIBED, MAX_NAMED = 10, 100
MEDIAN = LEVELS.tolist().index(0.5)

Figures = dict[str, Any]


def measure_drift(
    profile: Profile, preprocessor: Preprocessor, data: Data, notices: list[Notice]
) -> list[Figures]:
    """Returns each column's figures, those that moved first. Warns of these."""
    values = sample_values(preprocessor, data)
    before, after = profile.counts, bin_counts(preprocessor, profile.edges, values)
    indices, chances = stability_index(before, after), _chance(before, after)
    have_moved = (indices > MIN_INDEX) & (chances < FALSE_ALARMS / len(before))
    n_far = np.zeros(len(before), int)
    n_far[preprocessor.scaled_columns] = profile.count_out_of_range(
        preprocessor.scaled_numbers(data)
    )
    medians = np.column_stack([profile.edges[:, MEDIAN], quantiles(values, LEVELS)[:, MEDIAN]])
    medians[~before[:, :-1].any(axis=1), 0] = np.nan  # training had no value
    listing, found = list[Figures](), list[Notice]()
    for at in np.lexsort((-indices, ~have_moved)).tolist():
        encoder = preprocessor.encoder_of(at)
        then, now = (None if encoder.is_nominal or np.isnan(m) else m for m in medians[at].tolist())
        figures = {
            "name": preprocessor.name_of(at),
            "moved": bool(have_moved[at]),
            "psi": float(indices[at]),
            "p_value": float(chances[at]),
            "median": now,
            "training_median": then,
            "missing": float(after[at, -1] / after[at].sum()),
            "training_missing": float(before[at, -1] / before[at].sum()),
            "unseen": float(np.mean(values[:, at] == UNSEEN)) if encoder.is_nominal else None,
            "n_out_of_range": int(n_far[at]),
        }
        listing.append(figures)
        if figures["moved"] and len(found) < MAX_DESCRIBED:
            detail = (
                f"Column {quoted(figures['name'])} has moved since training (PSI "
                f"{figures['psi']:.2f}): {_change(figures, encoder.number_text)}. Check how the "
                "file was made; if the change is real, train again."
            )
            found.append(Notice(code="drift", detail=detail))
    if others := [figures["name"] for figures in listing[len(found) : have_moved.sum()]]:
        detail = f"{len(others)} more column(s) have moved: {listed(others, MAX_NAMED)}."
        found.append(Notice(code="drift", detail=detail))
    notices += found
    return listing


def stability_index(before: Indices, after: Indices) -> Floats:
    """Returns the population stability index of each row. An empty bin counts as a half."""
    is_used = before + after > 0
    then, now = (
        np.maximum(counts, 0.5) / counts.sum(axis=1, keepdims=True) for counts in (before, after)
    )
    return np.asarray((is_used * (now - then) * np.log(now / then)).sum(axis=1))


def _chance(before: Indices, after: Indices) -> Floats:
    """That two samples of one distribution differ as much, by the G test."""
    both = before + after
    shares = both / both.sum(axis=1, keepdims=True)
    statistic = 2 * sum(
        special.rel_entr(counts, shares * counts.sum(axis=1, keepdims=True)).sum(axis=1)
        for counts in (before, after)
    )
    freedom = np.maximum(1, np.count_nonzero(both, axis=1) - 1)
    return np.asarray(special.chdtrc(freedom, np.maximum(statistic, 0)))


def _change(figures: Figures, as_text: Any) -> str:
    now, then = figures["missing"], figures["training_missing"]
    if abs(now - then) > NOTABLE_SHARE:
        return f"{now:.0%} of its cells are missing, against {then:.0%}"
    if (figures["unseen"] or 0) > NOTABLE_SHARE:
        return f"{figures['unseen']:.0%} of its cells have a category that training never saw"
    now, then = figures["median"], figures["training_median"]
    if None not in (now, then) and now != then:
        return f"its median is {as_text(now)}, against {as_text(then)}"
    return "its values come in other proportions"
