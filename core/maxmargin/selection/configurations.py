"""What the search for the best model chooses among, besides constants such as C and γ.

A configuration is a choice of kernel, scaling, loss, class weights and feature learning. It names
only what the request left open.
"""

from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from maxmargin.data.classes import ClassTargets
from maxmargin.data.matrices import is_sparse
from maxmargin.data.tables import Dates, Table
from maxmargin.data.targets import Targets
from maxmargin.errors import InvalidInputError
from maxmargin.estimators.base import Estimator
from maxmargin.estimators.parameters import without_effect
from maxmargin.preprocessing.numbers import must_stay_sparse
from maxmargin.preprocessing.scaling import Scale
from maxmargin.preprocessing.suitability import check_suitable, default_scale
from maxmargin.scoring.criteria import RANKING_METRICS
from maxmargin.selection.trials import Params, key_of
from maxmargin.validation.examples import Examples

CHOICES = ("kernel", "scale", "loss", "penalty", "class_weight", "feature_learning", "n_components")
KERNELS = ("laplacian", "rbf", "exponential")  # in the order tried
# A kernel, a form and the scaling, or None for the one that suits that kernel best so far. A full
# map finds sums and differences of columns, which ranks would bend.
LEARNING = (
    ("laplacian", "diagonal", None),
    ("rbf", "diagonal", None),
    ("exponential", "full", "standard"),
    ("laplacian", "full", "standard"),
    ("exponential", "diagonal", None),
    ("rbf", "full", "standard"),
)
WIDE_FROM = 50  # columns, which then often share a unit, as pixels and spectra do
DENSE_FROM = 0.25  # the share of a sparse matrix's entries that are not 0
UNEQUAL_FROM = 1.5  # the commonest class, over the rarest
ROWS_FOR_DIRECTION = 5  # rows for each column, without which a full map learns noise
MAX_LEARNED_FEATURES = 20_000


@dataclass(frozen=True)
class Configurations:
    examples: Examples
    estimator: Estimator[Any]
    build: Callable[[Params], Estimator[Any]]
    fixed: Collection[str]
    scale: Scale | None  # if it is given

    def is_free(self, name: str) -> bool:
        if name == "scale":
            return self.scale is None
        return name in self.estimator.get_params() and name not in self.fixed

    @cached_property
    def default(self) -> Params:
        """This is what a plain training would use, if the request allows that."""
        scale = default_scale(self.examples.data, [self.estimator.kernel_family])
        wanted = {"kernel": self.estimator.get_params().get("kernel"), "scale": scale}
        return (self.feasible([wanted]) or self.plain())[0]

    def plain(self) -> list[Params]:
        """Lists the configurations without feature learning, the cheapest first."""
        linear: list[Params] = [
            {"kernel": "linear", "loss": "logistic"},
            {"kernel": "linear", "loss": "squared_hinge"},
        ]
        if self.examples.data.shape[1] >= WIDE_FROM:
            linear.append({"kernel": "linear", "loss": "logistic", "penalty": "l1"})
        curved = [{"kernel": kernel} for kernel in KERNELS * self.is_free("kernel")]
        if self.estimator.task == "novelty":
            linear = [] if curved else [{}]
        wanted = [
            choice | {"scale": scale}
            for scale in self._scales
            for choice in (*linear[:1], *curved, *linear[1:])
        ]
        fallback = {"scale": default_scale(self.examples.data, [self.estimator.kernel_family])}
        return self.feasible(wanted) or self.feasible([fallback]) or [{}]

    def learning(self, best_first: list[Params]) -> list[Params]:
        """Lists the configurations with feature learning, built on the best plain ones."""
        if (
            not self.is_free("feature_learning")
            or self.examples.data.shape[1] > MAX_LEARNED_FEATURES
        ):
            return []
        wanted, (n_rows, n_columns) = [], self.examples.data.shape
        for kernel, form, scale in LEARNING:
            if form == "full" and n_rows < ROWS_FOR_DIRECTION * n_columns:
                continue
            alike = (one for one in best_first if one.get("kernel", kernel) == kernel)
            if (base := next(alike, None)) is not None and not self.build(
                base
            ).kernel_family.is_linear:
                choice = base | {"feature_learning": form}
                wanted.append(choice | {"scale": scale} if scale in self._scales else choice)
        return self.feasible(wanted)

    def weightings(self, targets: Targets, metric: str, *, has_threshold: bool) -> list[Params]:
        """Lists the class weights that are worth trying, the likelier first."""
        if not (self.is_free("class_weight") and isinstance(targets, ClassTargets)):
            return [{}]
        counts, balanced = targets.counts, {"class_weight": "balanced"}
        if not targets.is_multilabel and counts.max() < UNEQUAL_FROM * counts.min():
            return [{}]
        if has_threshold:
            return [balanced, {}]
        if metric in RANKING_METRICS:  # the weights help the hinge loss rank, but move its labels
            return [balanced, {}] if self.can_shift else [{}]
        return (
            [balanced, {}] if metric in ("balanced_accuracy", "macro_f1", "f1") else [{}, balanced]
        )

    @cached_property
    def can_shift(self) -> bool:
        """The search may set the intercept, unless given class weights already do."""
        is_open = self.is_free("intercept_shift") and self.is_free("class_weight")
        return is_open and bool(self.feasible([{"intercept_shift": 1.0}]))

    def feasible(self, wanted: Iterable[Params]) -> list[Params]:
        """Drops the choices that the request makes, and the configurations that cannot work."""
        distinct = {}
        for choice in wanted:
            params = {name: value for name, value in choice.items() if self.is_free(name)}
            unused = without_effect(self.build(params).get_params())
            params = {name: value for name, value in params.items() if name not in unused}
            if not ("kernel" in params and unused & set(self.fixed)):
                distinct[key_of(params)] = params
        return list(filter(self._suits, distinct.values()))

    def _suits(self, params: Params) -> bool:
        estimator, examples = self.build(params), self.examples
        try:
            estimator.check(examples.data.shape, examples.labels, examples.weights)
            if scale := params.get("scale", self.scale):
                check_suitable(estimator.kernel_family, examples.data, examples.rows, scale)
        except InvalidInputError:
            return False
        return True

    @cached_property
    def _scales(self) -> tuple[str, ...]:
        data = self.examples.data
        if isinstance(data, Table):
            n_numbers = sum(
                isinstance(cells, np.ndarray | Dates) for cells in data.columns.values()
            )
            return ("standard", "quantile", "maxabs")[
                : 1 + (n_numbers > 0) + (n_numbers >= WIDE_FROM)
            ]
        is_thin = is_sparse(data) and data.nnz < DENSE_FROM * data.shape[0] * data.shape[1]
        if is_thin or must_stay_sparse(data):
            return ("none", "maxabs")
        return ("standard", "quantile", "none")


def configuration_of(params: Params) -> Params:
    return {name: value for name, value in params.items() if name in CHOICES}


def complexity_of(params: Params) -> tuple[int, ...]:
    """Orders configurations from the simplest to explain and to serve."""
    return (
        (None, "diagonal", "full").index(params.get("feature_learning")),
        params.get("kernel") != "linear",
    )
