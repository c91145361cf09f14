"""The contract that every estimator keeps, and on which training, inspection and storage rely.

An estimator extends `Classifier`, `Regressor` or `NoveltyDetector`, and supplies:

- `type_name`, and an `__init__` that only stores its keyword arguments. Among them are `threads`,
  and `seed` if the method is random. Names in `parameters.CHECKS` are checked for it.
- `_fit`, which sees only the rows that count and returns a `Solution`: the decision functions,
  and what is listed about each machine. What a method lacks there is None.

Where it has more to say, it extends:

- `_check_parameters` and `_check_rows`, with all that can be refused before fitting.
- `resolved_parameters`, with its automatic choices.
- `answer` and `row_cost`, if its decision functions are not the whole prediction.
- `to_state` and `from_state`, with NumPy arrays and plain values.
"""

import functools
import inspect
from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any, ClassVar, Generic, Literal, NamedTuple, Self, TypeAlias, TypeVar

from maxmargin.data.matrices import Floats, Indices, Matrix, as_matrix
from maxmargin.data.targets import Labels, Targets
from maxmargin.errors import InvalidInputError, Notice, listed, quoted, warn
from maxmargin.estimators.parameters import CHECKS, describe_kernel, plain
from maxmargin.estimators.sklearn_bridge import not_fitted_error, tags
from maxmargin.fitted.diagnosis import not_converged
from maxmargin.fitted.machine import Machine
from maxmargin.fitted.solution import Solution
from maxmargin.monitor import Monitor
from maxmargin.runtime.threads import usable_cpus
from maxmargin.solvers.certificate import Optimality

Task: TypeAlias = Literal["classification", "regression", "novelty"]
Rows = TypeVar("Rows", bound=Targets)

# They say how a fit is run, and are no part of the problem that it solves.
RUN_PARAMETERS = ("seed", "warm_start", "threads", "memory_mb")


class Prediction(NamedTuple):
    labels: Labels  # classes, numbers, or 1 and -1, as the task has it
    decision_values: Floats | None = None  # a column for each machine
    scores: Floats | None = None  # a column for each class
    probabilities: Floats | None = None  # likewise
    std: Floats | None = None


