"""Which machines suit data of a given shape. A recipe is a candidate less its constants.

It names only what the request left open.
"""

from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from maxmargin.data.label_sets import has_label_sets
from maxmargin.data.matrices import is_sparse
from maxmargin.data.tables import Table
from maxmargin.errors import InvalidInputError
from maxmargin.estimators.base import Estimator
from maxmargin.estimators.parameters import without_effect
from maxmargin.preprocessing.columns.text import Texts, is_mostly_text
from maxmargin.preprocessing.numbers import must_stay_sparse
from maxmargin.preprocessing.scaling import Scale
from maxmargin.preprocessing.suitability import check_suitable, default_scale, unscaled_notices
from maxmargin.selection.trials import Params, key_of
from maxmargin.validation.examples import Examples

CURVES = {"kernel": "laplacian", "feature_learning": "curves"}
SMOOTH_CURVES = {"kernel": "matern", "feature_learning": "curves"}
RBF = {"kernel": "rbf"}
LINEAR = {"kernel": "linear", "loss": "squared_hinge"}  # which has support vectors
LOGISTIC = LINEAR | {"loss": "logistic"}
FEW_COLUMNS = LOGISTIC | {"penalty": "l1"}

WIDE_FROM = 40  # columns, of which most may be noise
SIGNAL_FROM = 200  # columns that share a unit, as pixels, spectra and embeddings do
THIN_BELOW = 0.25  # the share of a sparse matrix's entries that are not 0
MAX_CURVED_COLUMNS = 2000
MAX_EXACT_ROWS = 40_000  # with more, regions bound the time
MAX_EXACT_SIGNALS = 100_000  # whose machines have few support vectors
REGION_ROWS, MIN_REGION_ROWS, MAX_REGION_VALUES = 16_000, 1000, 4_000_000_000  # × all the rows
MAX_ROWS_FOR_RIVALS = 10_000  # with more, the default model tries one kernel
MIN_ROWS_FOR_RESORT = 500
MAX_PAIRED_CLASSES, MAX_CURVED_TOPICS = 40, 10
SKEWED_FROM = 1.0


