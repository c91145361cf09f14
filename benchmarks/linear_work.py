"""A linear fit with the hinge loss, one class against the rest, beside liblinear-multicore."""

import importlib
from dataclasses import dataclass

import numpy as np
from scipy import sparse

from benchmarks.data import Array, Data, Folders, load, with_two_classes
from benchmarks.race import US, Verdict, Work
from benchmarks.timing import THREADS, TOLERANCE, Clock

Planes = tuple[Array, Array]  # a row of weights and an intercept for each class, in order


def n_planes(data: Data) -> int:
    """Two classes need only the second one's."""
    return count if (count := len(np.unique(data.y))) > 2 else 1


@dataclass(frozen=True)
class LinearFit(Work):
    data: str
    C: float
    n_rows: int | None = None
    is_sparse: bool = False  # we then take it as CSR, as the peer always does
    odd_or_even: bool = False  # two classes, made of the labels

    def load(self, folders: Folders) -> Data:
        data = load(folders, self.data, self.n_rows)
        return with_two_classes(data) if self.odd_or_even else data

    @property
    def peers(self) -> list[str]:
        return ["liblinear-multicore"]

    def perform(self, side: str, folders: Folders, clock: Clock) -> Planes:
        data = self.load(folders)
        return self._fit_ours(data, clock) if side == US else self._fit_peer(data, clock)

    def _fit_ours(self, data: Data, clock: Clock) -> Planes:
        from maxmargin import SVC

        svc = SVC(
            C=self.C,
            kernel="linear",
            multiclass="ovr" if n_planes(data) > 1 else "ovo",
            tol=TOLERANCE,
            threads=THREADS,
        )
        svc.set_params(solver="dual_cd")
        x = sparse.csr_array(data.x) if self.is_sparse else data.x
        with clock.timed():
            svc.fit(x, data.y)
        return svc.coef_, svc.intercept_

    def _fit_peer(self, data: Data, clock: Clock) -> Planes:
        """At its own default tolerance, and without the time to copy the rows into its format."""
        liblinear = importlib.import_module("liblinear.liblinearutil")

        rows = sparse.csr_matrix(data.x, dtype=np.float64)
        problem = liblinear.problem(data.y.astype(np.float64), rows, 1)
        with clock.timed():
            model = liblinear.train(problem, f"-s 3 -c {self.C} -B 1 -m {THREADS} -q")
        order = np.argsort(model.get_labels())
        planes = np.ctypeslib.as_array(model.w, (rows.shape[1] + 1, n_planes(data))).T
        planes = planes[order] if len(order) > 2 else planes * (1 - 2 * order[1])
        return planes[:, :-1], planes[:, -1]

    def judge(self, folders: Folders, ours: Planes, theirs: Planes) -> Verdict:
        data = self.load(folders)
        (primal, accuracy), (other, other_accuracy) = (
            self._examine(data, *planes) for planes in (ours, theirs)
        )
        evidence = f"primal {primal / other - 1:+.0e}; {accuracy:.2%} and {other_accuracy:.2%}"
        return Verdict(primal <= other, evidence)

    def _examine(self, data: Data, weights: Array, intercepts: Array) -> tuple[float, float]:
        """Neither side is charged for its intercepts, though liblinear's own problem does that."""
        classes = np.unique(data.y)
        signs = np.where(data.y[:, None] == classes[-len(weights) :], 1, -1)
        slacks = np.maximum(0, 1 - signs * (data.x @ weights.T + intercepts))
        values = data.test_x @ weights.T + intercepts
        labels = classes[values.argmax(axis=1) if len(classes) > 2 else (values[:, 0] > 0) * 1]
        primal = (weights**2).sum() / 2 + self.C * slacks.sum()
        return float(primal), float(np.mean(labels == data.test_y))
