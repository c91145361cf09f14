"""The contract that every estimator keeps, and on which training, inspection and storage rely.

An estimator extends `Classifier`, `Regressor` or `NoveltyDetector`, and supplies:

- `type_name`, and its parameters as annotated fields under `@with_parameters`. `parameters.py`
  declares each one's default and check.
- `_fit`, which is given only the rows that count and returns a `Solution`: the decision functions,
  and what is listed about each machine. What a method lacks there is None.

Where it has more to say, it extends:

- `_check_parameters` and `_check_rows`, with all that can be refused before fitting.
- `resolved_parameters`, with its automatic choices.
- `answer` and `row_cost`, if its decision functions are not the whole prediction.

It stores each fitted attribute that is `Annotated` with a key, as `maxmargin.states` explains.
"""

import copy
import functools
import inspect
from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Sequence
from typing import Annotated, Any, ClassVar, Generic, Literal, NamedTuple, Self, TypeAlias

import numpy as np

from maxmargin.data.frames import check_same_columns, column_labels
from maxmargin.data.matrices import Floats, Indices, Matrix, as_matrix
from maxmargin.data.targets import Labels
from maxmargin.errors import InvalidInputError, Notice, listed, quoted, warn
from maxmargin.estimators.parameters import (
    PARAMETERS,
    RUN_PARAMETERS,
    check_parameters,
    plain,
    without_effect,
)
from maxmargin.estimators.sklearn_bridge import SklearnTools, not_fitted_error
from maxmargin.fitted.diagnosis import not_converged
from maxmargin.fitted.machine import Machine
from maxmargin.fitted.multiclass import ClassPair
from maxmargin.fitted.solution import Solution
from maxmargin.formulations.fit import Fit, FitPath, T
from maxmargin.kernels.families import Kernel, make_kernel
from maxmargin.monitor import Monitor
from maxmargin.runtime.threads import usable_cpus
from maxmargin.solvers.certificate import Optimality
from maxmargin.states.pickles import Pickled
from maxmargin.states.shapes import NOTICES, Count, fields_of

Task: TypeAlias = Literal["classification", "regression", "novelty"]
LINEAR = make_kernel("linear")


class Prediction(NamedTuple):
    labels: Labels  # classes, numbers, or 1 and -1, as the task has it
    decision_values: Floats | None = None  # a column for each machine
    scores: Floats | None = None  # a column for each class
    probabilities: Floats | None = None  # likewise
    std: Floats | None = None

    def at(self, rows: Indices | slice) -> "Prediction":
        return Prediction._make(None if field is None else field[rows] for field in self)

    def only(self, fields: Collection[str]) -> "Prediction":
        """Returns the labels and these fields, so that the memory of the others is freed."""
        kept = {name: getattr(self, name) for name in fields if name != "labels"}
        return Prediction(self.labels, **kept)


def join_predictions(parts: list[Prediction]) -> Prediction:
    if len(parts) == 1:
        return parts[0]
    fields = zip(*parts, strict=True)
    return Prediction._make(None if field[0] is None else np.concatenate(field) for field in fields)


