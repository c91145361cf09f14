"""Turns a kernel model into one with few vectors, which is as much faster and smaller."""

import copy
import time
from collections import Counter
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, cast

import numpy as np
from scipy import sparse

from maxmargin.data.checks import require_count
from maxmargin.data.matrices import (
    Floats,
    Indices,
    Matrix,
    distinct_rows,
    is_sparse,
    stacked,
    to_dense,
)
from maxmargin.data.tables import Data
from maxmargin.errors import InvalidInputError, Notice
from maxmargin.estimators.base import Prediction
from maxmargin.estimators.blending import Blending
from maxmargin.estimators.classifier import Classifier
from maxmargin.estimators.kernel_machine import SupportVectorMachine
from maxmargin.estimators.online import OnlineClassifier
from maxmargin.exchange.imported_model import ImportedModel
from maxmargin.fitted.decision import KernelFunctions
from maxmargin.fitted.machine import Machine
from maxmargin.fitted.multiclass import class_scores
from maxmargin.fitted.solution import COMPRESSED, Solution
from maxmargin.formulations.reduced_set import Lesson, Reduced, ReducedSetFit, cluster_centres
from maxmargin.kernels.families.tabulated import Tabulated
from maxmargin.kernels.landmarks import pick_landmarks
from maxmargin.kernels.nystrom import MAX_COMPONENTS
from maxmargin.model import Model, require_model
from maxmargin.monitor import Monitor
from maxmargin.runtime.blas import serial_blas
from maxmargin.runtime.chunks import prediction_chunks
from maxmargin.solvers.certificate import Optimality
from maxmargin.training.training import Trained

ROWS_PER_VECTOR = 50  # to learn from
MIN_ROWS = 10_000
MAX_CELLS = 1 << 26  # of those rows, and of their decision values
MIN_MISSED = 10  # rows; a constant answer that misses fewer tells little
CHECKED_SHARE, MAX_CHECKED = 0.1, 5000
LOW_AGREEMENT = 0.9
LOW_GAIN = 0.7  # since a copy that never finds a rare class still agrees on most rows
UNCERTIFIED = cast(
    Optimality,
    dict.fromkeys(Optimality.__annotations__) | {"stop_reason": COMPRESSED, "approximate": True},
)


