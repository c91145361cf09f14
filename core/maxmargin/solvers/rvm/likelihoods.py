"""What the targets say of a relevance vector machine's weights, for fixed priors.

Both likelihoods answer with a Gaussian: regression's is exact, and classification's is Laplace's
approximation at the mode. The intercept has a flat prior, which amounts to centring the bases.
"""

import math
from dataclasses import dataclass
from typing import NamedTuple, TypeAlias

import numpy as np
from scipy import linalg
from scipy.special import expit

from maxmargin.data.matrices import Floats
from maxmargin.runtime.chunks import row_chunks
from maxmargin.solvers.context import SolverContext

MIN_NOISE = 1e-6  # variance, as a share of the targets'; exact targets would drive it to 0
FIRST_NOISE = 0.1
MAX_NOISE_UPDATES = 5
MAX_NEWTON_STEPS = 50
NEWTON_TOLERANCE = 1e-12  # on the log posterior
MODE_MISSED_FROM = 1e-6  # on it too; away from the mode the approximation is worthless


@dataclass(frozen=True)
class Posterior:
    means: Floats  # of the weights
    intercept: float
    factor: Floats  # the lower Cholesky factor of the weights' precision matrix
    centre: Floats  # each basis's mean under the curvatures
    curvatures: Floats  # of each row's negative log likelihood, in its output
    gradients: Floats  # of each row's log likelihood
    log_evidence: float  # up to a constant
    noise: float | None = None  # variance
    noise_gain: float = 0.0  # what re-estimating it would add to the log evidence

    def whitener(self) -> Floats:
        """The factor's inverse T: the weights' covariance is TᵀT."""
        identity = np.eye(len(self.means))
        return np.asarray(linalg.solve_triangular(self.factor, identity, lower=True))


class Start(NamedTuple):
    last: Posterior
    means: Floats  # the last means, for the new bases; 0 for one that it lacked
    predicted: Floats  # what the steps expect the means to be under the new priors


def centred_gram(
    bases: Floats, curvatures: Floats, context: SolverContext
) -> tuple[Floats, Floats]:
    """The bases' means and Gram matrix under the curvatures."""
    centre, roots = bases @ curvatures / curvatures.sum(), np.sqrt(curvatures)
    gram = np.zeros((len(bases), len(bases)))
    for part in row_chunks(len(curvatures), cells=len(bases), cost=gram.size):
        context.monitor.raise_if_cancelled()
        scaled = bases[:, part] - centre[:, None]
        scaled *= roots[part]
        gram += scaled @ scaled.T
    return centre, gram


def _factor(gram: Floats, precisions: Floats) -> Floats:
    # The diagonal's own rounding is added, so that collinear bases cannot make it indefinite.
    return np.asarray(np.linalg.cholesky(gram + np.diag(precisions + 1e-14 * gram.diagonal())))


def _solve(factor: Floats, vector: Floats) -> Floats:
    return np.asarray(linalg.cho_solve((factor, True), vector, check_finite=False))


def _occam(factor: Floats, precisions: Floats, means: Floats, curvatures: Floats) -> float:
    """The log evidence, less the log likelihood at the mode."""
    prior = np.log(precisions).sum() - precisions @ means**2
    return float((prior - np.log(curvatures.sum())) / 2 - np.log(factor.diagonal()).sum())