@dataclass(frozen=True)
class Recipes:
    examples: Examples
    estimator: Estimator[Any]
    build: Callable[[Params], Estimator[Any]]
    fixed: Collection[str]  # fields of the estimator, and perhaps `target_transform`
    given_scale: Scale | None

    def first(self) -> list[Params]:
        """Lists the default model's recipes beside the linear one, the likeliest first."""
        n_rows, n_columns = self.examples.data.shape
        is_small = n_rows <= MAX_ROWS_FOR_RIVALS
        if self._has_text:
            wanted = [CURVES] * self._has_columns_for_curves
            wanted += [RBF] * (is_small and not self._is_mostly_text)
        elif self._is_thin and n_columns > MAX_CURVED_COLUMNS:
            wanted = [RBF] * is_small
        elif self._is_signal and n_rows > n_columns:
            wanted = [RBF, *[CURVES] * (is_small and not self._has_many_classes)]
        else:
            wanted = [CURVES]
            if is_small and self._has_only_numbers and self._has_many_classes:
                wanted.append(RBF)
            if is_small and self.estimator.task == "regression":
                wanted.append(SMOOTH_CURVES)
            if is_small and self._has_only_numbers and n_columns >= WIDE_FROM:
                wanted += [RBF | {"feature_learning": "diagonal"}, FEW_COLUMNS]
        return self._feasible(wanted)

    def linear(self) -> list[Params]:
        usual = self._feasible([LINEAR])
        return usual or self._feasible([{"kernel": "linear"}])

    def last_resort(self) -> list[Params]:
        """Curves miss a target that only three or more columns together tell anything of."""
        is_sized = MIN_ROWS_FOR_RESORT <= len(self.examples.rows) <= MAX_ROWS_FOR_RIVALS
        is_worth = is_sized and self._has_only_numbers and not self.is_wide
        return self._feasible([RBF | {"feature_learning": "diagonal"}] * is_worth)

    @property
    def is_wide(self) -> bool:
        return self._has_text or self.examples.data.shape[1] >= WIDE_FROM

    def further(self) -> list[Params]:
        """Lists what the best search goes on to, the likeliest gains first."""
        learned = [{"feature_learning": form} for form in ("full", "diagonal")]
        plain = [RBF, {"kernel": "laplacian"}]
        n_columns = self.examples.data.shape[1]
        if self._has_text or n_columns > MAX_CURVED_COLUMNS:
            curved = [CURVES, SMOOTH_CURVES] * (self._has_text and self._has_columns_for_curves)
            return self._feasible([LOGISTIC, *curved, *plain, FEW_COLUMNS, RBF | learned[1]])
        wanted: list[Params] = [SMOOTH_CURVES, CURVES, RBF, {"kernel": "exponential"} | learned[0]]
        if self._is_signal:
            wanted = [RBF | {"loss": "hinge"}, {"kernel": "matern"}, *wanted]
        # Curves from other batches differ by chance, which a blend averages out.
        for seed in range(self.estimator._seed + 1, self.estimator._seed + 4):
            wanted += [CURVES | {"seed": seed}, SMOOTH_CURVES | {"seed": seed}]
            wanted += [one | learned[1] for one in plain] + [plain[1], LOGISTIC, FEW_COLUMNS]
        return self._feasible(wanted)

    def fallback(self) -> Params:
        """Returns the recipe to fit if none could be validated."""
        return [*self.first(), *self.linear(), *self._feasible([{}]), {}][0]

    @cached_property
    def transforms(self) -> list[str]:
        """Lists the transforms of the target that may validate better than none."""
        labels = self.examples.labels
        if self.estimator.task != "regression" or "target_transform" in self.fixed:
            return []
        values = np.asarray(labels, dtype=float)[self.examples.weights > 0]
        if values.min() < 0 or not values.std() > 1e-9 * values.mean():
            return []
        is_skewed = [
            np.mean(((some - some.mean()) / some.std()) ** 3) > SKEWED_FROM
            for some in (values, np.sqrt(values))
        ]
        return ["sqrt"] * int(is_skewed[0]) + ["log"] * int(all(is_skewed) and values.min() > 0)

    def _feasible(self, wanted: Iterable[Params]) -> list[Params]:
        """Drops the choices that the request makes, and the recipes that cannot work."""
        distinct = {}
        for recipe in wanted:
            given = self._shared(recipe) | recipe
            params = {name: value for name, value in given.items() if self._is_free(name)}
            unused = without_effect(self.build(params).get_params())
            params = {name: value for name, value in params.items() if name not in unused}
            if self.given_scale is None:
                params["scale"] = self._scale_for(self.build(params))
            if not ("kernel" in params and unused & set(self.fixed)):
                distinct[key_of(params)] = params
        return list(filter(self._suits, distinct.values()))

    def _shared(self, recipe: Params) -> Params:
        """All recipes have the same machines, so that their decision values can be blended."""
        shared: Params = {} if self._is_signal else {"loss": "squared_hinge"}
        is_wordy = self._has_text or (self._is_thin and not self._is_signal)
        if self._has_many_classes and (is_wordy or self._n_classes > MAX_PAIRED_CLASSES):
            shared["multiclass"] = "ovr"
        most = MAX_EXACT_SIGNALS if self._is_signal else MAX_EXACT_ROWS
        if (n_rows := len(self.examples.rows)) > most and recipe.get("kernel") != "linear":
            count = min(REGION_ROWS, MAX_REGION_VALUES // n_rows)
            shared["region_rows"] = max(MIN_REGION_ROWS, count)
        return {name: value for name, value in shared.items() if self._allows(name, value)}

    def _allows(self, name: str, value: Any) -> bool:
        """The request's own fields may rule a choice out, as a hard margin does a loss."""
        return self._is_free(name) and self._is_valid({name: value})

    def _is_free(self, name: str) -> bool:
        return name in self.estimator.get_params() and name not in self.fixed

    def _scale_for(self, estimator: Estimator[Any]) -> Scale:
        data, kernel = self.examples.data, estimator.kernel_family
        if isinstance(data, Table) and not self._is_signal:
            return default_scale(data, [kernel])
        if kernel.is_precomputed or ((self._is_signal or self._is_thin) and self._is_even):
            # A table's columns and a regression's target need standard units all the same.
            needs_units = estimator.task == "regression" and self._is_signal
            return "standard" if needs_units and not kernel.is_precomputed else "none"
        return kernel.default_scale or ("maxabs" if self._is_thin else "standard")

    def _suits(self, params: Params) -> bool:
        try:
            scale, kernel = self.given_scale or params["scale"], self.build(params).kernel_family
            check_suitable(kernel, self.examples.data, self.examples.rows, scale)
        except InvalidInputError:
            return False
        return self._is_valid(params)

    def _is_valid(self, params: Params) -> bool:
        examples = self.examples
        try:
            self.build(params).check(examples.data.shape, examples.labels, examples.weights)
        except InvalidInputError:
            return False
        return True

    @cached_property
    def _columns(self) -> list[Any]:
        data = self.examples.data
        return list(data.columns.values()) if isinstance(data, Table) else []

    @cached_property
    def _has_text(self) -> bool:
        return any(isinstance(column, Texts) for column in self._columns)

    @cached_property
    def _is_mostly_text(self) -> bool:
        return is_mostly_text(self.examples.data)

    @property
    def _has_columns_for_curves(self) -> bool:
        """Many classes of texts are told apart by more words than curves are learned for."""
        has_others = not all(isinstance(column, Texts) for column in self._columns)
        return has_others and not (self._is_mostly_text and self._n_classes > MAX_CURVED_TOPICS)

    @cached_property
    def _has_only_numbers(self) -> bool:
        return all(isinstance(column, np.ndarray) for column in self._columns)

    @cached_property
    def _is_thin(self) -> bool:
        data = self.examples.data
        if isinstance(data, Table) or not is_sparse(data):
            return False
        return bool(data.nnz < THIN_BELOW * np.prod(data.shape) or must_stay_sparse(data))

    @cached_property
    def _is_even(self) -> bool:
        return not unscaled_notices(self.examples.data, self.estimator.kernel_family)

    @cached_property
    def _is_signal(self) -> bool:
        """Pixels may be stored sparse, but they are fewer than a vocabulary."""
        most = MAX_CURVED_COLUMNS if self._is_thin else np.inf
        is_long = SIGNAL_FROM <= self.examples.data.shape[1] <= most
        return is_long and self._has_only_numbers and self._is_even

    @cached_property
    def _n_classes(self) -> int:
        labels = self.examples.labels
        if self.estimator.task != "classification" or labels is None or has_label_sets(labels):
            return 0
        return len(np.unique(labels))

    @property
    def _has_many_classes(self) -> bool:
        return self._n_classes > 2
