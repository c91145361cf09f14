"""Warnings about a finished fit."""

from maxmargin.errors import Notice
from maxmargin.estimators.kernel_machines import KernelMachines
from maxmargin.kernels.space import KernelSpace
from maxmargin.matrices import column_ranges
from maxmargin.solvers.certificate import combine

LARGE_KERNEL_VALUE = 1e9

CAUSES = {
    "max_iter": "it reached max_iter. Raise max_iter to go on",
    "time_limit": "it reached its time limit. Allow more time to go on",
    "stalled": "it stalled on an ill-conditioned problem. Scale the data, or lower C or the degree",
}


def diagnose(fitted: KernelMachines, space: KernelSpace, tol: float) -> list[Notice]:
    notices = []
    optimality = combine([machine.optimality for machine in fitted.machines])
    if not optimality["converged"]:
        detail = (
            f"The solver stopped at a KKT violation of {optimality['kkt_violation']:.3g}, above "
            f"the tolerance of {tol:g}: {CAUSES[optimality['stop_reason']]}."
        )
        notices.append(Notice(code="not_converged", detail=detail))
    if space.largest_value > LARGE_KERNEL_VALUE:
        detail = (
            f"Kernel values reach {space.largest_value:.1e}, which makes the fit slow and "
            "imprecise. Scale the data, or lower gamma or the degree."
        )
        notices.append(Notice(code="large_scale", detail=detail))
    if len(fitted.support):
        low, high = column_ranges(fitted.vectors)
        if (low == high).all():
            detail = (
                "All the support vectors are the same point, so the model gives every row the "
                "same answer. The features do not tell the classes apart."
            )
            notices.append(Notice(code="constant_model", detail=detail))
    return notices
