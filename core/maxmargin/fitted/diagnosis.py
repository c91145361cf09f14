"""Warnings about a finished fit."""

from maxmargin.data.matrices import column_ranges
from maxmargin.errors import Notice, advised
from maxmargin.fitted.solution import Solution
from maxmargin.kernels.families import Kernel
from maxmargin.kernels.space import KernelSpace
from maxmargin.solvers.certificate import Optimality

LARGE_KERNEL_VALUE = 1e9

CAUSES = {
    "max_iter": ("it reached its limit of iterations", "Raise max_iter to go on."),
    "time_limit": ("it reached its time limit", "Allow more time to go on."),
    "stalled": (
        "it stalled on an ill-conditioned problem",
        "Scale the data, or lower C or the degree.",
    ),
}


def not_converged(optimality: Optimality) -> list[Notice]:
    if optimality["converged"]:
        return []
    violation = optimality["kkt_violation"]
    where = "" if violation is None else f", at a KKT violation of {violation:.3g}"
    reason, remedy = CAUSES[optimality["stop_reason"]]
    cause = f"The solver stopped before it converged{where}: {reason}."
    return [advised("not_converged", cause, remedy, suggested=[optimality["stop_reason"]])]


def large_scale(space: KernelSpace) -> list[Notice]:
    if space.largest_value <= LARGE_KERNEL_VALUE:
        return []
    detail = (
        f"Kernel values reach {space.largest_value:.1e}, which makes the fit slow and "
        "imprecise. Scale the data, or lower gamma or the degree."
    )
    return [Notice(code="large_scale", detail=detail)]


def indefinite(kernel: Kernel) -> list[Notice]:
    if kernel.positive_definite:
        return []
    detail = (
        "The kernel matrix is not positive definite, so the fit may be a local optimum, and has no "
        "duality gap. Give similarities, not distances: exp(−γ · distance) often serves."
    )
    return [Notice(code="indefinite_kernel", detail=detail)]


def constant_model(solution: Solution) -> list[Notice]:
    """Warns if machines whose coefficients sum to 0 have only one point among their vectors."""
    if not len(solution.support) or abs(solution.vectors[:1] - solution.vectors[-1:]).sum():
        return []
    low, high = column_ranges(solution.vectors)
    if (low < high).any():
        return []
    detail = (
        "All the support vectors are the same point, so the model gives every row the "
        "same answer. The features do not tell the rows apart."
    )
    return [Notice(code="constant_model", detail=detail)]
