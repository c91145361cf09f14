"""How much memory this process may use, and how much it does."""

import ctypes
import gc
import os
import resource
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path

MB = 2**20
PAGE_BYTES = os.sysconf("SC_PAGE_SIZE")
# By the controller's name in /proc/self/cgroup: version 2 has none, and version 1 a tree for each.
LIMIT_FILES = {
    "": ("sys/fs/cgroup", "memory.max"),
    "memory": ("sys/fs/cgroup/memory", "memory.limit_in_bytes"),
}
M_ARENA_MAX, N_ARENAS = -8, 2
RELEASE_FROM_BYTES = 64 << 20  # of growth, which repays a full collection


def share_heaps() -> None:
    """glibc gives new threads heaps of their own, and each keeps what an earlier fit has freed."""
    if mallopt := getattr(ctypes.CDLL(None), "mallopt", None):
        mallopt(M_ARENA_MAX, N_ARENAS)


class HeapTrimmer:
    """Gives the system back the memory that finished work still holds.

    Arrays in reference cycles count as a few objects, and so seldom set off a collection. glibc
    also keeps blocks that have been freed.
    """

    def __init__(self) -> None:
        self._settled_bytes = resident_bytes()

    def trim(self) -> None:
        if resident_bytes() - self._settled_bytes < RELEASE_FROM_BYTES:
            return
        gc.collect()
        if malloc_trim := getattr(ctypes.CDLL(None), "malloc_trim", None):
            malloc_trim(0)
        self._settled_bytes = resident_bytes()


@cache
def machine_memory() -> int:
    """Returns the machine's memory in bytes, or the container's or the process's limit if lower."""
    limits = [PAGE_BYTES * os.sysconf("SC_PHYS_PAGES"), *cgroup_limits(Path("/"))]
    limits += [resource.getrlimit(kind)[0] for kind in (resource.RLIMIT_AS, resource.RLIMIT_DATA)]
    return min(limit for limit in limits if limit > 0)


def cgroup_limits(root: Path) -> Iterator[int]:
    """Yields the limits of this process's group and of each one above it, since all bind."""
    try:
        memberships = (root / "proc/self/cgroup").read_text().splitlines()
    except OSError:  # not Linux
        return
    for membership in memberships:
        _, controllers, group = membership.split(":", 2)
        for controller in LIMIT_FILES.keys() & controllers.split(","):
            mount, name = LIMIT_FILES[controller]
            parts = Path(group).parts[1:]
            # A container may have its own group mounted as the top, and still see its full name.
            while parts and not root.joinpath(mount, *parts).is_dir():
                parts = parts[1:]
            for depth in range(len(parts) + 1):
                with suppress(OSError, ValueError):  # absent, or "max"
                    yield int(root.joinpath(mount, *parts[:depth], name).read_text())


def resident_bytes() -> int:
    try:
        return PAGE_BYTES * int(Path("/proc/self/statm").read_text().split()[1])
    except OSError:  # macOS tells only the peak
        return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
