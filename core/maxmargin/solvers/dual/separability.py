"""Decides whether a hard margin exists, where that can be decided exactly."""

import numpy as np
from scipy import sparse

from maxmargin.data.matrices import Floats, Matrix, column_ranges, distinct_rows, is_sparse
from maxmargin.solvers.context import SolverContext


def conflicting_duplicates(x: Matrix, signs: Floats) -> bool:
    """Whether equal rows have opposite classes: the one thing an RBF kernel cannot separate."""
    first_rows, groups = distinct_rows(x)
    return bool((signs != signs[first_rows][groups]).any())


def hulls_intersect(x: Matrix, signs: Floats, context: SolverContext) -> bool:
    """Whether a linear program finds a point in both classes' convex hulls, in the time left.

    It looks for λ ≥ 0 that sums to 1 in each class, with Σ λᵢ yᵢ xᵢ = 0. There is one exactly when
    no hyperplane separates the classes. Columns are scaled by their range, so hulls nearer than
    about 1e-9 of it count as touching.

    The simplex method suits it. Clarabel cannot decide hulls 1e-7 apart, and on sparse rows one
    of its iterations takes seconds. SciPy's `linprog` runs this solver, but cannot be cancelled.
    """
    import highspy  # slow to import, and seldom needed

    low, high = column_ranges(x)
    varying = np.flatnonzero(high > low)
    points = x[:, varying].astype(np.float64)
    if not is_sparse(points):
        points = sparse.csr_array(points - low[varying])
    points = sparse.diags_array(signs) @ points @ sparse.diags_array(1 / (high - low)[varying])
    classes = sparse.csr_array(np.column_stack([signs > 0, signs < 0]).astype(np.float64))
    columns = sparse.hstack([points, classes], format="csr")
    targets = np.append(np.zeros(len(varying)), [1.0, 1.0])

    program = highspy.HighsLp()
    program.num_col_, program.num_row_ = columns.shape
    program.col_cost_ = program.col_lower_ = np.zeros(len(signs))
    program.col_upper_ = np.ones(len(signs))
    program.row_lower_ = program.row_upper_ = targets
    program.a_matrix_.start_ = columns.indptr
    program.a_matrix_.index_ = columns.indices
    program.a_matrix_.value_ = columns.data

    def interrupt_if_stopped(event: highspy.HighsCallbackEvent) -> None:
        if context.monitor.stop_flag[0] or context.seconds_left <= 0:
            event.interrupt()

    solver = highspy.Highs()  # type: ignore[no-untyped-call]
    solver.setOptionValue("output_flag", False)
    solver.setOptionValue("presolve", "off")  # it cannot be interrupted
    solver.setOptionValue("solver", "simplex")
    solver.setOptionValue("threads", 1)
    solver.setOptionValue("primal_feasibility_tolerance", 1e-9)
    solver.cbSimplexInterrupt.subscribe(interrupt_if_stopped)
    solver.passModel(program)
    solver.run()
    context.monitor.raise_if_cancelled()
    return bool(solver.getModelStatus() == highspy.HighsModelStatus.kOptimal)
