"""The proof of how near a machine is to its optimum."""

from collections.abc import Sequence
from typing import TypedDict

from maxmargin.solvers.context import StopReason


class Optimality(TypedDict):
    converged: bool
    stop_reason: StopReason
    iterations: int
    primal: float | None
    dual: float | None
    relative_gap: float | None
    kkt_violation: float | None
    approximate: bool  # whether the numbers are those of an approximation to the problem


def certify(
    stop_reason: StopReason,
    iterations: int,
    kkt_violation: float | None = None,
    dual: float | None = None,
    primal: float | None = None,
) -> Optimality:
    gap = None
    if primal is not None and dual is not None:
        # Weak duality holds, so a negative difference is rounding.
        size = primal if primal > 0 else -dual  # the ν problems' objectives are negative
        gap = max(0.0, (primal - dual) / size) if size > 0 else 0.0
    return Optimality(
        converged=stop_reason in ("tolerance", "exact", "separated"),
        stop_reason=stop_reason,
        iterations=iterations,
        primal=primal,
        dual=dual,
        relative_gap=gap,
        kkt_violation=kkt_violation,
        approximate=False,
    )


def combine(parts: Sequence[Optimality]) -> Optimality:
    """Several machines as one model: the objectives add up, and the rest is the worst."""
    worst = max(parts, key=lambda part: (not part["converged"], part["kkt_violation"] or 0))
    primals = [part["primal"] for part in parts if part["primal"] is not None]
    duals = [part["dual"] for part in parts if part["dual"] is not None]
    gaps = [part["relative_gap"] for part in parts if part["relative_gap"] is not None]
    violations = [part["kkt_violation"] for part in parts if part["kkt_violation"] is not None]
    return Optimality(
        converged=worst["converged"],
        stop_reason=worst["stop_reason"],
        iterations=sum(part["iterations"] for part in parts),
        primal=sum(primals) if len(primals) == len(parts) else None,
        dual=sum(duals) if len(duals) == len(parts) else None,
        relative_gap=max(gaps) if len(gaps) == len(parts) else None,
        kkt_violation=max(violations) if len(violations) == len(parts) else None,
        approximate=any(part["approximate"] for part in parts),
    )