class Estimator(ABC, Generic[Rows]):
    type_name: ClassVar[str]
    task: ClassVar[Task]
    threads: int | None

    solution_: Solution
    warnings_: list[Notice]
    n_features_in_: int

    @classmethod
    @functools.cache
    def _defaults(cls) -> dict[str, Any]:
        return {name: p.default for name, p in inspect.signature(cls).parameters.items()}

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        return {name: getattr(self, name) for name in self._defaults()}

    def set_params(self, **params: Any) -> Self:
        for name, value in params.items():
            if name not in self._defaults():
                raise InvalidInputError(
                    f"{type(self).__name__} has no parameter {quoted(name)}; it has "
                    f"{listed(self._defaults(), most=30)}.",
                    code="invalid_parameter",
                )
            setattr(self, name, value)
        return self

    def unfitted_copy(self, **where_known: Any) -> Self:
        """With these parameters changed, as far as it has them."""
        own = self.get_params()
        return type(self)(**{name: where_known.get(name, own[name]) for name in own})

    def __repr__(self) -> str:
        changed = (
            f"{name}={getattr(self, name)!r}"
            for name, default in self._defaults().items()
            if repr(getattr(self, name)) != repr(default)
        )
        return f"{type(self).__name__}({', '.join(changed)})"

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "n_features_in_")

    def __sklearn_tags__(self) -> Any:
        return tags(self.task)

    def check(self, shape: tuple[int, int], y: Any, sample_weight: Any = None) -> Rows:
        """The rows that count. Raises all that needs no more of the features than their shape."""
        self._check_parameters()
        counted = self._count_rows(y, sample_weight, shape[0])
        self._check_rows(counted, shape[1])
        return counted

    def _check_parameters(self) -> None:
        for name, value in self.get_params().items():
            if name in CHECKS:
                CHECKS[name](name, value)

    @abstractmethod
    def _count_rows(self, y: Any, sample_weight: Any, n_rows: int) -> Rows: ...

    def _check_rows(self, counted: Rows, n_features: int) -> None:
        """Refuse what these parameters cannot do with these rows, as for their number."""

    def fit(
        self, X: Any, y: Any = None, sample_weight: Any = None, *, monitor: Monitor | None = None
    ) -> Self:
        """Warnings go to `warnings_`, and to Python's `warnings` unless a monitor is given."""
        x = as_matrix(X)
        return self._learn(self._fit, x, self.check(x.shape, y, sample_weight), monitor)

    @abstractmethod
    def _fit(self, x: Matrix, counted: Rows, monitor: Monitor, notices: list[Notice]) -> Solution:
        """`x` has one row for each of `counted.rows`, and the solution numbers them from 0."""

    def _learn(
        self,
        solve: Callable[[Matrix, Rows, Monitor, list[Notice]], Solution],
        x: Matrix,
        counted: Rows,
        monitor: Monitor | None,
    ) -> Self:
        if len(counted.rows) < x.shape[0]:
            x = x[counted.rows]
        notices: list[Notice] = []
        solution = solve(x, counted, monitor or Monitor(), notices)
        self._keep(solution, counted)
        self.warnings_ = not_converged(solution.optimality) + notices
        self.n_features_in_ = x.shape[1]
        if monitor is None:
            warn(self.warnings_, stacklevel=3)
        return self

    def _keep(self, solution: Solution, counted: Rows) -> None:
        self.solution_ = solution.renumbered(counted.rows)

    @property
    def _threads(self) -> int:
        return self.threads or usable_cpus()

    def _queries(self, x: Any) -> Matrix:
        if not self.__sklearn_is_fitted__():
            raise not_fitted_error(self)
        x = as_matrix(x)
        if x.shape[1] != self.n_features_in_:
            raise InvalidInputError(
                f"X has {x.shape[1]} features, but {type(self).__name__} is expecting "
                f"{self.n_features_in_} features as input."
            )
        return x

    def decision_values(self, X: Any) -> Floats:
        """One column for each of `machines_`."""
        x = self._queries(X)
        return self.solution_.decision_values(x, self._threads)

    @abstractmethod
    def answer(self, X: Any) -> Prediction:
        """All that the model has to say of these rows."""

    def predict(self, X: Any) -> Labels:
        return self.answer(X).labels

    @property
    def row_cost(self) -> float:
        """About how many multiply-adds one row's answer takes."""
        return self.solution_.functions.expansion.row_cost

    @property
    def machines_(self) -> list[Machine]:
        return self.solution_.machines

    @property
    def optimality_(self) -> Optimality:
        return self.solution_.optimality

    @property
    def support_(self) -> Indices:
        return self.solution_.support

    @property
    def support_vectors_(self) -> Matrix:
        return self.solution_.vectors

    @property
    def dual_coef_(self) -> Floats:
        """The coefficients, with a row for each machine and a column for each of `support_`."""
        return self.solution_.dense_coefficients()

    @property
    def intercept_(self) -> Floats:
        return self.solution_.intercepts

    @property
    def coef_(self) -> Floats:
        return self.solution_.dense_weights()

    @property
    def gamma_(self) -> float:
        return self.solution_.functions.kernel.gamma

    @property
    def n_iter_(self) -> int:
        return self.optimality_["iterations"]

    def resolved_parameters(self) -> dict[str, Any]:
        """What defined the fit, with each automatic choice made and what did not apply as None."""
        given = self.get_params()
        resolved = {name: plain(given[name]) for name in given if name not in RUN_PARAMETERS}
        if "kernel" in resolved:
            resolved |= describe_kernel(self.solution_.functions.kernel)
        return resolved

    def to_state(self) -> dict[str, Any]:
        seed = plain(self.get_params().get("seed"))
        return {
            "parameters": {**self.resolved_parameters(), "seed": seed},
            "solution": self.solution_.to_state(),
            "warnings": self.warnings_,
            "n_features": self.n_features_in_,
        }

    @classmethod
    def from_state(cls, state: dict[str, Any]) -> Self:
        self = cls(**{name: v for name, v in state["parameters"].items() if v is not None})
        self.solution_ = Solution.from_state(state["solution"])
        self.warnings_ = state["warnings"]
        self.n_features_in_ = state["n_features"]
        return self
