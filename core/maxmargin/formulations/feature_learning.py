"""Learns how much each feature, or each direction, should count in a kernel.

This is the recursive feature machine of Radhakrishnan, Beaglehole, Pandit and Belkin (2024): fit
f, take M = mean ∇f ∇fᵀ over rows, map each row to M^½ x, and repeat. As there, f is a kernel ridge
regression. It is smooth, costs one factorisation for all the classes, and does not depend on C or
γ, so a search learns one map for all their values.
"""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import islice

import numpy as np
from scipy import linalg

from maxmargin.data.classes import ClassTargets
from maxmargin.data.matrices import Floats, Indices, Matrix, to_dense
from maxmargin.data.splits import Folds, shuffled_strata
from maxmargin.data.targets import RegressionTargets, Targets
from maxmargin.fitted.feature_map import FeatureMap
from maxmargin.kernels.families import Kernel
from maxmargin.kernels.landmarks import KernelValues
from maxmargin.monitor import Monitor, OutOfTimeError
from maxmargin.runtime.blas import serial_blas
from maxmargin.runtime.chunks import chunks, row_chunks
from maxmargin.runtime.threads import map_chunks

FORMS = ("curves", "diagonal", "full")
MAX_ROUNDS = 5
MAX_ROUNDS_WITHOUT_GAIN = 2
MAX_ROWS = 2000  # that a round fits
MAX_CELLS = 1 << 25  # of those rows, made dense
MIN_ROWS = 8
FOLDS = 4
MIN_HELD_OUT = 400  # rows, for choosing the round: folds are used until they hold as many
RIDGES = (0.02, 1.0)  # over the kernel's mean value of a row against itself
MAX_WEIGHT = 5  # of a row, over the mean, in lowering its ridge
TILE_ROWS = 256
MAX_GRADIENTS = 1000
MIN_GRADIENTS = 200
GRADIENT_COST = 3e8  # rows × vectors × features, beyond which fewer rows stand in
NEGLIGIBLE = 1e-3  # the share of M's trace that the dropped features have together
MAX_FULL = 1000  # features in a full map; the weakest of any more are dropped
TIME_SHARE = 0.5  # of what a limit leaves


@dataclass(frozen=True)
class _Rows:
    x: Matrix
    y: Floats  # a column for each class, or the one target
    weights: Floats

    def __getitem__(self, places: Indices) -> "_Rows":
        return _Rows(self.x[places], self.y[places], self.weights[places])


