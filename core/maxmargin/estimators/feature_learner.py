"""A kernel machine that can learn its features first."""

import time
from dataclasses import replace

from maxmargin.errors import InvalidInputError
from maxmargin.estimators.kernel_machine import KernelMachine
from maxmargin.estimators.parameters import DECLARED, with_parameters
from maxmargin.fitted.feature_map import FeatureMap
from maxmargin.fitted.solution import Solution
from maxmargin.formulations.feature_learning import learn_features
from maxmargin.formulations.fit import Fit, FitPath, T


@with_parameters
class FeatureLearner(KernelMachine[T]):
    feature_learning: str | None = DECLARED

    def _check_parameters(self) -> None:
        super()._check_parameters()
        if (form := self.feature_learning) is None:
            return
        kernel = self.kernel_family
        for is_unfit, cause in (
            (not kernel.has_gradient, f"needs a gradient, which a {kernel.name} kernel lacks"),
            (
                form == "full" and not kernel.takes_negatives,
                f'"full" makes negative values, and the {kernel.name} kernel needs "diagonal"',
            ),
            (
                self.get_params().get("solver") == "sgd",
                'needs all the rows at once, so it does not go with the solver "sgd"',
            ),
        ):
            if is_unfit:
                raise InvalidInputError(f"feature_learning {cause}.", code="invalid_parameter")

    def _fit_machines(self, fit: Fit[T]) -> Solution:
        if (form := self.feature_learning) is None:
            return super()._fit_machines(fit)
        kernel, maps, seed = self.kernel_family, fit.path.feature_maps, self._seed
        # A class of weight 0 is left out of the rows.
        if (key := (kernel, form, seed, fit.targets.rows.tobytes())) not in maps:
            started = time.monotonic()
            maps[key] = learn_features(
                fit.x, fit.targets, kernel, form, seed, self._threads, fit.monitor
            )
            fit.path.learning_seconds += time.monotonic() - started
        features = maps[key]
        mapped = replace(fit, x=features(fit.x), path=FitPath(numbers=fit.path.numbers))
        with fit.monitor.journal.depending_on(features.factors):
            return super()._fit_machines(mapped).after(features, fit.x)

    @property
    def feature_map_(self) -> FeatureMap | None:
        return self.solution_.feature_map
