"""What one fit is given, and what a series of fits along C passes from each to the next."""

from collections.abc import Hashable
from dataclasses import dataclass, field, replace
from typing import Generic, TypeVar

from maxmargin.data.matrices import Floats, Indices, Matrix
from maxmargin.data.targets import Targets
from maxmargin.errors import Notice
from maxmargin.fitted.feature_map import FeatureMap
from maxmargin.fitted.machine import Machine
from maxmargin.fitted.multiclass import ClassPair
from maxmargin.fitted.solution import Solution
from maxmargin.formulations.small_hinges import SmallHinges
from maxmargin.formulations.subproblem_passes import are_all_below
from maxmargin.kernels.cache import CacheView
from maxmargin.monitor import Monitor
from maxmargin.solvers.certificate import certify

T = TypeVar("T", bound=Targets)


@dataclass
class FitPath:
    """Fits on the same rows that differ only in C. The cache has those rows' kernel values."""

    cache: CacheView | None = None
    x: Matrix | None = None  # the rows, once they have been checked
    last_costs: Floats | None = None
    numbers: Indices | None = None  # of the rows in their data set, if a checked part of it
    feature_maps: dict[Hashable, FeatureMap] = field(default_factory=dict)  # learned on those rows
    learning_seconds: float = 0  # that those maps took
    coarser: Solution | None = None  # on fewer landmarks
    small: SmallHinges | None = None  # if they gave the last fit's machines
    # Of a fit on these rows and more, from `starts_for`. They number the rows as this fit's caller.
    starts: dict[ClassPair | None, Machine] = field(default_factory=dict)

    def still_optimal(self, earlier: Machine | None, costs: Floats) -> Machine | None:
        """The earlier machine, if neither its bounds nor the new ones hold any α back."""
        if earlier is None or self.last_costs is None:
            return None
        known, alphas = earlier.optimality, earlier.alphas
        if alphas is None or not known["converged"]:
            return None
        if not all(are_all_below(alphas, earlier.rows, top) for top in (self.last_costs, costs)):
            return None
        # The primal objective alone depends on C.
        optimality = certify(known["stop_reason"], 0, known["kkt_violation"], known["dual"])
        return replace(earlier, optimality=optimality)


@dataclass(frozen=True)
class Fit(Generic[T]):
    x: Matrix  # a row for each of `targets.rows`
    targets: T
    monitor: Monitor
    notices: list[Notice] = field(default_factory=list)
    path: FitPath = field(default_factory=FitPath)
    table: Matrix | None = None  # of precomputed values, in which `x` then has the rows' places

    def queries(self, places: Indices) -> Matrix:
        """These rows, as a prediction takes them."""
        return self.x[places] if self.table is None else self.table[self.targets.rows[places]]
