"""Probabilities for a classifier: sigmoids of its decision values, fitted out of fold."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial

import numpy as np

from maxmargin.data.classes import ClassTargets
from maxmargin.data.label_sets import LabelSetTargets
from maxmargin.data.matrices import Indices
from maxmargin.data.splits import Folds, shuffled_strata
from maxmargin.errors import Notice, listed
from maxmargin.fitted.probabilities import HeldOutValues, Sigmoids, fit_sigmoids
from maxmargin.fitted.solution import Solution
from maxmargin.formulations.fit import Fit, FitPath
from maxmargin.formulations.subproblem import subproblem
from maxmargin.kernels.sharing import can_share, shared_cache
from maxmargin.monitor import MonitorPart, OutOfTimeError
from maxmargin.runtime.chunks import row_chunks

FOLDS = 5
STAND_IN_ROWS = 1000


def fit_calibrated(
    fit_whole: Callable[[Fit[ClassTargets]], Solution],
    fit_fold: Callable[[Fit[ClassTargets], Solution, Indices], Solution],
    fit: Fit[ClassTargets],
    seed: int,
    threads: int,
) -> tuple[Solution, Sigmoids]:
    """The fit on all rows comes first, so that a time limit costs the folds. They get its γ,
    and so share its kernel values. `fit_fold` is also given that fit, and the fold's places."""
    targets, monitor, cache = fit.targets, fit.monitor, fit.path.cache
    if cache is None and can_share(targets, fit.x):
        cache = fit.path.cache = shared_cache(targets, targets.rows[-1] + 1, lambda: fit.x)
    monitor.begin_fit(1 + FOLDS)
    solution = fit_whole(replace(fit, monitor=MonitorPart(monitor, 0)))

    strata = shuffled_strata(targets, seed)
    dealt = Folds(FOLDS).held_out([places for places in strata if len(places) > 1])
    folds = list(filter(len, dealt))
    parts: list[HeldOutValues] = []
    seen = np.zeros(len(strata), dtype=bool)

    def fold_values(number: int, held_out: Indices) -> list[HeldOutValues]:
        monitor.raise_if_cancelled()
        monitor.raise_if_out_of_time()
        rest = np.delete(np.arange(len(targets.rows)), held_out)
        part = MonitorPart(monitor, number)
        on_rest = Fit(fit.x[rest], targets.take(rest), part, [], FitPath(cache), fit.table)
        fold = fit_fold(on_rest, solution, rest)
        if fold.ran_out_of_time:
            raise OutOfTimeError
        return list(held_out_values(fold, fit, held_out, threads))

    # Those machines are the whole model, unless it maps the rows or blends further fits in.
    small = fit.path.small
    is_whole_model = small and small.x is fit.x and not solution.members
    if small and is_whole_model and (found := small.held_out_values(folds, targets.row_weights)):
        parts, seen, folds = [found], targets.counts > 1, []
    for number, held_out in enumerate(folds, start=1):
        try:
            parts += monitor.journal.once(partial(fold_values, number, held_out))
        except OutOfTimeError:
            fit.notices.append(
                unreliable(f"The time limit came after {number - 1} of their folds.")
            )
            break
        monitor.report(number, 1.0, 0, None)
        seen[targets.codes[held_out]] = True

    if not seen.all():
        unseen = np.concatenate([strata[code] for code in np.flatnonzero(~seen)])
        sample = unseen[:: 1 + len(unseen) // STAND_IN_ROWS]
        firsts = [strata[code][0] for code in np.flatnonzero(~seen)]
        parts += held_out_values(solution, fit, np.union1d(sample, firsts), threads)
        names = "any label" if targets.is_multilabel else listed(targets.classes[~seen].tolist())
        fit.notices.append(
            unreliable(f"No row of {names} was held out, so training rows stood in.")
        )

    values = HeldOutValues._make(map(np.concatenate, zip(*parts, strict=True)))
    sigmoids, flat = fit_sigmoids(values, len(solution.machines), monitor)
    if len(flat):
        name = subproblem(targets, solution.pairs[flat[0]]).name
        fit.notices.append(unreliable(f"On held-out rows the model could not tell {name}."))
    for number in range(1 + FOLDS):
        monitor.report(number, 1.0, 0 if number else solution.optimality["iterations"], None)
    return solution, sigmoids


def held_out_values(
    solution: Solution, fit: Fit[ClassTargets], places: Indices, threads: int
) -> Iterator[HeldOutValues]:
    positive = np.array([pair.positive for pair in solution.pairs])
    negative = np.array([-1 if pair.negative is None else pair.negative for pair in solution.pairs])
    for chunk in row_chunks(len(places), cells=len(positive), cost=solution.row_cost):
        fit.monitor.raise_if_cancelled()
        batch = places[chunk]
        part = fit.targets.take(batch)
        codes = part.codes[:, None]
        has_positive = part.indicator if isinstance(part, LabelSetTargets) else codes == positive
        rows, machines = np.nonzero(has_positive | (codes == negative) | (negative < 0))
        yield HeldOutValues(
            machines=machines,
            values=solution.decision_values(fit.queries(batch), threads)[rows, machines],
            positive=has_positive[rows, machines].astype(np.float64),
            weights=fit.targets.row_weights[batch[rows]],
        )


def unreliable(reason: str) -> Notice:
    detail = f"The probabilities may be unreliable. {reason}"
    return Notice(code="unreliable_probabilities", detail=detail)
