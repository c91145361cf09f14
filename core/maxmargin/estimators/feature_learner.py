"""A kernel machine that can learn its features first."""

import time
from dataclasses import replace

from maxmargin.data.matrices import Floats, Matrix
from maxmargin.errors import InvalidInputError
from maxmargin.estimators.kernel_machine import KernelMachine
from maxmargin.estimators.parameters import DECLARED, with_parameters
from maxmargin.fitted.feature_map import FeatureMap
from maxmargin.fitted.solution import Solution
from maxmargin.formulations.curve_learning import learn_curves
from maxmargin.formulations.feature_learning import learn_features
from maxmargin.formulations.fit import Fit, FitPath, T
from maxmargin.kernels.families import Kernel, make_kernel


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
                form == "curves" and not (kernel.of_distance and kernel.takes_negatives),
                f'"curves" needs a kernel of distances, such as laplacian, and not {kernel.name}',
            ),
            (
                self.get_params().get("solver") == "sgd",
                'needs all the rows at once, so it does not go with the solver "sgd"',
            ),
        ):
            if is_unfit:
                raise InvalidInputError(f"feature_learning {cause}.", code="invalid_parameter")

    def learn_features(self, fit: Fit[T]) -> FeatureMap:
        """Returns the map for these rows, which the fit's path keeps for later fits on them."""
        form, kernel, seed = self.feature_learning, self.kernel_family, self._seed
        assert form is not None
        # A class of weight 0 is left out of the rows.
        key, maps = (kernel, form, seed, fit.targets.rows.tobytes()), fit.path.feature_maps
        if key not in maps:
            started, rows = time.monotonic(), (fit.x, fit.targets, kernel)
            maps[key] = (
                learn_curves(*rows, seed, fit.monitor)
                if form == "curves"
                else learn_features(*rows, form, seed, self._threads, fit.monitor)
            )
            fit.path.learning_seconds += time.monotonic() - started
        return maps[key]

    def _fit_machines(self, fit: Fit[T]) -> Solution:
        if self.feature_learning is None:
            return super()._fit_machines(fit)
        features = self.learn_features(fit)
        mapped = replace(fit, x=features(fit.x), path=FitPath(numbers=fit.path.numbers))
        with fit.monitor.journal.depending_on(features.weights):
            return super()._fit_machines(mapped).after(features, fit.x)

    def _kernel_for(self, x: Matrix, row_weights: Floats) -> Kernel:
        if self.feature_learning == "curves" and self.gamma == "scale":
            return make_kernel(self.kernel, 1.0)  # the curves have learned the scale
        return super()._kernel_for(x, row_weights)

    @property
    def feature_map_(self) -> FeatureMap | None:
        return self.solution_.feature_map