class Gaussian:
    """Standardised targets with noise of one variance, which each call re-estimates.

    `scatter` is the sum of squares among the targets of equal rows, of which `targets` has means.
    """

    def __init__(self, targets: Floats, weights: Floats, scatter: float) -> None:
        self._targets, self._weights, self._scatter = targets, weights, scatter

    def posterior(
        self, bases: Floats, precisions: Floats, start: Start | None, context: SolverContext
    ) -> Posterior:
        """`bases` has a row for each basis in the model."""
        weights, count = self._weights, self._weights.sum()
        centre, gram = centred_gram(bases, weights, context)
        products = bases @ (weights * self._targets)
        # Starting low lets the first steps find structure that would otherwise pass for noise.
        better = (start and start.last.noise) or FIRST_NOISE
        for _ in range(MAX_NOISE_UPDATES if start else 1):
            context.monitor.raise_if_cancelled()
            noise = better
            factor = _factor(gram / noise, precisions)
            means = _solve(factor, products / noise)
            errors = self._targets - means @ bases
            squares = weights @ errors**2 + self._scatter
            whitened = linalg.solve_triangular(factor, np.diag(np.sqrt(precisions)), lower=True)
            freedom = max(count - 1 - len(means) + np.square(whitened).sum(), 1e-9)
            better = max(float(squares / freedom), MIN_NOISE)
            gain = freedom * math.log(better / noise) ** 2 / 4
            if gain < context.tol / 10:
                break
        curvatures = weights / noise
        fit = -(count * math.log(noise) + squares / noise) / 2
        evidence = fit + _occam(factor, precisions, means, curvatures)
        gradients = curvatures * errors
        return Posterior(means, 0.0, factor, centre, curvatures, gradients, evidence, noise, gain)


class Bernoulli:
    """`shares` is the part of each row's weight that is in the positive class."""

    def __init__(self, shares: Floats, weights: Floats) -> None:
        self._weights = weights
        self._positive, self._negative = weights * shares, weights * (1 - shares)

    def posterior(
        self, bases: Floats, precisions: Floats, start: Start | None, context: SolverContext
    ) -> Posterior:
        """Newton's method, with steps halved until they gain."""
        means, intercept = self._first_guess(bases, precisions, start)
        outputs = means @ bases + intercept
        log_posterior = self._log_likelihood(outputs) - precisions @ means**2 / 2
        last_decrement = math.inf
        for steps_left in reversed(range(MAX_NEWTON_STEPS)):
            above, below = expit(outputs), expit(-outputs)
            curvatures = self._weights * np.maximum(above * below, 1e-30)
            gradients = self._positive * below - self._negative * above
            centre, gram = centred_gram(bases, curvatures, context)
            factor = _factor(gram, precisions)
            slope = bases @ gradients - centre * gradients.sum() - precisions * means
            step = _solve(factor, slope)
            lift = gradients.sum() / curvatures.sum()
            decrement = slope @ step + lift * gradients.sum()
            down_to_rounding = last_decrement / 2 < decrement < MODE_MISSED_FROM
            if decrement < NEWTON_TOLERANCE or down_to_rounding or not steps_left:
                break
            last_decrement = decrement
            shift = lift - centre @ step
            change = step @ bases + shift
            size = min(1.0, (10 + np.abs(outputs).max()) / np.abs(change).max())
            for _ in range(40):
                trial = means + size * step
                reached = self._log_likelihood(outputs + size * change) - precisions @ trial**2 / 2
                if reached >= log_posterior - 1e-14 * abs(log_posterior):
                    break
                size /= 2
            else:
                break
            means, intercept, log_posterior = trial, intercept + size * shift, reached
            outputs = outputs + size * change
        evidence = self._log_likelihood(outputs) + _occam(factor, precisions, means, curvatures)
        if start and decrement > MODE_MISSED_FROM:
            evidence = -math.inf
        return Posterior(means, float(intercept), factor, centre, curvatures, gradients, evidence)

    def _first_guess(
        self, bases: Floats, precisions: Floats, start: Start | None
    ) -> tuple[Floats, float]:
        """The best of a few starts: the predicted one can lie where the sigmoid is flat."""
        guesses = [(np.zeros(len(bases)), 0.0)]
        if start:
            last = start.last
            level = last.intercept + last.centre @ last.means
            centre = bases @ last.curvatures / last.curvatures.sum()
            guesses += [(means, level - centre @ means) for means in (start.means, start.predicted)]
        log_posteriors = [
            self._log_likelihood(means @ bases + intercept) - precisions @ means**2 / 2
            for means, intercept in guesses
        ]
        return guesses[int(np.argmax(log_posteriors))]

    def _log_likelihood(self, outputs: Floats) -> float:
        common = self._weights @ np.log1p(np.exp(-np.abs(outputs)))
        wrong = self._positive @ np.maximum(-outputs, 0) + self._negative @ np.maximum(outputs, 0)
        return -float(common + wrong)


Likelihood: TypeAlias = Gaussian | Bernoulli
