"""`n_components="auto"`: doubles the landmarks for as long as the loss on held-out rows falls."""

import math
import time
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from maxmargin.data.matrices import Indices
from maxmargin.data.splits import Holdout, shuffled_strata
from maxmargin.errors import Notice, advised
from maxmargin.fitted.solution import Solution
from maxmargin.formulations.fit import Fit, T
from maxmargin.monitor import MonitorPart

FIRST_COUNT = 128
HELD_OUT_SHARE, MAX_HELD_OUT = 0.2, 30_000
MIN_ROWS = 500  # with fewer, every row is a landmark
TRIAL_ROWS, ROWS_PER_COMPONENT = 50_000, 50  # a trial is fitted on the larger number
# Each doubling gains about half as much as the last, at four times the cost.
MIN_GAIN = 0.04  # of the loss, for another to follow
MIN_FALL = 0.005  # and in units of the margin or of the target's spread
MAX_COUNT = 4096  # whatever the memory, which must not change the model
MAX_VALUES = 4e9  # rows × components, a few seconds for each pass
TIME_GROWTH = 4  # of a trial, from one count to the next

# It fits this many components, starting from that solution if any. The flag marks a trial fit.
FitWith = Callable[[Fit[T], int, Solution | None, bool], Solution]
# It returns a solution's mean loss on the rows at these places.
Loss = Callable[[Solution, Indices], float]


def grow(fit: Fit[T], fit_with: FitWith[T], loss_of: Loss, seed: int) -> Solution:
    n_rows, monitor = fit.x.shape[0], fit.monitor
    room = min(MAX_COUNT, MAX_VALUES // n_rows)
    if n_rows < MIN_ROWS or room < 2 * FIRST_COUNT:
        count = max(1, int(min(n_rows, room)))
        fit.notices.extend([_cut_short(count, by_time=False)] * (count < n_rows))
        return fit_with(fit, count, None, False)
    strata = shuffled_strata(fit.targets, seed)
    (held_out,) = Holdout(min(HELD_OUT_SHARE, MAX_HELD_OUT / n_rows)).held_out(strata)
    strata = [places[~np.isin(places, held_out)] for places in strata]
    counts = FIRST_COUNT << np.arange(1 + int(math.log2(min(room, 2 * n_rows) / FIRST_COUNT)))

    monitor.begin_fit(1)
    trials = min(0.6, 2 * TRIAL_ROWS / n_rows)  # about their share of the time
    best, last_loss, chosen = None, math.inf, FIRST_COUNT
    for number, count in enumerate(counts.tolist() if len(held_out) else ()):
        began, share = time.monotonic(), max(TRIAL_ROWS, ROWS_PER_COMPONENT * count) / n_rows
        places = np.sort(np.concatenate([rows[: math.ceil(share * len(rows))] for rows in strata]))
        span = (trials * number / len(counts), trials * (number + 1) / len(counts))
        part = MonitorPart(monitor, 0, span)
        trial = fit_with(Fit(fit.x[places], fit.targets.take(places), part), count, best, True)
        if (loss := loss_of(trial, held_out)) < last_loss:
            best, chosen = trial, count
        if last_loss - loss < max(MIN_GAIN * loss, MIN_FALL):
            break
        needed = (time.monotonic() - began) * TIME_GROWTH * (1 + n_rows / len(places))
        if needed > monitor.seconds_left or (count == counts[-1] and count < n_rows):
            fit.notices.append(_cut_short(count, by_time=needed > monitor.seconds_left))
            break
        last_loss = loss
    return fit_with(replace(fit, monitor=MonitorPart(monitor, 0, (trials, 1))), chosen, best, False)


def _cut_short(count: int, *, by_time: bool) -> Notice:
    limit = "the time limit" if by_time else "the limit on its size"
    remedy = "Allow more time" if by_time else "Give n_components a larger number"
    cause = (
        f"The approximation may still have been improving at {count:,} components, where {limit} "
        "ended its growth."
    )
    return advised("fewer_components", cause, f"{remedy} for a closer one.")
