import gc
import weakref

import numpy as np
import pytest

from maxmargin.runtime.memory import MB, RELEASE_FROM_BYTES, HeapTrimmer, cgroup_limits
from maxmargin_service import settings
from maxmargin_service.settings import Settings


@pytest.mark.parametrize(
    ("memberships", "files", "least"),
    [
        ("0::/", {"memory.max": "500"}, 500),
        ("0::/", {"memory.max": "max"}, None),
        ("0::/pods/one", {"pods/memory.max": "300", "pods/one/memory.max": "max"}, 300),
        ("0::/pods/one", {"pods/one/memory.max": "200", "pods/two/memory.max": "100"}, 200),
        ("3:cpu:/a\n2:memory:/a/b", {"memory/a/b/memory.limit_in_bytes": "400"}, 400),
        # The container's own group is mounted as the top.
        ("2:memory:/docker/f00", {"memory/memory.limit_in_bytes": "600"}, 600),
        ("2:memory:/docker/f00/app", {"memory/app/memory.limit_in_bytes": "700"}, 700),
    ],
)
def test_every_group_above_the_process_binds(tmp_path, memberships, files, least):
    files = {f"sys/fs/cgroup/{name}": text for name, text in files.items()}
    for name, text in {"proc/self/cgroup": memberships, **files}.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(f"{text}\n")
    assert min(cgroup_limits(tmp_path), default=None) == least


@pytest.mark.parametrize(
    ("machine_mb", "given", "memory_mb", "model_cache_mb"),
    [
        (64_000, {}, 2048, 2048),
        (64_000, {"memory_mb": 40_000, "model_cache_mb": 10}, 40_000, 10),
        (1000, {}, 500, 250),
        (1000, {"workers": 3, "api_processes": 5}, 250, 150),
        (1000, {"memory_mb": 2048, "model_cache_mb": 2048, "workers": 0}, 750, 750),
    ],
)
def test_budgets_stay_within_the_container(
    monkeypatch, machine_mb, given, memory_mb, model_cache_mb
):
    monkeypatch.setattr(settings, "machine_memory", lambda: machine_mb * MB)
    chosen = Settings(**given)
    assert (chosen.memory_mb, chosen.model_cache_mb) == (memory_mb, model_cache_mb)


def test_leftovers_in_cycles_are_released_once_they_are_large():
    trimmer, alive = HeapTrimmer(), []
    gc.disable()
    try:
        for n_bytes in (1000, 2 * RELEASE_FROM_BYTES):
            cycle = [np.ones(n_bytes, np.uint8)]
            cycle.append(cycle)
            array = weakref.ref(cycle[0])
            del cycle
            trimmer.trim()
            alive.append(array() is not None)
    finally:
        gc.enable()
    assert alive == [True, False]
