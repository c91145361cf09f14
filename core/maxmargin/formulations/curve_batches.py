"""Draws the batches of rows on which `curve_learning` takes its steps."""

from collections.abc import Iterator
from itertools import count

import numpy as np

from maxmargin.data.matrices import Floats, Indices
from maxmargin.formulations.curve_bins import Bins

BATCH_ROWS, MAX_POOL_ROWS = 512, 30_000
MAX_BATCH_ROWS, ROWS_PER_BATCH_ROW = 1024, 24  # where the machine's own fit takes far longer
FIRST_STEPS, FIRST_BATCH_ROWS = 12, 320  # while the direction is plain even from few rows
RARITY_POWER = 0.75  # a row is drawn by its class's share to minus this power
NEAR_IN_COLUMNS = 2


def draw_pool(classes: Floats, rng: np.random.Generator) -> Indices:
    """Returns the rows that all batches come from, which bounds the memory."""
    return np.sort(_shuffled(_chances(classes), rng)[:MAX_POOL_ROWS])


def batches(bins: Bins, classes: Floats, rng: np.random.Generator) -> Iterator[Indices]:
    """Every other batch has rows that are near each other in a few random columns.

    Random rows lie far apart, and so hide the fine structure that all the rows would show.
    """
    chances = _chances(classes)
    size = min(MAX_BATCH_ROWS, max(BATCH_ROWS, len(classes) // ROWS_PER_BATCH_ROW))
    for step in count():
        rows = _shuffled(chances, rng)
        if step >= FIRST_STEPS and step % 2 and len(rows) > 2 * size:
            rows = rows[: len(rows) // 2]  # in which rare classes have their greater share
            columns = rng.permutation(len(bins.places))[:NEAR_IN_COLUMNS]
            rows = rows[np.argsort(bins.distances_from_first(rows, columns), kind="stable")]
        yield np.sort(rows[: FIRST_BATCH_ROWS if step < FIRST_STEPS else size])


def _chances(classes: Floats) -> Floats:
    _, codes, counts = np.unique(classes, return_inverse=True, return_counts=True)
    return np.asarray(counts[codes] ** -RARITY_POWER)


def _shuffled(chances: Floats, rng: np.random.Generator) -> Indices:
    """Its leading rows are a draw without replacement (Efraimidis and Spirakis 2006)."""
    return np.argsort(rng.exponential(size=len(chances)) / chances)
