"""A table's cells as text, in memory or in a Parquet file, read a few columns at a time.

The file has a column for each of the table's, named by its position, since Polars would read a
user's "*" as a pattern. From format 2 on, a wide table is *stacked* instead: its columns follow one
another in a single one, since Polars and Parquet spend more on a column than on its few cells.
"""

import shutil
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import chain
from pathlib import Path
from typing import Self, cast

import numpy as np
import polars as pl
from polars.io.plugins import register_io_source

STACKED = "cells"
MAX_UNSTACKED_COLUMNS = 256
GROUP_CELLS = 1 << 18
BATCH_CELLS = 1 << 19
MAX_CELLS_IN_MEMORY = 1 << 21


@dataclass(frozen=True)
class Cells:
    frame: pl.LazyFrame  # null where a cell is empty
    n_rows: int
    n_columns: int
    is_stacked: bool
    file: Path | None = None  # one in scratch that already holds the frame

    @classmethod
    def of_stacked(cls, cells: pl.Series, n_columns: int) -> Self:
        n_rows = len(cells) // max(n_columns, 1)
        if n_columns > MAX_UNSTACKED_COLUMNS:
            return cls(cells.to_frame(STACKED).lazy(), n_rows, n_columns, is_stacked=True)
        columns = {str(at): cells.slice(at * n_rows, n_rows) for at in range(n_columns)}
        return cls(pl.LazyFrame(columns), n_rows, n_columns, is_stacked=False)

    @classmethod
    def of_rows(
        cls, rows: Iterable[list[str] | pl.DataFrame], n_columns: int, spill: Path
    ) -> "Cells":
        """A frame has several rows, if the table is not wide. A long table goes to `spill`."""

        def transposed(cells: pl.Series) -> "Cells":
            places = np.arange(len(cells), dtype=np.uint32).reshape(-1, n_columns)
            return cls.of_stacked(cells.rechunk().gather(places.T.ravel()), n_columns)

        if n_columns > MAX_UNSTACKED_COLUMNS:
            batches = cast(Iterable[pl.Series], _batches(rows))
            return transposed(pl.concat([pl.Series(dtype=pl.String), *batches]))
        frames = (
            batch if isinstance(batch, pl.DataFrame) else transposed(batch).frame.collect()
            for batch in _batches(rows)
        )
        held = [pl.DataFrame(schema=dict.fromkeys(positions(n_columns), pl.String))]
        n_rows = 0
        for frame in frames:
            held.append(frame)
            if (n_rows := n_rows + len(frame)) * n_columns > MAX_CELLS_IN_MEMORY:
                n_rows = _write_frames(chain(held, frames), frame.schema, spill)
                return cls(pl.scan_parquet(spill, glob=False), n_rows, n_columns, False, spill)
        return cls(pl.concat(held).lazy(), n_rows, n_columns, is_stacked=False)

    @classmethod
    def open(cls, path: Path, n_rows: int, n_columns: int) -> Self:
        """Reads no cell yet. Polars keeps the file open, so it may be deleted meanwhile."""
        with path.open("rb") as file:
            frame = pl.scan_parquet(file)
        return cls(frame, n_rows, n_columns, STACKED in frame.collect_schema())

    def in_memory(self) -> Self:
        return replace(self, frame=self.frame.collect().lazy(), file=None)

    def save(self, path: Path) -> None:
        """The cells cannot be read afterwards."""
        if self.file is None:
            self.frame.sink_parquet(path, row_group_size=GROUP_CELLS)
        else:
            shutil.move(self.file, path)

    def group_of(self, at: int) -> range:
        """Returns the columns that are read together with this one."""
        size = max(1, GROUP_CELLS // self.n_rows)
        start = at - at % size
        return range(start, min(start + size, self.n_columns))

    def groups(self) -> Iterator[range]:
        return map(self.group_of, range(0, self.n_columns, len(self.group_of(0))))

    def read(self, columns: range) -> pl.Series:
        """Returns the cells of one column after another."""
        if self.is_stacked:
            part = self.frame.slice(columns.start * self.n_rows, len(columns) * self.n_rows)
        else:
            part = self.frame.select(list(map(str, columns)))
        return pl.concat(part.collect().get_columns(), rechunk=True)

    def head(self, n_rows: int) -> Self:
        if n_rows >= self.n_rows:
            return self
        if self.is_stacked:
            frame = self.frame.filter(pl.int_range(pl.len()) % self.n_rows < n_rows)
        else:
            frame = self.frame.head(n_rows)
        return type(self)(frame.collect().lazy(), n_rows, self.n_columns, self.is_stacked)

    def select(self, columns: Sequence[int]) -> Self:
        """`columns` are in ascending order."""
        if len(columns) == self.n_columns:
            return self
        if self.is_stacked:
            kept = np.isin(np.arange(self.n_columns), columns).repeat(self.n_rows)
            return self.of_stacked(self.read(range(self.n_columns)).filter(kept), len(columns))
        named = (pl.nth(at).alias(str(place)) for place, at in enumerate(columns))
        return type(self)(self.frame.select(named), self.n_rows, len(columns), is_stacked=False)


def positions(n_columns: int) -> list[str]:
    return list(map(str, range(n_columns)))


def _batches(rows: Iterable[list[str] | pl.DataFrame]) -> Iterator[pl.Series | pl.DataFrame]:
    """Python's strings take several times the memory of Polars'."""
    cells: list[str] = []
    for row in chain(rows, [pl.DataFrame()]):
        if isinstance(row, list):
            cells += row
        if cells and (len(cells) >= BATCH_CELLS or not isinstance(row, list)):
            batch = pl.Series(cells, dtype=pl.String)
            yield batch.set(batch == "", None)
            cells = []
        if not isinstance(row, list) and len(row):
            yield row


def _write_frames(frames: Iterator[pl.DataFrame], schema: pl.Schema, path: Path) -> int:
    """Returns the number of rows."""
    lengths: list[int] = []
    errors: list[Exception] = []

    def source(*_: object) -> Iterator[pl.DataFrame]:
        try:
            for frame in frames:
                lengths.append(len(frame))
                yield frame
        except Exception as error:  # Polars would pass on only its text
            errors.append(error)

    # Repeated cells are stored once anyway. Packing the rest would add a fifth to the time.
    register_io_source(source, schema=schema).sink_parquet(
        path, compression="uncompressed", statistics=False, row_group_size=GROUP_CELLS // 8
    )
    if errors:
        raise errors[0]
    return sum(lengths)
