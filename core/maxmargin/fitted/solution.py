"""The result of any fit: decision functions, and the machines that describe them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Annotated, Any, Self

import numpy as np
from scipy import sparse

from maxmargin.data.matrices import (
    Floats,
    Indices,
    Matrix,
    all_finite,
    to_dense,
)
from maxmargin.errors import KernelOverflowError
from maxmargin.fitted.decision import (
    STORED_FUNCTIONS,
    DecisionFunctions,
    KernelFunctions,
    LinearFunctions,
)
from maxmargin.fitted.feature_map import FeatureMap
from maxmargin.fitted.machine import COLUMNS, Machine
from maxmargin.fitted.machine_states import (
    MACHINES,
    OPTIMALITY,
    machines_from_state,
    machines_to_state,
)
from maxmargin.fitted.machine_table import MIN_MACHINES, MachineTable, column_lengths, joined_column
from maxmargin.fitted.member import MEMBERS, Member
from maxmargin.fitted.multiclass import ClassPair, sides_of
from maxmargin.fitted.regions import Regions
from maxmargin.kernels.families import Kernel
from maxmargin.kernels.space import KernelSpace
from maxmargin.solvers.certificate import Optimality, certify, combine
from maxmargin.states.arrays import MatrixOf, ascending
from maxmargin.states.shapes import NOT_STORED, Aliased, Nullable, Object, Since, Stored
from maxmargin.states.sizes import Size, field

COMPRESSED = "compressed"  # as a stop reason
COMPRESSED_ERROR = 3e-3  # in a decision value, which compression has changed by far more


@dataclass(frozen=True)
class Solution(Stored):
    """Its constructors take machines that were fitted on the rows of `x`."""

    functions: Annotated[DecisionFunctions, STORED_FUNCTIONS]
    machines: Annotated[Sequence[Machine], NOT_STORED]  # one for each function; see `to_state`
    support: Annotated[Indices, ascending("vectors")]  # the distinct rows of all machines
    vectors: Annotated[Matrix, Nullable(MatrixOf("vectors", "vector features", is_sorted=False))]
    optimality: Annotated[Optimality, Object(OPTIMALITY)]
    feature_map: FeatureMap | None = None
    # A blend's further fits. All else describes its lead, which has the rest of the weight.
    members: Annotated[Sequence[Member], MEMBERS, Since(3)] = ()

    def __post_init__(self) -> None:
        if isinstance(self.machines, list) and len(self.machines) >= MIN_MACHINES:
            object.__setattr__(self, "machines", MachineTable.of(self.machines))
        if self.optimality["stop_reason"] == COMPRESSED and isinstance(
            self.functions, KernelFunctions
        ):
            object.__setattr__(
                self, "functions", replace(self.functions, max_error=COMPRESSED_ERROR)
            )

    @classmethod
    def of(
        cls,
        functions: DecisionFunctions,
        machines: Sequence[Machine],
        x: Matrix,
        joint: Optimality | None = None,
    ) -> Self:
        """Takes given functions. `joint` certifies machines that solve one problem together."""
        support = _distinct_rows(machines)
        optimality = joint or combine([machine.optimality for machine in machines])
        return cls(functions, machines, support, x[support], optimality)

    @classmethod
    def over_vectors(cls, kernel: Kernel, machines: Sequence[Machine], x: Matrix) -> Self:
        """Each function is its machine's sum of coefficient · k(vector, x)."""
        support = _distinct_rows(machines)
        vectors, coefficients = x[support], coefficient_matrix(machines, support)
        functions: DecisionFunctions = (
            LinearFunctions(coefficients @ vectors)
            if kernel.is_linear
            else KernelFunctions(kernel, vectors, coefficients)
        )
        return cls(functions, machines, support, vectors, combine([m.optimality for m in machines]))

    @classmethod
    def in_space(cls, space: KernelSpace, machines: Sequence[Machine], x: Matrix) -> Self:
        """Acts as `over_vectors`, for a solver that saw the centred rows of `space`."""
        if not space.kernel.is_linear:
            return cls.over_vectors(space.kernel, machines, x)
        support = _distinct_rows(machines)
        weights = coefficient_matrix(machines, support) @ space.centred(x[support])
        machines = [
            replace(machine, intercept=float(machine.intercept - shift))
            for machine, shift in zip(machines, weights @ space.centre, strict=True)
        ]
        return cls.of(LinearFunctions(weights), machines, x)

    @classmethod
    def without_machines(cls, x: Matrix) -> Self:
        return cls.of(LinearFunctions(np.zeros((0, x.shape[1]))), [], x, certify("exact", 0))

    def after(self, features: FeatureMap, x: Matrix) -> Self:
        """Restates a solution on mapped rows as one on `x`. Linear weights absorb the map."""
        if not isinstance(self.functions, LinearFunctions):
            return replace(self, feature_map=features)
        functions = LinearFunctions(features.before_map(self.functions.weights, x.shape[1]))
        return replace(self, functions=functions, vectors=x[self.support], feature_map=features)

    @property
    def map_before_kernel(self) -> FeatureMap | None:
        return None if isinstance(self.functions, LinearFunctions) else self.feature_map

    @property
    def regions(self) -> Regions | None:
        return self.functions.regions if isinstance(self.functions, KernelFunctions) else None

    def mapped(self, x: Matrix) -> Matrix:
        """Returns the rows as the functions take them."""
        return features(x) if (features := self.map_before_kernel) else x

    def renumbered(self, row_numbers: Indices) -> Self:
        if np.array_equal(row_numbers, np.arange(len(row_numbers))):
            return self
        machines = [replace(machine, rows=row_numbers[machine.rows]) for machine in self.machines]
        return replace(self, machines=machines, support=row_numbers[self.support])

    def without_support(self) -> Self:
        """Returns the same functions, with no list of support vectors. A kernel's become
        landmarks."""
        none = np.arange(0)
        unlisted: dict[str, Any] = dict.fromkeys(COLUMNS)
        machines = [replace(machine, rows=none, **unlisted) for machine in self.machines]
        return replace(self, machines=machines, support=none, vectors=self.vectors[:0])

    @cached_property
    def intercepts(self) -> Floats:
        return np.array([machine.intercept for machine in self.machines])

    @cached_property
    def pairs(self) -> list[ClassPair]:
        return [machine.pair for machine in self.machines if machine.pair is not None]

    @cached_property
    def sides(self) -> Indices:
        """Returns the `pairs` as two columns, where each pair has a machine."""
        return sides_of(self.pairs)

    @cached_property
    def machines_by_class(self) -> tuple[Indices, Indices]:
        """Returns each class's machines and its signs in them, where each pair has a machine."""
        order = np.argsort(self.sides, axis=None, kind="stable").reshape(self.sides.max() + 1, -1)
        return order // 2, 1 - 2 * (order % 2)

    def as_member(self, weight: float) -> Member:
        return Member(weight, self.functions, self.intercepts, self.map_before_kernel)

    @cached_property
    def all_members(self) -> list[Member]:
        """Returns the lead, and then any further members."""
        return [self.as_member(1 - sum(member.weight for member in self.members)), *self.members]

    @property
    def is_linear(self) -> bool:
        """Tells whether the weights of `functions` give the whole decision value."""
        return isinstance(self.functions, LinearFunctions) and not self.members

    @property
    def row_cost(self) -> float:
        return sum(member.row_cost for member in self.all_members)

    @property
    def ran_out_of_time(self) -> bool:
        certified = [self.optimality, *(machine.optimality for machine in self.machines)]
        return any(one["stop_reason"] == "time_limit" for one in certified)

    def decision_values(self, x: Matrix, threads: int) -> Floats:
        values = self.all_members[0](x, threads)
        for member in self.members:
            values += member(x, threads)
        if not all_finite(values):
            row = int(np.isfinite(values).all(axis=1).argmin())
            raise KernelOverflowError(f"Row {row} is so large that its decision value overflows.")
        return values

    def column(self, name: str) -> Any:
        return joined_column(self.machines, name)

    def dense_coefficients(self) -> Floats:
        if self.column("coefficients") is None:
            raise AttributeError("This model's decision functions are not sums over its rows.")
        return to_dense(coefficient_matrix(self.machines, self.support))

    def dense_weights(self, machines: slice = slice(None)) -> Floats:
        if not (isinstance(self.functions, LinearFunctions) and self.machines):
            raise AttributeError("Only a linear model has weights.")
        return to_dense(self.functions.weights[machines])

    @classmethod
    def state_shape(cls, state: Any) -> Any:
        is_linear = field(state, "functions", "weights") is not None
        width = "features" if is_linear or field(state, "feature_map") is None else "mapped"
        is_given = field(state, "functions", "kernel", "name") == "precomputed"
        aliases: dict[str, Size] = {
            "functions": "machines",
            "basis rows": "vectors" if field(state, "vectors") is None else "landmarks",
            "kernel features": width,
            "vector features": 2 if is_given else width,
        }
        return Aliased(cls.stored_fields() | MACHINES, aliases)

    def to_state(self) -> dict[str, Any]:
        """Vectors that are also the functions' basis are stored once."""
        state = super().to_state() | machines_to_state(self.machines)
        is_basis = getattr(self.functions, "basis", None) is self.vectors
        return state | {"vectors": None} if is_basis else state

    @classmethod
    def from_state(cls, state: dict[str, Any]) -> Self:
        fields = cls.read_fields(state)
        if fields["vectors"] is None:
            fields["vectors"] = fields["functions"].basis
        return cls(machines=machines_from_state(state), **fields)

    def __reduce__(self) -> tuple[Any, ...]:
        return self.from_state, (self.to_state(),)  # without the packed copy of the vectors


def _distinct_rows(machines: Sequence[Machine]) -> Indices:
    return np.flatnonzero(
        np.bincount(joined_column(machines, "rows") if machines else np.arange(0))
    )


def coefficient_matrix(machines: Sequence[Machine], support: Indices) -> Matrix:
    """Returns a sparse row for each machine, with a column for each of `support`."""
    values = joined_column(machines, "coefficients")
    column_of = np.zeros(support.max(initial=0) + 1, np.intp)
    column_of[support] = np.arange(len(support))
    columns = column_of[joined_column(machines, "rows")]
    starts = np.append(0, column_lengths(machines).cumsum())
    return sparse.csr_array((values, columns, starts), shape=(len(machines), len(support)))
