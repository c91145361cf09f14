"""The threads of a drop-in, which has no argument for them."""

import os

from maxmargin.runtime.threads import usable_cpus


def allowed_threads() -> int:
    """joblib sets this variable in its workers, so that `n_jobs` does not crowd the CPUs."""
    limit = os.environ.get("OMP_NUM_THREADS", "")
    return min(int(limit), usable_cpus()) if limit.isdecimal() and int(limit) else usable_cpus()
