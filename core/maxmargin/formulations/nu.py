"""The machines that choose their own margin ρ, so that a share ν of the weight reaches it.

    minimise  ½‖w‖² − ν·ρ·Σ weightᵢ + Σ weightᵢ · max(0, ρ − marginᵢ)

For two classes, marginᵢ is yᵢ(w·φ(xᵢ) + b). In the terms of `DualProblem` there is no linear
term, βᵢ lies between 0 and yᵢ·weightᵢ, and each class's sum is fixed at ±½·ν·Σ weight; the two
levels are ±ρ − b. The result is divided by ρ, which puts the margin at 1, as LIBSVM does.

For one class, marginᵢ is w·φ(xᵢ), Σβ is ν·Σ weight, the level is ρ, and f(x) = w·φ(x) − ρ.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from maxmargin.data.matrices import Floats, Matrix
from maxmargin.fitted.machine import KINDS, Machine
from maxmargin.fitted.multiclass import ClassPair
from maxmargin.formulations.starts import adapt
from maxmargin.formulations.subproblem import Subproblem
from maxmargin.journal import NO_ENTRY
from maxmargin.kernels.space import KernelSpace
from maxmargin.solvers.certificate import Optimality, certify
from maxmargin.solvers.context import SlowStartError, SolverContext
from maxmargin.solvers.dual.base import NEGLIGIBLE_SECONDS, START_SHARE
from maxmargin.solvers.dual.margins import support_columns
from maxmargin.solvers.dual.problem import DualProblem
from maxmargin.solvers.dual.small import smo_in

# Both are multiples of `_unit`. A ρ this small is what a C of over 1000 would give.
COLLAPSED_MARGIN = 1e-3
TIGHTEST_TOLERANCE = 1e-10


@dataclass(frozen=True)
class NuResult:
    machine: Machine
    collapsed: bool  # w is 0 for all that the solver can tell, so its direction is arbitrary

    @property
    def optimality(self) -> Optimality:
        return self.machine.optimality


def largest_nu(weights: Floats, signs: Floats) -> float:
    """Each class must supply half of ν·Σ weight."""
    return float(2 * min(weights[signs > 0].sum(), weights[signs < 0].sum()) / weights.sum())


def fit_nu_classes(
    pair: ClassPair,
    subproblem: Subproblem,
    weights: Floats,
    nu: float,
    space: KernelSpace,
    earlier: Machine | None,
    iterations: int,
    stride: int,
    context: SolverContext,
) -> NuResult:
    """A fit for `in_time`. `weights` has an entry for each of the subproblem's rows."""
    known = earlier.coefficients_at(subproblem.rows) if earlier else np.zeros(len(weights))
    sides = np.flatnonzero(subproblem.signs > 0), np.flatnonzero(subproblem.signs < 0)
    order = np.concatenate([side[::stride] for side in sides])  # the positive rows first
    rows, signs = subproblem.rows[order], subproblem.signs[order]
    weights, known = weights[order], known[order]
    total = min(nu, largest_nu(weights, signs)) * weights.sum()  # a fold may allow a little less
    bound, n_positive = signs * weights, int(np.count_nonzero(signs > 0))
    problem = DualProblem(
        rows, np.zeros(len(rows)), np.minimum(bound, 0), np.maximum(bound, 0), n_positive
    )
    beta = signs * np.concatenate(
        [_start((known * signs)[side], weights[side], total / 2) for side in (signs > 0, signs < 0)]
    )

    # Dividing by ρ magnifies the violation, so a narrow margin needs a tighter tolerance.
    unit = _unit(space, min(total, weights.mean()))
    smo = smo_in(space)(
        problem, space, replace(context, tol=context.tol * min(1, unit)), beta, iterations
    )
    while True:
        stop_reason = smo.solve()
        beta, iterations, violation = smo.variables.beta, smo.iterations, smo.variables.violation()
        high, low = smo.variables.levels()
        rho, intercept = (high - low) / 2, -(high + low) / 2
        collapsed = rho < COLLAPSED_MARGIN * unit
        tol = max(context.tol * rho, TIGHTEST_TOLERANCE * unit)
        if collapsed or stop_reason != "tolerance" or violation <= tol:
            break
        smo.tighten(tol / 2)

    margins = signs * (smo.variables.gradient + intercept)
    squared_norm = max(0.0, smo.quadratic) if space.kernel.conditionally_positive_definite else None
    objectives = _objectives(squared_norm, margins, rho, weights, total)
    stop_reason = "tolerance" if violation <= context.tol else stop_reason
    scale = max(rho, violation) if collapsed else rho
    scale = scale if scale > TIGHTEST_TOLERANCE * unit else 1.0
    order = np.argsort(rows)
    machine = Machine(
        pair=pair,
        intercept=intercept / scale + 0.0,  # never -0.0
        optimality=certify(stop_reason, iterations, violation, *objectives),
        squared_norm=None if squared_norm is None or collapsed else squared_norm / scale**2,
        **support_columns(rows[order], beta[order] / scale, margins[order] / scale, context.tol),
    )
    return NuResult(machine, collapsed)


