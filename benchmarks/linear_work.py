"""A linear fit with the hinge loss, one class against the rest, beside liblinear-multicore."""

import importlib
from dataclasses import dataclass

import numpy as np
from scipy import sparse

from benchmarks.data import Array, Data, Folders, load
from benchmarks.race import US, Verdict, Work
from benchmarks.timing import THREADS, TOLERANCE, Clock

Planes = tuple[Array, Array]  # a row of weights and an intercept for each class, in order


@dataclass(frozen=True)
class LinearFit(Work):
    data: str
    C: float

    @property
    def peers(self) -> list[str]:
        return ["liblinear-multicore"]

    def perform(self, side: str, folders: Folders, clock: Clock) -> Planes:
        data = load(folders, self.data)
        return self._fit_ours(data, clock) if side == US else self._fit_peer(data, clock)

    def _fit_ours(self, data: Data, clock: Clock) -> Planes:
        from maxmargin import SVC

        svc = SVC(C=self.C, kernel="linear", multiclass="ovr", tol=TOLERANCE, threads=THREADS)
        with clock.timed():
            svc.fit(data.x, data.y)
        return svc.coef_, svc.intercept_

    def _fit_peer(self, data: Data, clock: Clock) -> Planes:
        """At its own default tolerance, and without the time to copy the rows into its format."""
        liblinear = importlib.import_module("liblinear.liblinearutil")

        rows = sparse.csr_matrix(data.x, dtype=np.float64)
        problem = liblinear.problem(data.y.astype(np.float64), rows, 1)
        with clock.timed():
            model = liblinear.train(problem, f"-s 3 -c {self.C} -B 1 -m {THREADS} -q")
        order = np.argsort(model.get_labels())
        planes = np.ctypeslib.as_array(model.w, (rows.shape[1] + 1, len(order))).T[order]
        return planes[:, :-1], planes[:, -1]

    def judge(self, folders: Folders, ours: Planes, theirs: Planes) -> Verdict:
        data = load(folders, self.data)
        (primal, accuracy), (other, other_accuracy) = (
            self._examine(data, *planes) for planes in (ours, theirs)
        )
        evidence = f"primal {primal / other - 1:+.0e}; {accuracy:.2%} and {other_accuracy:.2%}"
        return Verdict(primal <= other, evidence)

    def _examine(self, data: Data, weights: Array, intercepts: Array) -> tuple[float, float]:
        """Neither side is charged for its intercepts, though liblinear's own problem does that."""
        classes = np.unique(data.y)
        signs = np.where(data.y[:, None] == classes, 1, -1)
        slacks = np.maximum(0, 1 - signs * (data.x @ weights.T + intercepts))
        labels = classes[(data.test_x @ weights.T + intercepts).argmax(axis=1)]
        primal = (weights**2).sum() / 2 + self.C * slacks.sum()
        return float(primal), float(np.mean(labels == data.test_y))
