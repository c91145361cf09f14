"""For a kernel matrix K, a matrix T with TᵀKT = I, over as many directions as K supports."""

import math
import time

import numpy as np

from maxmargin.data.matrices import Floats, Indices
from maxmargin.linalg.cholesky import PANEL, DenseCholesky
from maxmargin.monitor import Monitor
from maxmargin.runtime.chunks import chunks
from maxmargin.runtime.threads import map_chunks

# A direction with a smaller share of the largest is left out: T would amplify the rounding of
# kernel values by more than the direction is worth.
NEGLIGIBLE = 1e-10
TIME_SHARE = 0.2  # of the time left, after which the directions found so far must do
TRIAL_SIZE = 700


def whiten_by_cholesky(
    gram: Floats, threads: int, monitor: Monitor
) -> tuple[Indices, Floats, bool]:
    """The rows that matter, in pivot order, their upper triangular T, and whether time ran out.

    Overwrites `gram`. LAPACK can invert a triangle too, but cannot be interrupted.
    """
    deadline = time.monotonic() + TIME_SHARE * monitor.seconds_left
    sizes = np.full(len(gram), gram.diagonal().max() or 1.0)
    cholesky = DenseCholesky(
        gram, sizes, threads, lambda _: monitor.raise_if_cancelled(), NEGLIGIBLE, deadline
    )
    kept = cholesky.order[: cholesky.rank]
    factor = np.triu(cholesky.upper[: len(kept), : len(kept)]) * sizes[0] ** 0.5
    inverse = np.zeros_like(factor)
    panels = chunks(len(kept), PANEL)
    for panel in panels:
        inverse[panel, panel] = np.linalg.inv(factor[panel, panel])

    def fill(rows: slice) -> None:
        for panel in chunks(len(kept), PANEL, rows.stop):
            monitor.raise_if_cancelled()
            done = slice(rows.start, panel.start)
            inverse[rows, panel] = (
                -inverse[rows, done] @ factor[done, panel] @ inverse[panel, panel]
            )

    map_chunks(fill, panels, threads)
    return kept, inverse, cholesky.cut_short


def affordable_eigenproblem(gram: Floats, monitor: Monitor) -> int:
    """Returns how many leading rows `whiten_positive_part`, which cannot be interrupted, has time
    for."""
    if math.isinf(monitor.deadline) or len(gram) < 2 * TRIAL_SIZE:
        return len(gram)
    started = time.thread_time()
    np.linalg.eigh(gram[:TRIAL_SIZE, :TRIAL_SIZE])
    n_trials = TIME_SHARE * monitor.seconds_left / max(time.thread_time() - started, 1e-3)
    return min(len(gram), int(TRIAL_SIZE * math.cbrt(max(1, n_trials))))


def whiten_positive_part(gram: Floats, *, centre: bool) -> Floats:
    """T for an indefinite kernel, whose negative directions no features can give.

    Centring leaves a conditionally positive definite kernel none, and moves only the intercept.
    """
    noise = len(gram) * np.finfo(np.float64).eps * np.abs(gram).max()
    if centre:
        gram = gram - gram.mean(axis=0)
        gram -= gram.mean(axis=1, keepdims=True)
    values, vectors = np.linalg.eigh(gram)
    kept = np.flatnonzero(values > max(noise, NEGLIGIBLE * np.abs(values).max()))[::-1]
    whitener: Floats = vectors[:, kept] / np.sqrt(values[kept])
    return whitener
