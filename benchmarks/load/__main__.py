"""Runs the trials of docs/reference/load.md over loopback, each on a service of its own.

python -m benchmarks.load [TRIAL ...]
"""

import argparse
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path

from benchmarks.load import answers, neighbours, uploads, waiting

TRIALS: dict[str, Callable[[Path], Iterator[str]]] = {
    "neighbours": neighbours.run,
    "upload": uploads.run,
    "waiting": waiting.run,
    "classes": answers.many_classes,
    "features": answers.many_features,
}


def main() -> None:
    parser = argparse.ArgumentParser(description="Measures the service under load")
    parser.add_argument("trials", nargs="*", help=f"of {', '.join(TRIALS)}; by default all")
    names = parser.parse_args().trials or list(TRIALS)
    if unknown := set(names) - set(TRIALS):
        parser.error(f"there is no trial {unknown.pop()}")
    with tempfile.TemporaryDirectory() as folder:
        for name in names:
            for line in TRIALS[name](Path(folder)):
                print(f"{name}: {line}", flush=True)


if __name__ == "__main__":
    main()
