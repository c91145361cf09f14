"""How a classifier's machines share kernel values: with each other, and with other fits."""

from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np
from scipy import sparse

from maxmargin.estimators.classes import ClassifiedRows
from maxmargin.estimators.classifier import Classifier
from maxmargin.estimators.decision import KernelFunctions
from maxmargin.kernels.space import KernelSpace
from maxmargin.kernels.store import Loan
from maxmargin.matrices import Floats, Indices
from maxmargin.monitor import Monitor
from maxmargin.team import Team


class SharingClassifier(Classifier):
    tol: float
    memory_mb: float

    _loan: Loan | None = None

    @contextmanager
    def borrowing(self, loan: Loan | None) -> Iterator[None]:
        """A fit within this context takes its kernel values from the loan's store."""
        self._loan = loan
        try:
            yield
        finally:
            del self._loan

    def stored_values(self, loan: Loan, rows: Indices, monitor: Monitor) -> Floats | None:
        """After a fit on this loan, the decision values of rows of its store, if it has them."""
        solution, functions = self.solution_, self.solution_.functions
        if not (isinstance(functions, KernelFunctions) and functions.basis is solution.vectors):
            return None
        vectors, coefficients = (
            loan.rows[solution.support],
            sparse.csr_array(functions.coefficients),
        )
        team = Team(monitor.stop_flag)
        sums = loan.store.sums(functions.kernel, vectors, coefficients, rows, team, self._threads)
        return None if sums is None else sums + solution.intercepts

    def _share_values(
        self, space: KernelSpace, counted: ClassifiedRows, costs: Floats, n_machines: int
    ) -> None:
        memory, largest, loan = int(self.memory_mb * 2**20), float(costs.max()), self._loan
        in_pairs = self.multiclass == "ovo"
        if loan and (
            gram := loan.store.gram(space.kernel, memory, largest, self.tol, in_pairs=in_pairs)
        ):
            space.adopt(gram.renumbered(loan.rows[counted.rows]), memory)
            return
        space.share_values(
            counted.codes if in_pairs and n_machines > 1 else np.zeros_like(counted.codes),
            min(self._threads, n_machines),
            memory,
            in_double=space.needs_double(largest, self.tol),
        )
