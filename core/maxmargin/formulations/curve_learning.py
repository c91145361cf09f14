"""Learns a rising curve for each column, so that a kernel resolves where the target changes.

The curves maximise the marginal likelihood of a Gaussian process with that kernel, on a fresh
batch of rows at each of Adam's steps. Two classes get the logistic likelihood under Laplace's
approximation (Rasmussen and Williams 2006, 3.4 and 5.5), and all else a Gaussian one. A Euclidean
kernel also learns a matrix that mixes the mapped features.
"""

from collections.abc import Callable
from dataclasses import replace
from itertools import islice
from typing import Any, NamedTuple

import numpy as np
from scipy.linalg import blas, lapack
from scipy.special import expit

from maxmargin.data.classes import ClassTargets, exclusive_classes
from maxmargin.data.matrices import Floats, Indices, Matrix, column_moments, is_sparse, to_dense
from maxmargin.data.targets import Targets
from maxmargin.fitted.feature_map import FeatureMap
from maxmargin.formulations.curve_batches import BATCH_ROWS, batches, draw_pool
from maxmargin.formulations.curve_bins import Bins
from maxmargin.formulations.feature_learning import TIME_SHARE, target_columns
from maxmargin.kernels.curve_passes import Pairs, cholesky, invert, minus_inverse
from maxmargin.kernels.families import Kernel
from maxmargin.kernels.families.laplacian import Laplacian
from maxmargin.kernels.landmarks import KernelValues
from maxmargin.monitor import Monitor
from maxmargin.runtime.blas import serial_blas

MIN_STEPS, MAX_STEPS, ROWS_PER_STEP = 50, 300, 120
RATE, MOMENTA = 0.12, (0.8, 0.95)
# The machine has more rows than a batch, so it can resolve more: by their ratio to this power.
SHARPENING_POWER, MAX_SHARPENING = 0.14, 1.5
MAX_CELLS = 1 << 25  # of the rows drawn, made dense
MAX_FEATURES, MAX_MIXED_FEATURES, MAX_TERMS = 2000, 300, 64

# The priors' standard deviations, on the logarithm of a column's rises and of a single bin's.
COLUMN_SD, BIN_SD = 0.7, 0.4
MIN_PRIOR_SHARE = 0.05  # or a column that only many rows can use would be lost
MIN_CATEGORY_ROWS = 20
FIRST_DISTANCE = 0.9  # between two rows, about
FIRST_NOISE, LOGISTIC_SIGNAL = 0.1, 4.0  # variances
MIN_NOISE = 1e-4  # of the signal, which keeps the float32 factorisation definite
LOGISTIC_RIDGE = 3.0  # over the signal, at which the squared hinge fits as the process does


class _Parameters(NamedTuple):
    """Views into one vector. All but the mixing are logarithms."""

    overall: Floats
    columns: Floats
    bins: Floats
    mixing: Floats  # added to the identity
    signal: Floats
    noise: Floats


