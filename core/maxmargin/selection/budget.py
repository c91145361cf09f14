"""What a search spends on one fit: counted in iterations, so that every run gives up alike."""

from typing import Any, NamedTuple

from maxmargin.estimators.base import Estimator
from maxmargin.formulations.fit import FitPath
from maxmargin.formulations.schedule import NO_LIMIT
from maxmargin.monitor import Monitor
from maxmargin.selection.folds import EncodedFold

UPDATES_PER_ROW = 100


class IterationBudget(NamedTuple):
    updates: int  # of SMO, besides those for each row
    passes: int  # of dual coordinate descent

    def max_iter(
        self, estimator: Estimator[Any], fold: EncodedFold, monitor: Monitor
    ) -> int | None:
        """Returns None if the estimator has a limit, or a solver that ends soon by itself."""
        given = estimator.get_params()
        if "kernel" not in given or given.get("max_iter", 0) not in (None, NO_LIMIT):
            return None
        solver = given.get("solver", "smo")
        if solver == "auto" and given["kernel"] != "linear":
            solver = "dual_cd" if given["n_components"] else "smo"
        elif solver == "auto":
            probe = estimator.unfitted_copy(max_iter=1, probability=False)
            fold.fit(probe, monitor, FitPath())
            solver = probe.resolved_parameters()["solver"]
        if solver in ("smo", "platt"):
            return self.updates + UPDATES_PER_ROW * len(fold.examples.rows)
        return self.passes if solver == "dual_cd" else None


FOR_A_GRID = IterationBudget(updates=10_000_000, passes=10_000)
# An automatic search gives up sooner, since nobody asked for its very candidates.
FOR_AUTOMATIC = IterationBudget(updates=100_000, passes=2000)
