"""Prints, as Markdown, each timing beside its peer's, and then the worst ratios."""

import argparse
import warnings

from benchmarks.sweep import estimators, routes
from benchmarks.sweep.timings import SIZES

PARTS = ("shapes", "estimators", "routes", "start-up")
HEAD = "| Work | Ours, ms | Peer, ms | Ratio | Peer | |\n|---|---|---|---|---|---|"
N_WORST = 15
LONG_WORK_S = 1  # from which an interface's cost counts


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.sweep", description=__doc__)
    parser.add_argument("--parts", nargs="+", choices=PARTS, default=PARTS)
    parser.add_argument("--sizes", nargs="+", choices=SIZES, default=list(SIZES))
    parser.add_argument("--only", default="", help="part of an estimator's or a route's name")
    parser.add_argument("--seed", type=int, default=0)
    args = parser.parse_args()
    warnings.simplefilter("ignore")
    parts = {
        "shapes": estimators.on_shapes(args.seed, args.only),
        "estimators": estimators.on_sizes(args.seed, args.sizes, args.only),
        "routes": routes.on_sizes(args.seed, args.sizes, args.only),
        "start-up": routes.start_up(args.seed),
    }
    print(HEAD)
    judged = []
    for timing in (timing for part in args.parts for timing in parts[part]):
        print(timing, flush=True)
        if timing.peer != "library" or timing.peer_seconds >= LONG_WORK_S:
            judged.append(timing)
    print(f"\n{sum(one.ratio < 1 for one in judged)} of {len(judged)} are below 1×.\n\n{HEAD}")
    print(*sorted(judged, key=lambda one: one.ratio)[:N_WORST], sep="\n")


if __name__ == "__main__":
    main()
