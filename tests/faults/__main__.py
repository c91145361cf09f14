"""Breaks a real deployment on loopback, and checks that nothing is lost. For Linux.

python -m tests.faults [--short] [PART ...]
"""

import argparse
import sys
import time
import traceback
from collections.abc import Callable

from tests.faults import (
    backup,
    bombs,
    bursts,
    canaries,
    failover,
    kills,
    outages,
    pooler,
    resumes,
    scaling,
    schema,
    soak,
    switches,
    waits,
)
from tests.faults.servers import Servers
from tests.faults.stage import Stage

PARTS: dict[str, Callable[[Stage], str]] = {
    "kills": kills.run,
    "canaries": canaries.run,
    "outages": outages.run,
    "failover": failover.run,
    "pooler": pooler.run,
    "bursts": bursts.run,
    "resumes": resumes.run,
    "waits": waits.run,
    "switches": switches.run,
    "bombs": bombs.run,
    "schema": schema.run,
    "backup": backup.run,
    "scaling": scaling.run,
    "soak": soak.run,
}
ON_REQUEST = ("scaling", "soak")  # one needs two idle cores, and the other takes long


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", help=f"{', '.join(PARTS)}; by default not the last two")
    parser.add_argument("--short", action="store_true", help="fewer jobs, faults and requests")
    parser.add_argument("--seed", type=int, default=0, help="of the order of random faults")
    arguments = parser.parse_args()
    if unknown := set(arguments.parts) - PARTS.keys():
        parser.error(f"there is no part {unknown.pop()}")
    n_failed = 0
    with Servers.running() as servers:
        for name in arguments.parts or [name for name in PARTS if name not in ON_REQUEST]:
            started = time.monotonic()
            try:
                with Stage(servers, is_short=arguments.short, seed=arguments.seed) as stage:
                    result = f"holds: {PARTS[name](stage)}"
            except Exception:
                n_failed += 1
                result = f"FAILED\n{traceback.format_exc()}"
            print(f"{name} ({time.monotonic() - started:.0f} s) {result}", flush=True)
    return n_failed


sys.exit(main())