def learn_curves(
    x: Matrix, targets: Targets, kernel: Kernel, seed: int, monitor: Monitor
) -> FeatureMap:
    """Returns the map under which γ = 1 is right. At a time limit, it is the one learned so far."""
    mixes, rng = not isinstance(kernel, Laplacian), np.random.default_rng(seed)
    y = target_columns(targets, np.arange(x.shape[0]))
    is_binary = y.shape[1] == 1 and isinstance(targets, ClassTargets)
    classes = y @ np.arange(1, y.shape[1] + 1) * (exclusive_classes(targets) is not None)
    drawn, n_rows = draw_pool(classes, rng), len(y)
    most = min(MAX_MIXED_FEATURES if mixes else MAX_FEATURES, MAX_CELLS // len(drawn))
    x, y, weights = x[drawn], y[drawn], targets.row_weights[drawn]
    if not len(kept := _telling_features(x, y, most)):
        return FeatureMap.identity(x.shape[1])
    bins = Bins.of(to_dense(x[:, kept]).astype(np.float64))
    likelihood = (_Logistic if is_binary else _Gaussian)(y, (weights / weights.mean()).clip(1e-6))
    process = _Process(bins, replace(kernel, gamma=1.0) if mixes else None, likelihood)
    n_steps = min(MAX_STEPS, max(MIN_STEPS, n_rows // ROWS_PER_STEP))
    reserve = monitor.seconds_left * (1 - TIME_SHARE) if np.isfinite(monitor.deadline) else 0
    with serial_blas():
        for step, rows in enumerate(islice(batches(bins, classes[drawn], rng), n_steps)):
            monitor.raise_if_cancelled()
            if monitor.seconds_left < reserve:
                break
            share = max(MIN_PRIOR_SHARE, len(rows) / n_rows)
            process.ascend(rows, share, pace=min(1, 2 * (1 - step / n_steps)))
        sharpening = min(MAX_SHARPENING, max(1, n_rows / BATCH_ROWS) ** SHARPENING_POWER)
        return process.feature_map(kept).scaled(sharpening)


def _telling_features(x: Matrix, y: Floats, most: int) -> Indices:
    """Returns the features that vary, or of too many, those most correlated with the targets.

    Of a text's terms only a few count, or they would drown the table's other columns.
    """
    lowest, highest = to_dense(x.min(axis=0)), to_dense(x.max(axis=0))
    varying = np.flatnonzero(highest > lowest)
    is_term = (lowest == 0) & (highest < 1) & is_sparse(x)  # as TF-IDF weights are
    if len(varying) <= most and is_term[varying].sum() <= MAX_TERMS:
        return varying
    variances = column_moments(x, np.ones(x.shape[0]))[1][varying]
    fits = np.square(x.T @ (y - y.mean(axis=0))).sum(axis=1)[varying] / variances.clip(1e-300)
    best = varying[np.argsort(-fits, kind="stable")]
    return np.sort(best[~is_term[best] | (is_term[best].cumsum() <= MAX_TERMS)][:most])


class _Gaussian:
    first_signal = 1.0

    def __init__(self, y: Floats, weights: Floats) -> None:
        centred = y - np.average(y, axis=0, weights=weights)
        spread = np.sqrt(np.average(centred**2, axis=0, weights=weights).mean()) or 1
        self.y, self.weights = (centred / spread).astype(np.float32), weights

    def gradient(
        self, kernel: Any, rows: Indices, signal: float, noise: float
    ) -> tuple[Any, float]:
        """Returns twice the gradient in the covariance, and that in the noise's logarithm."""
        noises = noise / self.weights[rows]
        inverse = invert(_factor(kernel, signal, 1.0, noises))
        alphas = blas.ssymm(1.0, inverse.T, self.y[rows], lower=1)
        slopes = minus_inverse(inverse, np.ascontiguousarray(alphas @ alphas.T), alphas.shape[1])
        return slopes, float(slopes.diagonal() @ noises) / 2

    def ridge(self, signal: float, noise: float) -> float:
        return noise / signal + MIN_NOISE


class _Logistic:
    first_signal = LOGISTIC_SIGNAL

    def __init__(self, y: Floats, weights: Floats) -> None:
        self.y, self.weights, self.latent = y[:, 0], weights, np.zeros(len(y))

    def gradient(
        self, kernel: Any, rows: Indices, signal: float, noise: float
    ) -> tuple[Any, float]:
        """Takes two Newton steps towards the mode, from each row's last value."""
        latent, weights = self.latent[rows], self.weights[rows]
        for _ in range(2):
            chances = expit(latent)
            curvatures = np.maximum(chances * (1 - chances), 1e-3)
            working = latent + (self.y[rows] - chances) / curvatures
            noises = 1 / (weights * curvatures)
            factor = _factor(kernel, signal, LOGISTIC_SIGNAL, noises)
            alphas = lapack.spotrs(factor.T, working, lower=1)[0]
            latent = working - alphas * noises
        self.latent[rows], chances, inverse = latent, expit(latent), invert(factor)
        # The mode moves with the kernel too, and with it the curvature.
        variances = noises - inverse.diagonal() * noises**2
        pull = -variances * weights * chances * (1 - chances) * (0.5 - chances)
        shifted = alphas / 2 + blas.ssymv(1.0, inverse.T, pull * noises, lower=1)
        pair = np.column_stack([alphas, shifted])
        return minus_inverse(inverse, pair @ pair[:, ::-1].T.copy(), 1), 0.0

    def ridge(self, signal: float, noise: float) -> float:
        return LOGISTIC_RIDGE / signal


def _factor(kernel: Any, signal: float, constant: float, noises: Floats) -> Any:
    """If rounding makes the covariance indefinite, more noise mends it."""
    factor = cholesky(kernel, signal, constant, noises + MIN_NOISE * (signal + constant))
    return (
        _factor(kernel, signal, constant, 10 * noises + signal / 100) if factor is None else factor
    )


class _Process:
    """Holds the parameters, and takes Adam's steps on them."""

    def __init__(
        self, bins: Bins, euclidean: Kernel | None, likelihood: _Gaussian | _Logistic
    ) -> None:
        self.bins, self.euclidean, self.likelihood = bins, euclidean, likelihood
        n_columns, n_mixed = len(bins.places), len(bins.features) if euclidean else 0
        self.starts = bins.starts * FIRST_DISTANCE / n_columns ** (0.5 if euclidean else 1)
        self.sizes = [1, n_columns, len(bins.starts), n_mixed**2, 1, 1]
        mixing_sd = (2 * n_mixed or 1) ** -0.5
        self.precisions = np.repeat([0, COLUMN_SD**-2, BIN_SD**-2, mixing_sd**-2, 0, 0], self.sizes)
        self.rates = RATE * np.repeat([1, 1, 1, mixing_sd, 1, 1], self.sizes)
        # A rare category keeps its column's weight, since its own would fit its rows' noise.
        self._parts(self.rates).bins[bins.category_sizes < MIN_CATEGORY_ROWS] = 0
        self.vector, self.mean, self.square = np.zeros((3, sum(self.sizes)))
        self.n_steps = 0
        self.at = self._parts(self.vector)
        self.at.signal[:], self.at.noise[:] = np.log([likelihood.first_signal, FIRST_NOISE])

    def _parts(self, vector: Floats) -> _Parameters:
        return _Parameters(*np.split(vector, np.cumsum(self.sizes)[:-1]))

    @property
    def rises(self) -> Floats:
        logs = self.at.overall + self.at.columns[self.bins.columns] + self.at.bins
        return np.asarray(self.starts * np.exp(logs))

    @property
    def variances(self) -> tuple[float, float]:
        return np.exp(self.at.signal).item(), np.exp(self.at.noise).item()

    @property
    def matrix(self) -> Floats:
        size = len(self.bins.features)
        return np.eye(size) + self.at.mixing.reshape(size, size)

    def ascend(self, rows: Indices, share: float, pace: float) -> None:
        """The priors count by the batch's `share` of all the rows."""
        self.n_steps += 1
        gradient = np.concatenate(self.gradient(rows)) - share * self.precisions * self.vector
        self.mean += (1 - MOMENTA[0]) * (gradient - self.mean)
        self.square += (1 - MOMENTA[1]) * (gradient**2 - self.square)
        mean, square = (
            moment / (1 - rate**self.n_steps)
            for moment, rate in zip((self.mean, self.square), MOMENTA, strict=True)
        )
        self.vector += pace * self.rates * mean / (np.sqrt(square) + 1e-8)

    def gradient(self, rows: Indices) -> _Parameters:
        """Returns the gradient of the batch's log marginal likelihood."""
        bins, rises, (signal, noise) = self.bins, self.rises, self.variances
        kernel, backward = self._kernel(bins.values(rises, rows), rows)
        slopes, of_noise = self.likelihood.gradient(kernel, rows, signal, noise)
        of_signal = signal * np.einsum("ij,ij->i", slopes, kernel).sum(dtype=float) / 2
        of_values, of_mixing = backward(slopes)
        of_bins = signal * rises * bins.to_rises(of_values, rows)
        of_columns = np.bincount(bins.columns, of_bins).astype(np.float64)
        singles = np.array([[of_bins.sum()], [of_signal], [of_noise]])
        return _Parameters(singles[0], of_columns, of_bins, signal * of_mixing, *singles[1:])

    def _kernel(
        self, values: Floats, rows: Indices
    ) -> tuple[Any, Callable[[Any], tuple[Floats, Floats]]]:
        """Returns the batch's kernel values, and what takes a gradient in them further back."""
        if (kernel := self.euclidean) is None:
            pairs = Pairs(values, self.bins.codes(rows), len(self.bins.edges))
            return pairs.kernel, lambda slopes: (pairs.gradient(slopes), np.empty(0))
        cells, matrix = (np.arange(len(rows)), self.bins.feature_places(rows)), self.matrix
        features = np.zeros((len(rows), len(matrix)))
        features[cells] = values
        mixed = (features := features - features.mean(axis=0)) @ matrix
        among = KernelValues(kernel, mixed)(mixed)

        def backward(slopes: Any) -> tuple[Floats, Floats]:
            of_mixed = kernel.gradient(mixed, mixed, among, slopes)
            return (of_mixed @ matrix.T)[cells], (features.T @ of_mixed).ravel()

        return among.astype(np.float32), backward

    def feature_map(self, kept: Indices) -> FeatureMap:
        order, factors = np.argsort(self.bins.features), np.ones(len(kept))
        curves = self.bins.curves(self.rises).take(order)
        if self.euclidean:  # the symmetric matrix that gives the same distances
            axes, lengths, _ = np.linalg.svd(self.matrix[order])
            factors = (axes * lengths) @ axes.T
        ridge = self.likelihood.ridge(*self.variances)
        return FeatureMap(kept, factors, self.n_steps, replace(curves, ridge=ridge))
