"""Tipping and Faul's fast marginal-likelihood maximisation, in rounds.

Each basis has a weight with the prior N(0, 1/α), and the α maximise the evidence. A step adds,
re-weights or deletes one basis, in closed form. As published, each addition reads the whole N × N
basis. Here a round reads it once, to score every candidate, and then takes many steps among the
model's own bases and the best candidates. The fit ends when a round finds no step worth `tol`.
"""

import math
from dataclasses import dataclass

import numpy as np

from maxmargin.data.matrices import Floats, Indices
from maxmargin.solvers.certificate import Optimality, certify
from maxmargin.solvers.context import SolverContext, StopReason
from maxmargin.solvers.rvm.evidence_steps import addition_gains, take_steps
from maxmargin.solvers.rvm.kernel_basis import KernelBasis
from maxmargin.solvers.rvm.likelihoods import Gaussian, Likelihood, Posterior, Start, centred_gram

MIN_CANDIDATES = 64
RUNS_IN_A_ROUND = 8
FIRST_ALLOWANCE = 2.0  # of log evidence that a run of steps may lose
ALLOWANCE_DECAY = 0.9
VETOES_LAPSE_AFTER = 0.1  # of log evidence gained
MAX_RUN_COST = 3e8  # multiply-adds in a run of steps, which cannot be cancelled
IN_SPAN_BELOW = 1e-11  # the share of a basis's squared norm that the model leaves unexplained
# What a checkpoint holds of a search.
STATE = (
    "active",
    "precisions",
    "posterior",
    "iterations",
    "run_length",
    "allowance",
    "vetoed",
    "vetoed_since",
)


@dataclass(frozen=True)
class Relevance:
    bases: Indices
    precisions: Floats
    posterior: Posterior
    optimality: Optimality  # its violation is the most that one more step would gain


