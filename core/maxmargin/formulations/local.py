"""`region_rows`: halves the rows until each region is small, and fits exact machines in each.

The time then grows with the rows, and not with their square (Bottou and Vapnik 1992).
"""

import math
import time
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from maxmargin.data.matrices import Floats, Indices, Matrix
from maxmargin.fitted.decision import KernelFunctions
from maxmargin.fitted.machine import Machine
from maxmargin.fitted.regions import Regions
from maxmargin.fitted.solution import Solution
from maxmargin.formulations.fit import Fit, T
from maxmargin.kernels.families import Kernel
from maxmargin.monitor import MonitorPart
from maxmargin.runtime.blas import serial_blas
from maxmargin.solvers.certificate import combine

SAMPLE_ROWS, POWER_STEPS = 4000, 20  # for a principal axis
MIN_GAP = 1e-6  # of the range at a threshold, so that rounding moves no training row across


def fit_locally(
    fit: Fit[T], kernel: Kernel, region_rows: int, fit_region: Callable[[Fit[T]], Solution]
) -> Solution:
    n_splits = 2 ** math.ceil(math.log2(fit.x.shape[0] / region_rows)) - 1
    nodes, splits = [np.arange(fit.x.shape[0])], []
    for at in range(n_splits):
        fit.monitor.raise_if_cancelled()
        with serial_blas():
            direction, threshold = _split(x := fit.x[nodes[at]])
            is_above = x @ direction > threshold
        splits.append((direction, threshold))
        nodes += [nodes[at][~is_above], nodes[at][is_above]]
    filled = {number: places for number, places in enumerate(nodes[n_splits:]) if len(places)}
    fit.monitor.begin_fit(len(filled))
    parts, of_row = list[Solution](), np.empty(fit.x.shape[0], np.int64)
    for done, (number, places) in enumerate(filled.items()):
        monitor = MonitorPart(fit.monitor, done)
        # Under a time limit each region gets its share, or the last would learn nothing.
        monitor.deadline = time.monotonic() + monitor.seconds_left / (len(filled) - done)
        parts.append(fit_region(Fit(fit.x[places], fit.targets.take(places), monitor)))
        of_row[places] = number
    machines = [
        _joined(list(local), list(filled.values()))
        for local in zip(*(part.machines for part in parts), strict=True)
    ]
    solution = Solution.over_vectors(kernel, machines, fit.x)
    intercepts = np.zeros((n_splits + 1, len(machines)))
    intercepts[list(filled)] = [part.intercepts for part in parts]
    directions, thresholds = map(np.array, zip(*splits, strict=True))
    regions = Regions(directions, thresholds, intercepts, of_row[solution.support])
    assert isinstance(solution.functions, KernelFunctions)
    return replace(solution, functions=replace(solution.functions, regions=regions))


def _split(x: Matrix) -> tuple[Floats, float]:
    """Cuts across the principal axis, at the gap nearest the median. Equal rows stay together."""
    direction = np.random.default_rng(0).normal(size=x.shape[1])
    sample = x[:: 1 + x.shape[0] // SAMPLE_ROWS]
    for _ in range(POWER_STEPS if x.shape[0] else 0):
        along = sample @ direction
        direction = (along - along.mean()) @ sample
        direction /= np.linalg.norm(direction) or 1
    along = np.sort(x @ direction)
    gaps = np.flatnonzero(np.diff(along) > MIN_GAP * (along[-1:] - along[:1]))
    if not len(gaps):
        return np.zeros(x.shape[1]), 1.0
    at = gaps[abs(gaps + 1 - len(along) / 2).argmin()]
    return direction, float(along[at : at + 2].mean())


def _joined(local: list[Machine], places: list[Indices]) -> Machine:
    """Lists the vectors of one machine in all regions. The intercepts stay with the regions."""
    rows = np.concatenate([own[one.rows] for one, own in zip(local, places, strict=True)])
    order, optimality = np.argsort(rows), combine([one.optimality for one in local])
    columns: dict[str, Any] = {
        name: np.concatenate([getattr(one, name) for one in local])[order]
        for name in local[0].columns()
    }
    optimality["approximate"] = True
    first = replace(local[0], intercept=0.0, squared_norm=None, optimality=optimality)
    return replace(first, rows=rows[order], **columns)
