"""How a classifier's machines share work: with each other, and along a path of values of C."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace

import numpy as np

from maxmargin.data.classes import ClassTargets
from maxmargin.data.matrices import Floats
from maxmargin.estimators.classifier import Classifier
from maxmargin.fitted.machine import Machine
from maxmargin.formulations.subproblem_passes import are_all_below
from maxmargin.kernels.cache import CacheView
from maxmargin.kernels.space import KernelSpace
from maxmargin.solvers.certificate import certify


class SharingClassifier(Classifier):
    tol: float
    memory_mb: float

    _loan: CacheView | None = None
    _is_on_a_path = False
    _last_costs: Floats | None = None

    @contextmanager
    def along_a_path(self, loan: CacheView | None) -> Iterator[None]:
        """Around each of a series of fits that differ only in C. The loan has their rows."""
        self._loan, self._is_on_a_path = loan, True
        try:
            yield
        finally:
            del self._loan, self._is_on_a_path

    def _still_optimal(self, earlier: Machine | None, costs: Floats) -> Machine | None:
        """The earlier machine, if neither its bounds nor the new ones hold any α back."""
        if earlier is None or self._last_costs is None or not self._is_on_a_path:
            return None
        known, alphas = earlier.optimality, earlier.alphas
        if alphas is None or not known["converged"]:
            return None
        if not all(are_all_below(alphas, earlier.rows, own) for own in (self._last_costs, costs)):
            return None
        # The primal objective alone depends on C.
        optimality = certify(known["stop_reason"], 0, known["kkt_violation"], known["dual"])
        return replace(earlier, optimality=optimality)

    def _remember(self, costs: Floats) -> None:
        self._last_costs = costs if self._is_on_a_path else None

    def _share_values(
        self, space: KernelSpace, counted: ClassTargets, costs: Floats, n_machines: int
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
