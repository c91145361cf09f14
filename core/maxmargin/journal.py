"""What a training has done so far, held in memory and written out at intervals.

A training takes the same steps in the same order each time, so a step's place in that order is its
key. A later run asks for each step's result before computing it, and so catches up quickly.
`checkpoints.py` has the stored form, and makes sure that the training is the same.
"""

import copy
import hashlib
import math
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, TypeAlias, TypeVar

import numpy as np

Result = TypeVar("Result")
State: TypeAlias = dict[str, Any]
Write: TypeAlias = Callable[[dict[str, Any], float], None]  # the entries, and the seconds so far

INTERVAL_S = 10.0
MAX_OVERHEAD = 0.02  # where writing would take more of the time, the interval grows,
MAX_INTERVAL_SHARE = 0.04  # up to this share of the time so far
SNAPSHOT_INTERVAL_S = 2.0  # of each running solver, so that any thread can write them all
MIN_STEP_S = 0.003  # a machine that is quicker to fit is not worth writing


class Journal:
    """Without `write` it keeps nothing. Only an `Entry` may be used from other threads."""

    def __init__(
        self, write: Write | None = None, earlier: dict[str, Any] | None = None, seconds: float = 0
    ) -> None:
        self.is_active = write is not None
        self._write = write
        self._entries = dict(earlier or {})
        self._unclaimed = set(self._entries)  # the keys of an earlier run
        self._section, self._n_steps = "", 0
        self._started = time.monotonic() - seconds
        self._due = time.monotonic() + INTERVAL_S if write else math.inf
        self._writing = threading.Lock()

    def once(self, compute: Callable[[], Result], name: str = "") -> Result:
        """Computes or recalls a section's result, which replaces the entries made within it.

        Sections that may come in another order need a `name`. One that raises is not recorded.
        """
        if not self.is_active:
            return compute()
        key = self._section + name if name else self._next_key()
        if key in self._entries:
            result: Result = copy.deepcopy(self._entries[key])
            return result
        outer = self._section, self._n_steps
        self._section, self._n_steps = f"{key}/", 0
        try:
            result = compute()
        finally:
            self._section, self._n_steps = outer
        self._entries = {k: v for k, v in self._entries.items() if not k.startswith(f"{key}/")}
        self.record(key, copy.deepcopy(result))  # the caller may change its own
        return result

    def depend_on(self, value: Any) -> None:
        """Let the rest of this section resume only from a run that had the very same array."""
        if self.is_active:
            self._section += hashlib.sha256(np.ascontiguousarray(value).data).hexdigest()[:16] + "/"

    @contextmanager
    def depending_on(self, value: Any) -> Iterator[None]:
        """Applies `depend_on` to the steps within the context alone."""
        outer = self._section
        self.depend_on(value)
        try:
            yield
        finally:
            self._section = outer

    def next_step(self) -> Callable[[int], "Entry"]:
        """Makes the entries for a step's numbered parts, such as the machines of a fit."""
        if not self.is_active:
            return lambda _: NO_ENTRY
        step = self._next_key()
        return lambda number: Entry(self, f"{step}.{number}")

    def _next_key(self) -> str:
        self._n_steps += 1
        return f"{self._section}{self._n_steps}"

    @property
    def is_due(self) -> bool:
        return time.monotonic() >= self._due

    def claim(self, key: str) -> Any:
        """Returns a copy of what an earlier run recorded, if it did, and only once."""
        if key not in self._unclaimed:
            return None
        self._unclaimed.discard(key)
        return copy.deepcopy(self._entries.get(key))

    def record(self, key: str, value: Any, replacing: str = "") -> None:
        """The value must not change from now on."""
        self._entries[key] = value
        self._entries.pop(replacing, None)
        if self._write is None or not self.is_due or not self._writing.acquire(blocking=False):
            return
        try:
            began, self._due = time.monotonic(), math.inf
            self._write(self._entries.copy(), began - self._started)
            ended = time.monotonic()
            longest = MAX_INTERVAL_SHARE * (ended - self._started)
            self._due = ended + max(INTERVAL_S, min((ended - began) / MAX_OVERHEAD, longest))
        finally:
            self._writing.release()


class Entry:
    """One machine's place in a journal: its solver's state while that runs, and then its result."""

    def __init__(self, journal: Journal, key: str) -> None:
        self._journal, self._key, self._state_key = journal, key, f"{key} running"
        self._created = self._last_snapshot = time.monotonic()

    def result(self) -> Any:
        """Returns what an earlier run gave to `finish`, or None."""
        return self._journal.claim(self._key)

    def finish(self, result: Any) -> None:
        if self._journal.is_active and time.monotonic() - self._created >= MIN_STEP_S:
            self._journal.record(self._key, result, replacing=self._state_key)

    def resume(self) -> State | None:
        """Returns the last state that an earlier run offered. Only the first to ask gets it."""
        state: State | None = self._journal.claim(self._state_key)
        return state

    def offer(self, get_state: Callable[[], State]) -> None:
        """Call it often, wherever the solver could go on from its state. It seldom copies that."""
        journal = self._journal
        if journal.is_active and (
            journal.is_due or time.monotonic() - self._last_snapshot >= SNAPSHOT_INTERVAL_S
        ):
            self._last_snapshot = time.monotonic()
            journal.record(self._state_key, copy.deepcopy(get_state()))


NO_ENTRY = Entry(Journal(), "")
