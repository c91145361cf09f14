"""Prints, as Markdown, each side's error as a ratio to CatBoost's."""

import argparse
import warnings
from collections.abc import Iterable, Iterator
from functools import partial
from pathlib import Path

from benchmarks.accuracy import shapes
from benchmarks.accuracy.comparison import Result, Sides, compare, splits, summary
from benchmarks.accuracy.sets import ASIDE, LARGE, ONLY_BY_NAME, SETS, DataSet, indexed
from benchmarks.accuracy.sides import catboost, lightgbm, ours
from maxmargin.errors import MaxmarginWarning
from maxmargin.runtime.threads import usable_cpus


def row_count(text: str) -> int | None:
    return None if text == "all" else int(text)


def make_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.accuracy", description=__doc__)
    add = parser.add_argument
    add("folders", nargs="+", type=Path, help="they hold the data, at any depth")
    add("--only", nargs="+", metavar="NAME")
    add("--rows", type=row_count, default=6000, help="to train on; all takes the large tables")
    add("--splits", type=int, help="by default 3 of a small table, and else 1")
    add("--best", type=float, metavar="SECONDS", help="also the best search, with this limit")
    add("--aside", action=argparse.BooleanOptionalAction, help="only, or not, those set aside")
    add("--shapes", action="store_true", help="wide rows, text and images instead, with no peers")
    add("--threads", type=int, default=usable_cpus(), help="for each side")
    return parser


def print_table(rows: Iterable[dict[str, str]]) -> None:
    for number, cells in enumerate(rows):
        if number == 0:
            print(f"| {' | '.join(cells)} |\n{'|---' * len(cells)}|")
        print(f"| {' | '.join(cells.values())} |", flush=True)
    print()


def compare_tables(args: argparse.Namespace, sets: dict[str, DataSet]) -> None:
    usual = LARGE if args.rows is None else [name for name in sets if name not in ONLY_BY_NAME]
    names = args.only or (ASIDE if args.aside else usual)
    names = [name for name in names if args.aside in (None, name in ASIDE)]
    sides: Sides = {"Default": partial(ours, threads=args.threads)}
    if args.best:
        sides["Best"] = partial(ours, threads=args.threads, search="best", time_limit_s=args.best)
    sides["LightGBM"] = partial(lightgbm, threads=args.threads)
    sides["CatBoost"] = partial(catboost, threads=args.threads)
    # All are read first, so that a missing file ends the run at once.
    tables = {name: sets[name].read(args.folders) for name in sorted(names, key=ASIDE.__contains__)}
    results: list[Result] = []

    def rows() -> Iterator[dict[str, str]]:
        for name, table in tables.items():
            parts = splits(table, args.rows, args.splits, is_regression=sets[name].is_regression)
            results.append(compare(name, list(parts), sides))
            yield results[-1].cells()

    print_table(rows())
    print_table(summary(results))


def main() -> None:
    args = (parser := make_parser()).parse_args()
    sets = {} if args.shapes else indexed(args.folders) | SETS
    known = list(sets or shapes.SHAPES)
    if not set(args.only or ()) <= set(known):
        parser.error(f"--only takes these names: {', '.join(known)}")
    warnings.simplefilter("ignore", MaxmarginWarning)
    if args.shapes:
        print_table(shapes.measure(name, args.folders, args.threads) for name in args.only or known)
    else:
        compare_tables(args, sets)


if __name__ == "__main__":
    main()