class EvidenceSearch:
    """`start` is the result of an earlier search that ran out of time."""

    def __init__(
        self,
        basis: KernelBasis,
        likelihood: Likelihood,
        context: SolverContext,
        threads: int,
        start: Relevance | None,
    ) -> None:
        if start is None:
            empty = likelihood.posterior(basis.values[:0], np.empty(0), None, context)
            start = Relevance(np.arange(0), np.empty(0), empty, certify("time_limit", 0))
        self.basis, self.likelihood = basis, likelihood
        self.context, self.threads = context, threads
        self.active, self.precisions = start.bases, start.precisions
        self.posterior = start.posterior
        self.iterations = start.optimality["iterations"]
        self.products: dict[int, Floats] = {}
        self.run_length = 4.0  # the most steps before the likelihood is brought up to date
        self.allowance = FIRST_ALLOWANCE
        self.vetoed = np.zeros(len(basis.weights), dtype=bool)  # their own step lost evidence
        self.vetoed_since = -math.inf

    def run(self) -> Relevance:
        context, max_distance = self.context, 1.0
        vars(self).update(context.entry.resume() or {})
        while True:
            context.entry.offer(lambda: {name: getattr(self, name) for name in STATE})
            if self.posterior.log_evidence > self.vetoed_since + VETOES_LAPSE_AFTER:
                self.vetoed[:], self.vetoed_since = False, self.posterior.log_evidence
            members = np.concatenate([self.active, self.candidates()])
            gain, tried = self.improve(members)
            if not tried:
                ending: StopReason = "tolerance" if gain <= context.tol else "stalled"
                context.report(1.0, self.iterations, gain)
                return self.result(ending if self.basis.complete else "time_limit", gain)
            distance = math.log(max(gain, context.tol)) - math.log(context.tol)
            max_distance = max(max_distance, distance)
            for _ in range(RUNS_IN_A_ROUND):
                context.report(1 - distance / max_distance, self.iterations, gain)
                if context.seconds_left <= 0:
                    return self.result("time_limit", gain)
                if not self.improve(members)[1]:
                    break

    def result(self, stop_reason: StopReason, gain: float) -> Relevance:
        optimality = certify(stop_reason, self.iterations, float(gain))
        return Relevance(self.active, self.precisions, self.posterior, optimality)

    def candidates(self) -> Indices:
        """The bases to try. The best are often alike, so half are spread down the ranking."""
        gains = self.gains()
        gains[self.active] = gains[self.vetoed] = -1
        ranking = np.argsort(-gains, kind="stable")[: np.count_nonzero(gains >= 0)]
        half = max(MIN_CANDIDATES, len(self.active) // 2) // 2
        worthwhile = ranking[half : np.count_nonzero(gains > self.context.tol)]
        return np.concatenate([ranking[:half], worthwhile[:: 1 + len(worthwhile) // half]])

    def gains(self) -> Floats:
        """What adding each basis would gain. This is the pass over the whole basis."""
        basis, posterior, active = self.basis, self.posterior, self.active.tolist()
        curvatures, total = posterior.curvatures, posterior.curvatures.sum()
        gaussian = isinstance(self.likelihood, Gaussian)
        # A Gaussian's curvatures change only by a factor, so its products are kept without that.
        shape = basis.weights if gaussian else curvatures
        factor = total / shape.sum()
        kept = {n: self.products[n] for n in active if gaussian and n in self.products}
        new = np.array([number not in kept for number in active], dtype=bool)
        weighted = (basis.values[self.active[new]] - posterior.centre[new, None]) * shape
        probes = np.vstack([posterior.gradients, curvatures, weighted])
        results, norms = np.empty_like(probes), np.full(len(shape), factor)

        def multiply(part: slice) -> None:
            block = basis.values[part]
            results[:, part] = probes @ block.T
            if not gaussian:
                norms[part] = np.einsum("ji,ji,i->j", block, block, curvatures)

        basis.for_chunks(multiply, probes.size, self.threads)
        self.products = kept | {
            number: row.copy()
            for number, row in zip(self.active[new].tolist(), results[2:], strict=True)
        }
        products = np.reshape([self.products[n] for n in active], (len(active), len(shape)))
        whitener, sparsity = factor * posterior.whitener(), norms - results[1] ** 2 / total

        def discount(part: slice) -> None:
            sparsity[part] -= np.square(whitener @ products[:, part]).sum(axis=0)

        basis.for_chunks(discount, whitener.size, 1)
        return addition_gains(sparsity, results[0], IN_SPAN_BELOW * norms)

    def improve(self, members: Indices) -> tuple[float, bool]:
        """Take steps among `members` under the present likelihood, then bring that up to date.

        Returns the best gain on offer beforehand, and whether there was anything to try.
        """
        context, before = self.context, self.posterior
        members = np.concatenate([self.active, np.setdiff1d(members, self.active)])
        bases = self.basis.values[members]
        tableau, norms = _tableau(bases, before, context)
        floors = np.where(self.vetoed[members], math.inf, IN_SPAN_BELOW * norms)
        old = np.concatenate([self.precisions, np.full(len(members) - len(self.active), math.inf)])
        new = old.copy()
        max_steps = max(1, int(min(self.run_length, MAX_RUN_COST / len(tableau) ** 2)))
        n_steps, gain = take_steps(tableau, new, floors, context.tol, max_steps)
        gain = max(gain, before.noise_gain)
        if not n_steps and gain <= context.tol:
            return gain, False

        kept = np.flatnonzero(new < math.inf)
        means = np.concatenate([before.means, np.zeros(len(members) - len(self.active))])
        start = Start(before, means[kept], tableau[-1, kept])
        after = self.likelihood.posterior(bases[kept], new[kept], start, context)
        if self.accepts(after.log_evidence - before.log_evidence):
            self.active, self.precisions, self.posterior = members[kept], new[kept], after
            self.iterations += n_steps
            longest = (4 + len(kept)) * (4 if isinstance(self.likelihood, Gaussian) else 1)
            self.run_length = min(1.5 * self.run_length, longest)
            return gain, True
        self.run_length = max(1, n_steps / 3)
        if n_steps > 1:
            return gain, True
        moved = members[new != old]  # none, if the step was lost in rounding
        self.vetoed[moved] = True
        return gain, len(moved) > 0

    def accepts(self, rise: float) -> bool:
        """Laplace's approximation moves with the mode, so steps can lose evidence, and can cycle.

        Small losses are on the way to its fixed point. Each shrinks the allowance for the next,
        so their sum is bounded, and the search ends.
        """
        shortfall = self.context.tol / 2 - rise
        if not shortfall <= self.allowance:
            return False
        if shortfall > 0:
            self.allowance *= ALLOWANCE_DECAY
        return True


def _tableau(bases: Floats, posterior: Posterior, context: SolverContext) -> tuple[Floats, Floats]:
    """The tableau of `evidence_steps`, with the model's bases first; and their squared norms."""
    n_active, n = len(posterior.means), len(bases)
    _, gram = centred_gram(bases, posterior.curvatures, context)
    whitener = posterior.whitener()
    overlaps = gram[n_active:, :n_active] @ whitener.T
    tableau = np.zeros((n + 1, n + 1))
    tableau[:n_active, :n_active] = -(whitener.T @ whitener)
    tableau[n_active:n, :n_active] = overlaps @ whitener
    tableau[n_active:n, n_active:n] = gram[n_active:, n_active:] - overlaps @ overlaps.T
    tableau[n, :n_active] = posterior.means
    tableau[n, n_active:n] = bases[n_active:] @ posterior.gradients
    return tableau, gram.diagonal().copy()
