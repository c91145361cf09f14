"""Measures the library beside its peers, and writes the tables in docs/reference/benchmarks.md.

    python -m benchmarks.suite FOLDER [FOLDER ...]

Each row is saved as it ends, and a later run measures only the rows that are missing or named.
"""

import argparse
import json
import os
import sys
import time
from pathlib import Path
from typing import Any

from benchmarks import report
from benchmarks.data import MissingDataError, find
from benchmarks.rows import ROWS, with_quick_grid
from benchmarks.timing import THREADS, JobError

ROOT = Path(__file__).parent.parent


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("folders", nargs="+", type=Path, help="where the data sets are")
    parser.add_argument(
        "--rows", nargs="+", choices=ROWS, metavar="ROW", help=f"some of: {', '.join(ROWS)}"
    )
    parser.add_argument(
        "--repeats", type=int, help="runs of each side; by default 3, or 1 for a grid"
    )
    parser.add_argument(
        "--quick-grids", action="store_true", help="time a grid's peer on one fold, and multiply"
    )
    parser.add_argument("--results", type=Path, default=ROOT / "build" / "benchmarks.json")
    parser.add_argument("--page", type=Path, default=ROOT / "docs/reference/benchmarks.md")
    parser.add_argument("--print-only", action="store_true", help="leave the page as it is")
    arguments = parser.parse_args()
    if arguments.repeats is not None and arguments.repeats < 1:
        parser.error("--repeats must be at least 1.")
    if not arguments.print_only and report.END not in arguments.page.read_text():
        parser.error(f"{arguments.page} lacks the lines {report.START} and {report.END}.")
    return arguments


def main() -> None:
    arguments = parse_arguments()
    if hasattr(os, "sched_setaffinity"):
        os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[:THREADS])
    path: Path = arguments.results
    path.parent.mkdir(parents=True, exist_ok=True)
    results: dict[str, Any] = json.loads(path.read_text()) if path.exists() else {}
    machine, failed = report.describe_machine(), []

    def publish() -> str:
        text = report.tables(machine, [results[name] for name in ROWS if name in results])
        if not arguments.print_only:
            report.write(arguments.page, text)
        return text

    for name in arguments.rows or [name for name in ROWS if name not in results]:
        print(f"{time.strftime('%X')} {name}", file=sys.stderr)
        row = with_quick_grid(ROWS[name]) if arguments.quick_grids else ROWS[name]
        try:
            if row.data is not None:
                find(arguments.folders, row.data)
            measured = row.measure(arguments.folders, arguments.repeats)
            results[name] = measured | {"gemm_rate": machine["gemm_rate"]}
        except (MissingDataError, JobError) as error:
            print(f"  not measured: {error}", file=sys.stderr)
            failed.append(name)
            continue
        path.write_text(json.dumps(results, indent=1))
        publish()
    if results:
        print(publish())
    if failed:
        sys.exit(f"Not measured: {', '.join(failed)}.")


if __name__ == "__main__":
    main()
