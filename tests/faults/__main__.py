"""Breaks a real deployment on loopback, and checks that nothing is lost. For Linux.

python -m tests.faults [--short] [PART ...]
"""

import argparse
import sys
import time
import traceback
from collections.abc import Callable

from tests.faults import backup, bombs, kills, outages, scaling, schema, switches
from tests.faults.servers import Servers
from tests.faults.stage import Stage

PARTS: dict[str, Callable[[Stage], str]] = {
    "kills": kills.run,
    "outages": outages.run,
    "switches": switches.run,
    "bombs": bombs.run,
    "schema": schema.run,
    "backup": backup.run,
    "scaling": scaling.run,
}
ON_REQUEST = {"scaling"}  # it needs two idle cores


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", help=f"{', '.join(PARTS)}; by default all but scaling")
    parser.add_argument("--short", action="store_true", help="fewer jobs, faults and requests")
    arguments = parser.parse_args()
    if unknown := set(arguments.parts) - PARTS.keys():
        parser.error(f"there is no part {unknown.pop()}")
    n_failed = 0
    with Servers.running() as servers:
        for name in arguments.parts or [name for name in PARTS if name not in ON_REQUEST]:
            started = time.monotonic()
            try:
                with Stage(servers, is_short=arguments.short) as stage:
                    result = f"holds: {PARTS[name](stage)}"
            except Exception:
                n_failed += 1
                result = f"FAILED\n{traceback.format_exc()}"
            print(f"{name} ({time.monotonic() - started:.0f} s) {result}", flush=True)
    return n_failed


sys.exit(main())