class Estimator(SklearnTools, Pickled, ABC, Generic[T]):
    type_name: ClassVar[str]
    task: ClassVar[Task]
    threads: int | None

    n_features_in_: Annotated[int, "n_features", Count("features")]
    solution_: Annotated[Solution, "solution"]
    warnings_: Annotated[list[Notice], "warnings", NOTICES]
    solver_: str  # the one that ran, in an estimator that has a choice
    _column_labels: list[Any] | None = None  # of the data frame that it was fitted on

    @classmethod
    @functools.cache
    def _defaults(cls) -> dict[str, Any]:
        declared = inspect.signature(cls).parameters
        return {
            name: declared[name].default for name in (*PARAMETERS, *declared) if name in declared
        }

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
        """Returns a copy with these parameters changed, less those that only other estimators
        have."""
        given = self.get_params()
        of_others = PARAMETERS.keys() - given.keys()
        changes = {name: value for name, value in where_known.items() if name not in of_others}
        return type(self)(**given).set_params(**changes)

    def with_gamma(self, gamma: float) -> Self:
        """Returns an unfitted copy that takes this γ, instead of finding one from its rows."""
        return self.unfitted_copy(gamma=gamma)

    def changed_params(self) -> dict[str, Any]:
        """Returns the parameters that differ from their defaults."""
        given, defaults = self.get_params(), self._defaults()
        return {name: given[name] for name in given if repr(given[name]) != repr(defaults[name])}

    def __repr__(self) -> str:
        changed = (f"{name}={value!r}" for name, value in self.changed_params().items())
        return f"{type(self).__name__}({', '.join(changed)})"

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "n_features_in_")

    def check(self, shape: tuple[int, int], y: Any, sample_weight: Any = None) -> T:
        """Returns the validated targets. Raises all that can be told without the features'
        values."""
        self._check_parameters()
        targets = self._targets_of(y, sample_weight, shape[0])
        self._check_rows(targets, shape[1])
        return targets

    def _check_parameters(self) -> None:
        check_parameters(self.get_params())

    @abstractmethod
    def _targets_of(self, y: Any, sample_weight: Any, n_rows: int) -> T: ...

    def _check_rows(self, targets: T, n_features: int) -> None:
        """Refuse what these parameters cannot do with these rows, as for their number."""

    def fit(
        self, X: Any, y: Any = None, sample_weight: Any = None, *, monitor: Monitor | None = None
    ) -> Self:
        """Warnings go to `warnings_`, and to Python's `warnings` unless a monitor is given."""
        self.fit_on_path(FitPath(), X, y, sample_weight, monitor or Monitor())
        warn([] if monitor else self.warnings_, stacklevel=2)
        return self

    def fit_on_path(
        self, path: FitPath, X: Any, y: Any, sample_weight: Any, monitor: Monitor
    ) -> None:
        """`fit`, as one of a series that shares kernel values and unchanged machines."""
        x: Matrix = X if X is not None and X is path.x else as_matrix(X)
        path.x = x
        self._learn(self._solve, x, self.check(x.shape, y, sample_weight), monitor, path)
        self._column_labels = column_labels(X)

    def _solve(self, fit: Fit[T]) -> Solution:
        """`_fit_machines`, and whatever is fitted on top of them."""
        return self._fit_machines(fit)

    def _fit_machines(self, fit: Fit[T]) -> Solution:
        """`_fit`, on the features that the estimator makes of the rows."""
        return self._fit(fit)

    @abstractmethod
    def _fit(self, fit: Fit[T]) -> Solution:
        """The solution numbers the rows of `fit.x` from 0."""

    def _learn(
        self,
        solve: Callable[[Fit[T]], Solution],
        x: Matrix,
        targets: T,
        monitor: Monitor,
        path: FitPath,
    ) -> None:
        self.kernel_family.check_rows(
            x, range(x.shape[0]) if path.numbers is None else path.numbers
        )
        fit = self._prepare_fit(x, targets, monitor, path)
        self._keep(solution := solve(fit), targets)
        self.warnings_ = not_converged(solution.optimality) + fit.notices
        self.n_features_in_ = x.shape[1]

    def starts_for(self, solution: Solution, rows: Indices) -> dict[ClassPair | None, Machine]:
        """Returns machines from which a fit on these ascending rows may start without harm."""
        return {}

    def _prepare_fit(self, x: Matrix, targets: T, monitor: Monitor, path: FitPath) -> Fit[T]:
        counted = x[targets.rows] if len(targets.rows) < x.shape[0] else x
        return Fit(counted, targets, monitor, [], path)

    @property
    def kernel_family(self) -> Kernel:
        """Returns what can be told of the kernel before a fit. A method that has none counts as
        linear."""
        return LINEAR

    def _keep(self, solution: Solution, targets: T) -> None:
        self.solution_ = solution.renumbered(targets.rows)

    @property
    def _seed(self) -> int:
        """`random_state` is scikit-learn's name for it, and goes first."""
        state = getattr(self, "random_state", None)
        if isinstance(state, np.random.RandomState):
            return int(copy.deepcopy(state).randint(2**31))  # a copy, so that a fit has one seed
        return int(getattr(self, "seed", 0) if state is None else state)

    @property
    def _threads(self) -> int:
        return self.threads or usable_cpus()

    def _queries(self, x: Any) -> Matrix:
        if not self.__sklearn_is_fitted__():
            raise not_fitted_error(self)
        if self._column_labels and (labels := column_labels(x)):
            check_same_columns(self._column_labels, labels)
        x = as_matrix(x)
        if x.shape[1] != self.n_features_in_:
            raise InvalidInputError(
                f"X has {x.shape[1]} features, but {type(self).__name__} is expecting "
                f"{self.n_features_in_} features as input."
            )
        for member in self.solution_.all_members:
            member.functions.kernel.check_rows(x, range(x.shape[0]))
        return x

    def decision_values(self, X: Any) -> Floats:
        """Returns one column for each of `machines_`."""
        x = self._queries(X)
        return self.solution_.decision_values(x, self._threads)

    @abstractmethod
    def answer(self, X: Any) -> Prediction:
        """Returns all that the model has to say of these rows."""

    def predict(self, X: Any) -> Labels:
        return self.answer(X).labels

    @property
    def feature_names_in_(self) -> Labels:
        """Returns the columns of the data frame that it was fitted on, which any later frame must
        have."""
        labels = self._column_labels
        if labels is None or not all(isinstance(label, str) for label in labels):
            raise AttributeError("This estimator was not fitted on named columns.")
        return np.array(labels, dtype=object)

    @property
    def row_cost(self) -> float:
        """Returns about how many multiply-adds one row's answer takes."""
        return self.solution_.row_cost

    @property
    def row_cells(self) -> int:
        """Returns about how many values one row's answer holds."""
        return len(self.solution_.machines)

    @property
    def machines_(self) -> Sequence[Machine]:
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
        """Returns the coefficients, with a row for each machine and a column for each of
        `support_`."""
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
        """Returns what defined the fit, with each automatic choice made and what did not apply as
        None."""
        given = self.get_params()
        resolved = {name: plain(given[name]) for name in given if name not in RUN_PARAMETERS}
        if "kernel" in resolved:
            resolved |= self.solution_.functions.kernel.constants
        return resolved | dict.fromkeys(without_effect(given) & resolved.keys())

    @classmethod
    def stored_fields(cls) -> dict[str, Any]:
        return fields_of(cls, only_annotated=True)

    @classmethod
    def state_shape(cls, state: Any) -> Any:
        return {"parameters": dict[str, Any], **cls.stored_fields()}

    def to_state(self) -> dict[str, Any]:
        seed = self._seed if "seed" in self._defaults() else None
        return {"parameters": {**self.resolved_parameters(), "seed": seed}, **super().to_state()}

    @classmethod
    def from_state(cls, state: dict[str, Any]) -> Self:
        self = cls(**{name: v for name, v in state["parameters"].items() if v is not None})
        vars(self).update(cls.read_fields(state))
        if solver := state["parameters"].get("solver"):
            self.solver_ = solver
        return self
