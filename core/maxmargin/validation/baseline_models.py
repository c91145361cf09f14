"""The linear baselines, which are fitted for speed and need no certificate."""

import numpy as np
from scipy import optimize
from scipy.sparse import linalg

from maxmargin.data.classes import ClassTargets
from maxmargin.data.matrices import Floats, column_means
from maxmargin.data.targets import RegressionTargets
from maxmargin.estimators.parameters import with_parameters
from maxmargin.estimators.regressor import Regressor
from maxmargin.estimators.svc import SVC
from maxmargin.fitted.decision import LinearFunctions
from maxmargin.fitted.machine import Machine
from maxmargin.fitted.solution import Solution
from maxmargin.formulations.fit import Fit
from maxmargin.runtime.blas import serial_blas
from maxmargin.solvers.certificate import certify

MAX_JOINT_WEIGHTS = 50_000
MAX_JOINT_STEPS, JOINT_TOLERANCE = 80, 1e-4


@with_parameters
class Ridge(Regressor):
    threads: int | None = 1

    def _fit(self, fit: Fit[RegressionTargets]) -> Solution:
        x, values, weights = fit.x, fit.targets.values, fit.targets.row_weights
        means, mean, roots = (
            column_means(x, weights),
            np.average(values, weights=weights),
            weights**0.5,
        )
        centred = linalg.LinearOperator(
            x.shape,
            lambda w: roots * (x @ w - means @ w),
            lambda r: (roots * r) @ x - means * (roots @ r),
            dtype=np.float64,
        )
        with serial_blas():
            found = linalg.lsqr(
                centred, roots * (values - mean), weights.mean() ** 0.5, iter_lim=100
            )
        machine = Machine(intercept=mean - means @ found[0], optimality=certify("exact", found[2]))
        return Solution.of(LinearFunctions(found[0][None]), [machine], x)


class Logistic(SVC):
    """For `loss="logistic"` and `multiclass="ovr"`. Many small machines take their steps together,
    so that one matrix product serves them all."""

    def _fit_as_given(self, fit: Fit[ClassTargets]) -> Solution:
        targets, pairs = fit.targets, self._pairs_for(fit.targets)
        shape = fit.x.shape[1] + 1, len(pairs)
        if targets.is_multilabel or len(pairs) < 3 or shape[0] * shape[1] > MAX_JOINT_WEIGHTS:
            return super()._fit_as_given(fit)
        x, costs = fit.x.astype(np.float32), self._costs(targets).astype(np.float32)[:, None]
        signs = 2 * np.eye(len(pairs), dtype=np.float32)[targets.codes] - 1

        def objective(flat: Floats) -> tuple[float, Floats]:
            fit.monitor.raise_if_cancelled()
            weights, biases = np.split(flat.reshape(shape).astype(np.float32), [-1])
            margins = signs * (x @ weights + biases)
            odds = np.exp(-np.minimum(np.abs(margins), 30))  # clear of subnormals
            losses = costs * (np.maximum(-margins, 0) + np.log(1 + odds))
            slopes = -costs * signs * np.where(margins > 0, odds, 1) / (1 + odds)
            gradient = np.vstack([x.T @ slopes + weights, slopes.sum(axis=0)])
            total = losses.sum(dtype=np.float64) + np.square(weights).sum(dtype=np.float64) / 2
            return float(total), gradient.ravel().astype(np.float64)

        options = {"maxiter": MAX_JOINT_STEPS, "ftol": JOINT_TOLERANCE, "maxcor": 5}
        with serial_blas():
            start = np.zeros(shape).ravel()
            found = optimize.minimize(
                objective, start, jac=True, method="L-BFGS-B", options=options
            )
        weights, (biases,) = np.split(found.x.reshape(shape), [-1])
        optimality = certify("tolerance" if found.success else "max_iter", found.nit)
        machines = [
            Machine(pair=pair, intercept=bias, optimality=optimality)
            for pair, bias in zip(pairs, biases.tolist(), strict=True)
        ]
        self.solver_ = self.solver
        return Solution.of(LinearFunctions(weights.T), machines, fit.x)