def fit_one_class(
    x: Matrix,
    weights: Floats,
    nu: float,
    space: KernelSpace,
    earlier: Machine | None,
    includes_boundary: bool,
    stride: int,
    context: SolverContext,
) -> NuResult:
    """A fit for `in_time`. Rows on the boundary scatter by the tolerance, so with
    `includes_boundary` the boundary moves out by as much."""
    x, rows = x[::stride] if stride > 1 else x, np.arange(0, len(weights), stride)
    weights = weights[::stride] * (weights.sum() / weights[::stride].sum())
    known = earlier.coefficients_at(rows) if earlier else np.zeros(len(rows))
    total, kernel, zeros = nu * weights.sum(), space.kernel, np.zeros(len(rows))
    # Here Σβ is not 0, so what centring takes from a linear kernel has to be put back.
    linear = total * (space.centred(x) @ space.centre) if kernel.is_linear else zeros
    start = _start(known, weights, total)
    unit = _unit(space, min(total, weights.mean()))
    tol = context.tol * min(1, unit)
    problem = DualProblem(rows, linear, zeros, weights)
    smo = smo_in(space)(problem, space, replace(context, tol=tol), start)
    stop_reason = smo.solve()

    beta, violation = smo.variables.beta, smo.variables.violation()
    restored = float(space.centre @ (beta @ x)) if kernel.is_linear else 0.0
    margins, rho = smo.variables.gradient + restored, smo.variables.levels()[0] + restored
    has_norm = kernel.positive_definite
    squared_norm = max(0.0, float(beta @ margins)) if has_norm else None
    objectives = _objectives(squared_norm, margins, rho, weights, total)
    stop_reason = "tolerance" if violation <= context.tol else stop_reason
    support = np.flatnonzero(beta)
    slacks = np.maximum(0, rho - margins[support])
    machine = Machine(
        intercept=includes_boundary * tol - rho,
        optimality=certify(stop_reason, smo.iterations, violation, *objectives),
        rows=rows[support],
        coefficients=beta[support],
        alphas=beta[support],
        slacks=slacks,
        kinds=np.where(slacks > tol, KINDS.index("misclassified"), 0).astype(np.int8),
    )
    return NuResult(machine, has_norm and rho < max(tol, COLLAPSED_MARGIN * unit))


def in_time(fit: Callable[[int, SolverContext], NuResult], context: SolverContext) -> NuResult:
    """Call `fit` with a stride through the rows: 1 for all of them, and more for a sample.

    Even the first gradient takes ν·rows² kernel values. If the time limit leaves no room for that,
    a sample's machine stands in, with no certificate.
    """
    try:
        return fit(1, replace(context, may_give_up=True))
    except SlowStartError as error:
        if context.may_give_up:
            raise
        affordable = max(START_SHARE * context.seconds_left, NEGLIGIBLE_SECONDS)
        stride = math.ceil(math.sqrt(error.seconds_needed / affordable))
    result = fit(stride, replace(context, entry=NO_ENTRY))
    optimality = certify("time_limit", result.optimality["iterations"])
    return replace(result, machine=replace(result.machine, optimality=optimality))


def _start(earlier: Floats, weights: Floats, total: float) -> Floats:
    known = np.maximum(earlier, 0)
    return adapt(known * (total / known.sum()) if known.any() else known, weights, total)


def _unit(space: KernelSpace, weight: float) -> float:
    """About how far one row can move a gradient, if small features keep that below its weight."""
    spread = min(1.0, space.largest_value)
    if "gamma" in space.kernel.parameters:
        spread = min(spread, space.kernel.gamma * space.largest_norm)
    return float(weight * (spread if spread > 1e-30 else 1.0))


def _objectives(
    squared_norm: float | None, margins: Floats, rho: float, weights: Floats, total: float
) -> tuple[float | None, float | None]:
    """The dual, and the primal at the best multiple of (w, b, ρ). Neither is above 0."""
    if squared_norm is None:
        return None, None
    slope = float(weights @ np.maximum(0, rho - margins) - total * rho)
    primal = -(slope**2) / (2 * squared_norm) if slope < 0 < squared_norm else 0.0
    dual = 0.0 - squared_norm / 2
    return dual, max(primal, dual)  # which only rounding could undercut