def learn_features(
    x: Matrix,
    targets: Targets,
    kernel: Kernel,
    form: str,
    seed: int,
    threads: int,
    monitor: Monitor,
) -> FeatureMap:
    """The map of the round that validates best. Under it, "scale" gives the same γ as without."""
    size = max(MIN_GRADIENTS, min(MAX_ROWS, MAX_CELLS // x.shape[1]))
    strata = _even_sample(shuffled_strata(targets, seed), 2 * size)
    places = np.sort(np.concatenate(strata))
    best = FeatureMap.identity(x.shape[1])
    if len(places) < MIN_ROWS:
        return best
    rows = _Rows(x[places], target_columns(targets, places), targets.row_weights[places])
    strata = [places.searchsorted(stratum) for stratum in strata]
    folds = Folds(2 if len(places) > size / (1 - 1 / FOLDS) else FOLDS).held_out(strata)
    folds = folds[: -(-MIN_HELD_OUT // len(folds[0]))]
    reserve = monitor.seconds_left * (1 - TIME_SHARE) if np.isfinite(monitor.deadline) else 0
    learner = _Learner(kernel, form == "full", seed, threads, monitor, reserve)

    with serial_blas(), suppress(OutOfTimeError):
        runs = [
            learner.rounds(rows[np.delete(np.arange(len(places)), held)], rows[held])
            for held in folds
        ]
        least, ridges = np.inf, []
        for results in islice(zip(*runs, strict=True), MAX_ROUNDS + 1):
            errors = np.sum([errors for _, errors in results], axis=0)
            ridges.append(RIDGES[errors.argmin()])
            if errors.min() < least:
                least, best = errors.min(), results[0][0]
            elif len(ridges) > best.rounds + MAX_ROUNDS_WITHOUT_GAIN:
                break
        if len(places) <= size:  # then the held-out rows are too many to do without
            again = FeatureMap.identity(x.shape[1])
            for ridge in ridges[: best.rounds]:
                again = learner.next_map(again, learner.fit(rows, again, (ridge,)), 0)
            best = again
    return _keeping_gamma(best, kernel, rows)


@dataclass(frozen=True)
class _Fit:
    kernel: Kernel
    rows: _Rows  # mapped
    values: Floats
    coefficients: Floats  # ridges by rows by targets
    mean: Floats


@dataclass(frozen=True)
class _Learner:
    kernel: Kernel
    is_full: bool
    seed: int
    threads: int
    monitor: Monitor
    min_seconds_left: float

    def rounds(self, rows: _Rows, held_out: _Rows) -> Iterator[tuple[FeatureMap, Floats]]:
        """Each round's map, and its squared error with each ridge."""
        features = FeatureMap.identity(rows.x.shape[1])
        while True:
            fit = self.fit(rows, features, RIDGES)
            values = self._values(fit.kernel, fit.rows.x, features(held_out.x))
            misses = (values @ some + fit.mean - held_out.y for some in fit.coefficients)
            errors = np.array([held_out.weights @ np.square(miss).sum(axis=1) for miss in misses])
            yield features, errors
            features = self.next_map(features, fit, int(errors.argmin()))

    def fit(self, rows: _Rows, features: FeatureMap, ridges: tuple[float, ...]) -> _Fit:
        self._check_time()
        x, weights = features(rows.x), rows.weights / rows.weights.mean()
        kernel = replace(self.kernel, gamma=self.kernel.scale_gamma(x, weights))
        values, mean = self._values(kernel, x, x), np.average(rows.y, axis=0, weights=weights)
        size = np.abs(values.diagonal()).mean() or 1
        coefficients = np.empty((len(ridges), *rows.y.shape))

        def solve(at: slice) -> None:
            # In float32, for speed: the ridge bounds the condition number.
            system = np.divide(values, size, out=np.empty(values.shape, np.float32))
            system.flat[:: len(system) + 1] += ridges[at.start] / weights.clip(1e-6, MAX_WEIGHT)
            targets = (rows.y - mean).astype(np.float32)
            coefficients[at] = _solve(system.T, targets, kernel.positive_definite) / size

        map_chunks(solve, chunks(len(ridges), 1), self.threads)
        return _Fit(kernel, _Rows(x, rows.y, weights), values, coefficients, mean)

    def _values(self, kernel: Kernel, vectors: Matrix, x: Matrix) -> Floats:
        against, values = KernelValues(kernel, vectors), np.empty((x.shape[0], vectors.shape[0]))

        def fill(part: slice) -> None:
            self._check_time()
            values[part] = against(x[part])

        map_chunks(fill, chunks(x.shape[0], TILE_ROWS), self.threads)
        return values

    def next_map(self, features: FeatureMap, fit: _Fit, ridge: int) -> FeatureMap:
        gradients = features.times_factors(self._gradients(fit, fit.coefficients[ridge]))
        squares = np.square(gradients).sum(axis=0)
        if not 0 < (total := squares.sum()) < np.inf:
            return features
        order = np.argsort(squares, kind="stable")
        order = order[squares[order].cumsum() > NEGLIGIBLE * total]
        kept = np.sort(order[-MAX_FULL:] if self.is_full else order)
        factors = np.sqrt(squares[kept] / total)
        if self.is_full:
            _, singular, axes = linalg.svd(gradients[:, kept], False, lapack_driver="gesvd")
            factors = (axes.T * singular / np.sqrt(total)) @ axes
        return FeatureMap(features.kept[kept], factors, features.rounds + 1)

    def _gradients(self, fit: _Fit, coefficients: Floats) -> Floats:
        """Of a sample of rows. Each takes a random signed sum of the targets' functions, whose
        outer product is on average the sum of theirs."""
        vectors, rng = fit.rows.x, np.random.default_rng(self.seed)
        n_rows, n_features = vectors.shape
        count = np.clip(GRADIENT_COST // (n_rows * n_features), MIN_GRADIENTS, MAX_GRADIENTS)
        chosen = rng.permutation(n_rows)[: int(count)]
        signs = rng.choice([-1.0, 1.0], (len(chosen), coefficients.shape[1]))
        signs *= np.sqrt(fit.rows.weights[chosen, None])
        gradients = np.empty((len(chosen), n_features))

        def fill(part: slice) -> None:
            self._check_time()
            x, values = to_dense(vectors[chosen[part]]), fit.values[chosen[part]]
            gradients[part] = fit.kernel.gradient(x, vectors, values, signs[part] @ coefficients.T)

        map_chunks(fill, row_chunks(len(chosen), cells=n_rows, in_cache=True), self.threads)
        return gradients

    def _check_time(self) -> None:
        self.monitor.raise_if_cancelled()
        if self.monitor.seconds_left < self.min_seconds_left:
            raise OutOfTimeError


def _solve(system: Matrix, y: Matrix, is_definite: bool) -> Floats:
    options = {"overwrite_a": True, "check_finite": False}
    if is_definite:
        return np.asarray(
            linalg.cho_solve(linalg.cho_factor(system, **options), y, check_finite=False)
        )
    return np.asarray(linalg.lu_solve(linalg.lu_factor(system, **options), y, check_finite=False))


def _even_sample(strata: list[Indices], size: int) -> list[Indices]:
    """Up to `size` rows, taken from the classes in turn, so that rare ones keep all theirs."""
    ranks = np.sort(np.concatenate([np.arange(len(stratum)) for stratum in strata]))
    return strata if len(ranks) <= size else [stratum[: max(1, ranks[size])] for stratum in strata]


def target_columns(targets: Targets, places: Indices) -> Floats:
    if isinstance(targets, RegressionTargets):
        values = targets.values[places, None]
        return np.asarray(values / (np.abs(values).max() or 1))
    assert isinstance(targets, ClassTargets)
    part, count = targets.take(places), len(targets.classes)
    numbers = range(count if count > 2 or targets.is_multilabel else 1)
    return np.column_stack([part.has_class(number) for number in numbers]).astype(np.float64)


def _keeping_gamma(features: FeatureMap, kernel: Kernel, rows: _Rows) -> FeatureMap:
    """Scaled so that a given γ, or C for the linear kernel, means what it does without the map."""
    if not features.rounds:
        return FeatureMap.identity(rows.x.shape[1])
    mapped = features(rows.x)
    wanted, now, doubled = (
        kernel.scale_gamma(x, rows.weights) for x in (rows.x, mapped, 2 * mapped)
    )
    if now == doubled:  # the rows are all the same
        return features
    return features.scaled((now / wanted) ** (1 / np.log2(now / doubled)))
