"""`maxmargin svm-scale`"""

import sys
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import typer

from maxmargin.errors import listed
from maxmargin.exchange.libsvm.scaling import Range, Ranges
from maxmargin.runtime.chunks import row_chunks
from maxmargin.runtime.files import refuse_to_overwrite, replacing
from maxmargin_service.cli.failure import fail
from maxmargin_service.cli.libsvm.files import MAX_INDEX, read_rows, widened
from maxmargin_service.cli.libsvm.flags import Flag, number, parse

FLAGS = {
    "l": Flag("the features' lower limit", -1, number),
    "u": Flag("the features' upper limit", 1, number),
    "y": Flag("a lower and an upper limit, to scale the targets too", None, number, 2),
    "s": Flag("a file to save the ranges in"),
    "r": Flag("a file of saved ranges to use"),
}


def run(arguments: Sequence[str]) -> None:
    flags, files = parse(arguments, FLAGS, "svm-scale", "data_file")
    if flags["l"] >= flags["u"] or (flags["y"] and flags["y"][0] >= flags["y"][1]):
        fail("A lower limit must be below its upper limit.")
    if flags["r"] and flags["s"]:
        fail("Give either -r or -s.")
    x, labels = read_rows(files[0])
    ranges = Ranges.of(x, flags["l"], flags["u"])
    if flags["y"]:
        ranges = replace(ranges, targets=Range._make([*flags["y"], labels.min(), labels.max()]))
    if flags["s"]:
        refuse_to_overwrite(flags["s"], files[0])
        with replacing(flags["s"]) as draft:
            draft.write_text(ranges.to_text(), "ascii")
    if flags["r"]:
        saved = Ranges.from_text(Path(flags["r"]).read_text("utf-8-sig", "replace"), MAX_INDEX)
        if len(unknown := np.setdiff1d(ranges.indices, saved.indices)):
            warning = f"{flags['r']} has no range for the features {listed(unknown)}"
            typer.echo(f"WARNING: {warning}, so they are left out.", err=True)
        ranges = replace(saved, targets=saved.targets or ranges.targets)

    labels = ranges.targets.scale(labels) if ranges.targets else labels
    x = widened(x, ranges.indices.max(initial=0) + 1)[:, ranges.indices]
    names, n_written = np.array([f"{index}:%g " for index in ranges.indices], object), 0
    for part in row_chunks(len(labels), cells=x.shape[1]):
        scaled = ranges.features.scale(x[part].toarray())
        for label, row, kept in zip(labels[part].tolist(), scaled, scaled != 0, strict=True):
            sys.stdout.write(f"{label:.17g} {''.join(names[kept]) % tuple(row[kept].tolist())}\n")
        n_written += int(np.count_nonzero(scaled))
    if n_written > x.nnz:
        warning = f"{x.nnz:,} values that are not 0 became {n_written:,}"
        typer.echo(f"WARNING: {warning}. With -l 0, sparse counts stay sparse.", err=True)
