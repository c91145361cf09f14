"""One row of the table: we and the peers take turns at the same work."""

import statistics
import sys
from abc import ABC, abstractmethod
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

from benchmarks.data import Folders
from benchmarks.timing import Clock, JobError, Run, finish, run

US = "maxmargin"


class Verdict(NamedTuple):
    counts: bool
    evidence: str
    multiply_adds: float | None = None  # the fewest that the work needs, where that is known


class Work(ABC):
    data: str

    @property
    @abstractmethod
    def peers(self) -> list[str]:
        """The likeliest to be fastest comes first, so that the others are stopped early."""

    @property
    def peer_multiple(self) -> int:
        """How many times over the peer would have to do what it does here, to match our work."""
        return 1

    @abstractmethod
    def perform(self, side: str, folders: Folders, clock: Clock) -> Any:
        """Runs in a process of its own, and returns what `judge` needs."""

    def fell_short(self, folders: Folders, ours: Any, theirs: Any) -> bool:
        """Whether the peer left the work undone, so that its time is not the one to beat."""
        return False

    @abstractmethod
    def judge(self, folders: Folders, ours: Any, theirs: Any) -> Verdict: ...


@dataclass(frozen=True)
class Race:
    title: str
    work: Work
    target: float | None
    repeats: int = 3
    heat: Work | None = None  # a shorter work that picks the peer, where each would take minutes

    @property
    def data(self) -> str:
        return self.work.data

    def measure(self, folders: Folders, repeats: int | None) -> dict[str, Any]:
        def once(side: str) -> Run:
            return _logged(side, finish(partial(self.work.perform, side, folders)))

        ours = [once(US)]
        peer, fastest = _fastest_peer(
            self.heat or self.work, folders, None if self.heat else ours[0]
        )
        theirs = [once(peer) if self.heat else fastest]
        for _ in range((repeats or self.repeats) - 1):
            ours.append(once(US))
            theirs.append(once(peer))
        peer_seconds = statistics.median(own.seconds for own in theirs)
        verdict = self.work.judge(folders, ours[0].outcome, theirs[0].outcome)
        return {
            "title": self.title,
            "target": self.target,
            "peer": peer,
            "runs": len(ours),
            "seconds": statistics.median(own.seconds for own in ours),
            "peer_seconds": peer_seconds * self.work.peer_multiple,
            "peak_mb": max(own.peak_mb for own in ours),
            "peer_peak_mb": max(own.peak_mb for own in theirs),
            **verdict._asdict(),
        }


def _fastest_peer(work: Work, folders: Folders, ours: Run | None) -> tuple[str, Run]:
    best: tuple[str, Run] | None = None
    for peer in work.peers:
        try:
            result = run(partial(work.perform, peer, folders), best[1].seconds if best else None)
        except JobError as error:
            print(f"  {peer} failed: {str(error).splitlines()[-1]}", file=sys.stderr)
            continue
        if result is None:
            print(f"  {peer}: stopped", file=sys.stderr)
        elif _logged(peer, result) and (best is None or result.seconds < best[1].seconds):
            if ours and work.fell_short(folders, ours.outcome, result.outcome):
                print(f"  {peer}: far from the optimum", file=sys.stderr)
            else:
                best = (peer, result)
    if best is None:
        raise JobError("no peer could run")
    return best


def _logged(side: str, result: Run) -> Run:
    print(f"  {side}: {result.seconds:.3f} s, {result.peak_mb:.0f} MB", file=sys.stderr)
    return result
