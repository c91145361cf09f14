"""Measures what a log and a shadow cost one-row predictions, over loopback. It needs wrk.

    python -m benchmarks.traffic [--earlier COMMAND...]

`--earlier` starts another release of the service, such as `old/.venv/bin/maxmargin`, as the peer.
"""

import argparse
import tempfile
from contextlib import ExitStack
from pathlib import Path

import numpy as np

from benchmarks.server import maxmargin
from benchmarks.serving import noisy_classes, requests_per_second, start_job

ALIASES: dict[str, dict[str, int]] = {
    "plain": {},
    "logged": {"log": True},
    "shadowed": {"log": True, "shadow": 2},
}


def main() -> None:
    parser = argparse.ArgumentParser(description="Measures the cost of a log and a shadow")
    parser.add_argument("--earlier", nargs="+", help="the command of another release")
    parser.add_argument("--seconds", type=int, default=6, help="of each run")
    parser.add_argument("--repeats", type=int, default=3)
    options = parser.parse_args()
    x, y = noisy_classes(1000, 30)
    plain = {"instances": [x[0].tolist()]}
    with ExitStack() as stack:
        folder, sides = Path(stack.enter_context(tempfile.TemporaryDirectory())), {}
        ours = stack.enter_context(maxmargin())
        for penalty in (10, 5):
            start_job(ours, "timed", x, y, 60, estimator={"C": penalty}, validation="none")
        for alias, fields in ALIASES.items():
            path = f"/v1/models/timed/aliases/{alias}"
            ours.put(path, json={"version": 1, **fields}).raise_for_status()
            body = plain | {"ids": ["a1"]} if fields else plain
            sides[alias] = ours.base_url.join(f"/v1/models/timed@{alias}/predict"), body
        if options.earlier:
            peer = stack.enter_context(maxmargin(program=options.earlier))
            start_job(peer, "timed", x, y, 60, estimator={"C": 10}, validation="none", search=None)
            sides["earlier"] = peer.base_url.join("/v1/models/timed/predict"), plain
        rates = np.zeros((options.repeats, len(sides)))
        for turn, at in np.ndindex(rates.shape):
            url, body = list(sides.values())[at]
            rates[turn, at] = requests_per_second(url, body, options.seconds, folder)
            ours.delete("/v1/models/timed/log").raise_for_status()  # which ends its pending work
        dropped = "maxmargin_log_dropped_rows_total{" in ours.get("/metrics").text
    medians = np.median(rates, axis=0)
    print("| Alias | Requests/s | Of the plain rate |\n|---|---|---|")
    for name, rate in zip(sides, medians, strict=True):
        print(f"| {name} | {rate:,.0f} | {rate / medians[0]:.0%} |")
    print(f"\n{'Some' if dropped else 'No'} rows were dropped.")


if __name__ == "__main__":
    main()
