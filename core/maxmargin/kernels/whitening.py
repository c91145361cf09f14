"""For a kernel matrix K, a matrix T with TᵀKT = I, over as many directions as K supports."""

import time
from functools import partial

import numpy as np

from maxmargin.data.matrices import Floats, Indices
from maxmargin.monitor import Monitor
from maxmargin.runtime.chunks import chunks
from maxmargin.runtime.threads import map_chunks

# A direction with a smaller share of the largest is left out: T would amplify the rounding of
# kernel values by more than the direction is worth.
NEGLIGIBLE = 1e-10
PANEL = 256
TIME_SHARE = 0.2  # of what is left, after which the directions found so far must do


def whiten_by_cholesky(
    gram: Floats, threads: int, monitor: Monitor
) -> tuple[Indices, Floats, bool]:
    """The rows that matter, in pivot order, their upper triangular T, and whether time ran out.

    LAPACK has both steps, but cannot be interrupted, and they can take many seconds.
    """
    kept, factor, cut_short = _pivoted_cholesky(gram, threads, monitor)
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
    return kept, inverse, cut_short


def _pivoted_cholesky(gram: Floats, threads: int, monitor: Monitor) -> tuple[Indices, Floats, bool]:
    """Rows, and the upper triangular U with UᵀU equal to their part of the matrix."""
    deadline = time.monotonic() + TIME_SHARE * monitor.seconds_left
    least, size = NEGLIGIBLE * gram.diagonal().max(), len(gram)
    factor, kept, waiting = np.zeros((size, size)), np.arange(0), np.arange(size)
    while True:
        pivots, panel = next_panel(gram, least)
        factor[len(kept) : len(kept) + len(pivots), waiting] = panel
        kept = np.append(kept, waiting[pivots])
        complete = len(pivots) < PANEL or len(kept) == size
        if complete or time.monotonic() > deadline:
            return kept, np.triu(factor[: len(kept)].take(kept, axis=1)), not complete
        rest = np.delete(np.arange(len(waiting)), pivots)
        residual, waiting = np.empty((len(rest), len(rest))), waiting[rest]
        deflate = partial(_deflate, gram, panel[:, rest], rest, residual, monitor)
        map_chunks(deflate, chunks(len(rest), PANEL), threads)
        gram = residual


def next_panel(gram: Floats, least: float) -> tuple[Indices, Floats]:
    """Up to PANEL greedy pivots above `least`, and their rows of the Cholesky factor."""
    left, panel = gram.diagonal().copy(), np.empty((PANEL, len(gram)))
    pivots: list[int] = []
    while len(pivots) < PANEL and left[pivot := int(left.argmax())] > least:
        done = panel[: len(pivots)]
        row = panel[len(pivots)] = (gram[pivot] - done[:, pivot] @ done) / left[pivot] ** 0.5
        left -= row * row
        left[pivot] = 0
        pivots.append(pivot)
    return np.array(pivots, dtype=np.intp), panel[: len(pivots)]


def _deflate(
    gram: Floats, panel: Floats, rest: Indices, out: Floats, monitor: Monitor, rows: slice
) -> None:
    monitor.raise_if_cancelled()
    out[rows] = gram[rest[rows]].take(rest, axis=1) - panel[:, rows].T @ panel


def whiten_positive_part(gram: Floats, *, centre: bool) -> Floats:
    """For an indefinite kernel, whose negative directions no features can give.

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
