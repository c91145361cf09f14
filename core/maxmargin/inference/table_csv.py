"""Sends a table that is kept as Parquet as CSV, in which text stays text."""

from collections.abc import Iterator
from pathlib import Path

import orjson
import polars as pl

CSV_BATCH_CELLS = 200_000
# A spreadsheet runs a cell that starts so, unless all of it is a number.
FORMULA = r"^\s*[=+\-@\t\r＝＋－＠]"
NUMBER = r"^[+-]?[0-9]+([.,][0-9]+)*([eE][+-]?[0-9]+)?$"


def count_cells(path: Path) -> int:
    table = pl.scan_parquet(path, glob=False)
    return int(table.select(pl.len()).collect().item()) * len(table.collect_schema())


def as_csv(path: Path) -> Iterator[str]:
    table = pl.scan_parquet(path, glob=False)
    names = table.collect_schema().names()
    header = pl.DataFrame([[name] for name in _escape_formulas(pl.Series(names))])
    yield header.write_csv(include_header=False)
    for batch in table.collect_batches(chunk_size=max(1, CSV_BATCH_CELLS // len(names))):
        yield pl.DataFrame(list(map(_for_csv, batch))).write_csv(include_header=False)


def _for_csv(column: pl.Series) -> pl.Series:
    if column.dtype == pl.List:  # as JSON, since a label may hold any separator
        return pl.Series(
            column.name, [orjson.dumps(labels).decode() for labels in column.to_list()]
        )
    return _escape_formulas(column) if column.dtype == pl.String else column


def _escape_formulas(texts: pl.Series) -> pl.Series:
    """Adds a leading apostrophe, which makes a spreadsheet take the cell as text."""
    risky = texts.str.contains(FORMULA) & ~texts.str.contains(NUMBER)
    return ("'" + texts).zip_with(risky.fill_null(False), texts).alias(texts.name)