@dataclass
class Compression:
    """Constructing it checks all that can be checked without fitting.

    The new model learns the old one's decision values on its vectors and on `data`, which needs no
    labels. Its `metrics["compression"]` has their agreement on rows that were held out from that.
    """

    model: Model
    n_vectors: int
    data: Data | None = None
    seed: int = 0
    notices: list[Notice] = field(default_factory=list)

    def __post_init__(self) -> None:
        require_model(self.model, "Compression")
        require_count("n_vectors", self.n_vectors, at_most=MAX_COMPONENTS)
        estimator = self.model.estimator
        functions = estimator.solution_.functions
        if not isinstance(functions, KernelFunctions):
            if estimator.solution_.members:
                raise _refusal("A blend keeps its lead's kernel, and this one's is linear.")
            raise _refusal("It has no vectors to evaluate, so it is as small as it can be.")
        if not isinstance(estimator, SupportVectorMachine):
            raise _refusal("Only a support vector machine that was trained here can.")
        if isinstance(functions.kernel, Tabulated):
            raise _refusal("Its kernel values are given, so no new vectors can be chosen.")
        if isinstance(estimator, OnlineClassifier) and estimator.can_continue:
            raise _refusal("It is kept for updates. Train it with fewer n_components instead.")
        if (count := functions.basis.shape[0]) <= self.n_vectors:
            raise _refusal(f"It has only {count:,} vectors. Ask for fewer than that.")
        self._solution, self._functions = estimator.solution_, functions
        if self.data is None and not self._own_rows.shape[0]:
            raise _refusal("It has none of its training rows. Give it some rows to learn from.")
        is_in_pairs = len(pairs := self._solution.pairs) > 1 and pairs[0].negative is not None
        self._pairs, self._threads = pairs if is_in_pairs else None, estimator._threads

    @cached_property
    def _own_rows(self) -> Matrix:
        """Returns the vectors. A blend's other members need them as they were before the map."""
        model, solution = self.model, self._solution
        if not (solution.members and solution.feature_map):
            return self._functions.basis
        return model.encode(
            model.support_data[: 0 if isinstance(model, ImportedModel) else None], []
        )

    def run(self, monitor: Monitor) -> Trained:
        started, notices = time.perf_counter(), list(self.notices)
        monitor.begin_stage("prepare", 0, 0)
        x, n_checked = self._rows(notices)
        values = self._values(
            self._solution if self._solution.members else self._after_map, x, monitor
        )
        x, groups = self._solution.mapped(x) if self._solution.members else x, self._groups(values)
        checked = Lesson(x[:n_checked], values[:n_checked], groups[:n_checked])
        lesson = Lesson(x[n_checked:], values[n_checked:], groups[n_checked:])
        seeds, reduced, answers = self._reduce(lesson, checked, monitor)
        model = self._model(seeds, reduced)
        figures, gain = self._figures(checked.values, answers, len(seeds))
        if figures["agreement"] < LOW_AGREEMENT or gain < LOW_GAIN:
            detail = (
                f"The compressed model's agreement with the original is only "
                f"{figures['agreement']:.1%}, and {gain:.0%} beyond a constant answer's. "
                "Evaluate it before serving it, or allow more vectors."
            )
            notices.append(Notice(code="low_agreement", detail=detail))
        model = replace(
            model,
            metrics={"training": None, "validation": None, "compression": figures},
            warnings=notices
            + [one for one in self.model.warnings if one["code"] != "low_agreement"],
            residuals=model.residuals and model.residuals.widened(figures["rmse"]),
        )
        return Trained(model, time.perf_counter() - started)

    def _rows(self, notices: list[Notice]) -> tuple[Matrix, int]:
        """Returns the encoded rows to learn from, and how many of the first are held out."""
        basis, random = self._own_rows, np.random.default_rng(self.seed)
        width = max(
            basis.size / basis.shape[0] if basis.size else basis.shape[1],
            len(self._solution.machines),
        )
        most = int(min(max(MIN_ROWS, ROWS_PER_VECTOR * self.n_vectors), MAX_CELLS / width))
        x = basis[random.permutation(basis.shape[0])[: most if self.data is None else most // 2]]
        if self.data is None:
            n_checked = int(np.clip(CHECKED_SHARE * x.shape[0], 1, MAX_CHECKED))
            # Vectors lie only near a boundary, so points between them stand in for other rows.
            ends = random.integers(n_checked, x.shape[0], (2, min(x.shape[0], most // 3)))
            return _stacked(x, (x[ends[0]] + x[ends[1]]) / 2), n_checked
        places = random.permutation(self.data.shape[0])[: most - x.shape[0]]
        given = self.model.encode(self.data[places], notices)
        self._functions.kernel.check_rows(given, places, self.model.preprocessor.encoded_name)
        given = given if self._solution.members else self._solution.mapped(given)
        n_checked = int(np.clip(CHECKED_SHARE * len(places), 1, MAX_CHECKED))
        x = _stacked(given, x)
        first_equal = np.take(*distinct_rows(x))  # a held-out row may be a vector too
        return x[
            (np.arange(len(first_equal)) < len(places)) | (first_equal >= n_checked)
        ], n_checked

    @property
    def _after_map(self) -> Solution:
        """Returns the lead alone, as a function of mapped rows."""
        return replace(self._solution, feature_map=None, members=())

    def _values(self, teacher: Solution, x: Matrix, monitor: Monitor) -> Floats:
        parts = []
        for rows in prediction_chunks(x.shape[0], cells=1, cost=teacher.row_cost):
            monitor.begin_stage("predict", *[0.3 * rows.start / x.shape[0]] * 2)
            parts.append(teacher.decision_values(x[rows], self._threads))
        return np.vstack(parts)

    def _groups(self, values: Floats) -> Indices:
        if self._pairs is None:
            return np.zeros(len(values), np.intp)
        assert self.model.classes_ is not None
        groups: Indices = class_scores(values, self._pairs, len(self.model.classes_)).argmax(axis=1)
        return groups

    def _groups_of_vectors(self, monitor: Monitor) -> Indices:
        estimator, basis = self.model.estimator, self._functions.basis
        if self._pairs is None:
            return np.zeros(basis.shape[0], np.intp)
        assert isinstance(estimator, Classifier)
        return (
            estimator.support_classes_
            if self._lists_vectors
            else self._groups(self._values(self._after_map, basis, monitor))
        )

    @property
    def _lists_vectors(self) -> bool:
        """Tells whether the old vectors stand for support vectors, and not for landmarks."""
        was_compressed = "compression" in self.model.metrics and len(self._solution.support) > 0
        return was_compressed or self._functions.basis is self._solution.vectors

    def _reduce(
        self, lesson: Lesson, checked: Lesson, monitor: Monitor
    ) -> tuple[Indices, Reduced, Floats]:
        """Returns the starting vectors, the better reduced set, and its checked values."""
        old, kernel = self._functions, self._functions.kernel
        with serial_blas():
            seeds = np.sort(
                pick_landmarks(old.basis, kernel, self.n_vectors, self.seed, self._threads, monitor)
            )
        bases = [old.basis[seeds]]
        groups = self._groups_of_vectors(monitor)
        if not is_sparse(old.basis):
            some = slice(None, None, 1 + len(groups) // (ROWS_PER_VECTOR * len(seeds)))
            bases.append(
                cluster_centres(bases[0], groups[seeds], old.basis[some], groups[some], monitor)
            )
        fit, found = ReducedSetFit(kernel, lesson, self._pairs, self._threads, monitor), []
        edges = np.linspace(0.35, 0.98, len(bases) + 1).tolist()
        for basis, start, end in zip(bases, edges, edges[1:], strict=False):
            monitor.begin_stage("fit", start, end)
            reduced = fit.on(basis, groups[seeds])
            found.append(
                (
                    reduced,
                    reduced.functions.expansion(checked.x, self._threads) + reduced.intercepts,
                )
            )
        sides = np.array(self._pairs) if self._pairs else np.zeros((1, 1))
        counts = (checked.groups[:, None, None] == sides).any(axis=2)
        return seeds, *min(found, key=lambda one: np.sum(counts * (one[1] - checked.values) ** 2))

    def _model(self, seeds: Indices, reduced: Reduced) -> Model:
        """It lists the support vectors that its own vectors began from, if they did."""
        old, model = self._solution, self.model
        kept = seeds if self._lists_vectors else seeds[:0]
        coefficients = sparse.csr_array(reduced.functions.coefficients)[:, : len(kept)]
        machines = [
            Machine(
                intercept=float(reduced.intercepts[number]),
                optimality=UNCERTIFIED,
                pair=machine.pair,
                epsilon=machine.epsilon,
                rows=old.support[kept[coefficients.indices[entries]]],
                coefficients=coefficients.data[entries],
            )
            for number, machine in enumerate(old.machines)
            for entries in [slice(*coefficients.indptr[number : number + 2])]
        ]
        estimator = copy.copy(model.estimator)
        if isinstance(estimator, Blending):
            estimator.blend = None
        estimator.solution_ = Solution(
            reduced.functions,
            machines,
            old.support[kept],
            old.vectors[kept],
            UNCERTIFIED,
            old.feature_map,
        )
        if isinstance(estimator, Classifier):
            estimator.support_classes_ = estimator.support_classes_[kept]
        labels = None if model.support_labels is None else model.support_labels[kept]
        return replace(
            model,
            estimator=estimator,
            support_data=model.support_data[kept],
            support_rows=model.support_rows[kept],
            support_labels=labels,
            curves={},
        )

    def _figures(self, old: Floats, new: Floats, n_vectors: int) -> tuple[dict[str, Any], float]:
        """Also returns the agreement beyond that of the best constant answer, from 0 to 1."""
        estimator, rmse = self.model.estimator, None
        if estimator.task == "regression":
            old, new = (
                self.model.target_scale.restore(Prediction(one[:, 0])).labels for one in (old, new)
            )
            rmse = float(np.sqrt(np.mean((old - new) ** 2)))
            agreement = gain = 1 - rmse**2 / old.var() if old.var() else float(rmse == 0)
        else:
            before, after = (
                estimator.answer_from(one).labels if isinstance(estimator, Classifier) else one > 0
                for one in (old, new)
            )
            commonest = max(Counter(map(str, before.tolist())).values())
            agreement = np.mean(before == after)
            gain = 1 - np.sum(before != after) / max(MIN_MISSED, len(old) - commonest)
        return {
            "n_vectors": n_vectors,
            "original_n_vectors": sum(
                member.functions.basis.shape[0]
                for member in self._solution.all_members
                if isinstance(member.functions, KernelFunctions)
            ),
            "agreement": float(agreement),
            "rmse": rmse,
            "n_rows": len(old),
            "rows": "vectors" if self.data is None else "dataset",
        }, max(0, float(gain))


def compress(model: Model, n_vectors: int, rows: Any = None) -> Model:
    """Returns a model with at most this many vectors that answers nearly alike.

    `rows`, as for `Model.predict`, make it closer: give the training rows if they are at hand.
    """
    require_model(model, "compress")
    data = None if rows is None else model.read(rows, [])
    return Compression(model, n_vectors, data).run(Monitor()).model


def _stacked(first: Matrix, second: Matrix) -> Matrix:
    """Stacks them, after converting the first to the second's format and type."""
    alike = sparse.csr_array(first) if is_sparse(second) else to_dense(first).astype(second.dtype)
    return stacked([alike, second])


def _refusal(cause: str) -> InvalidInputError:
    return InvalidInputError(f"This model cannot be compressed. {cause}", code="not_compressible")
