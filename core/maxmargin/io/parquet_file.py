"""Reads Parquet files and frames, whose columns have types of their own."""

from itertools import groupby
from operator import attrgetter

import polars as pl

from maxmargin.data.cell_values import EXACT_POINT
from maxmargin.data.frames import plain_column
from maxmargin.errors import InvalidInputError
from maxmargin.io.reading import Reading, Request, as_table
from maxmargin.io.unpacking import check_unpacked_size
from maxmargin.tables.cells import Cells
from maxmargin.tables.contents import TableContents
from maxmargin.tables.numbers import DecimalMark, choose_decimal
from maxmargin.tables.schemas import ColumnType, LabelType
from maxmargin.tables.typed_cells import check_extent, leave_out_nested, set_label_types

TEXT_TYPES = (pl.String, pl.Categorical, pl.Enum)
TAGS = pl.List(pl.String)


def read(request: Request) -> Reading:
    try:
        return Reading(read_frame(request, _load(request)), {})
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError) as error:
        reason = str(error).partition("\n")[0].replace(str(request.path), "the upload")
        raise InvalidInputError(
            f"The file is not Parquet, or is damaged or cut short: {reason}", code="invalid_file"
        ) from None


def _load(request: Request) -> pl.DataFrame:
    """Sizes are checked first, since a few bytes of Parquet can stand for any number of cells."""
    scan = pl.scan_parquet(request.path, glob=False, hive_partitioning=False)
    if not (dtypes := scan.collect_schema().dtypes()):
        return pl.DataFrame()
    check_extent(scan.select(pl.len()).collect().item(), len(dtypes), request.limits)
    if any(dtype in (*TEXT_TYPES, TAGS) for dtype in dtypes):
        texts = pl.nth([at for at, dtype in enumerate(dtypes) if dtype in TEXT_TYPES])
        lengths = [
            cells.str.len_bytes().cast(pl.Int64).sum()
            for cells in (texts.cast(pl.String), pl.col(TAGS).list.join(", "))
        ]
        sizes = scan.select(lengths).collect(engine="streaming").row(0)
        check_unpacked_size(sum(sizes), request.limits)
    return without_nested(scan, request).collect()


def without_nested(frame: pl.LazyFrame, request: Request) -> pl.LazyFrame:
    schema = frame.collect_schema()
    nested = {
        name: None
        for name, dtype in schema.items()
        if (dtype.is_nested() and dtype != TAGS) or dtype == pl.Binary
    }
    if nested:
        leave_out_nested(list(nested), len(schema), request.notices)
    return frame.select(pl.nth([at for at, name in enumerate(schema) if name not in nested]))


def read_frame(request: Request, frame: pl.DataFrame) -> TableContents:
    columns = frame.get_columns()
    decimal = request.decimal
    # Only text can show a decimal mark, so the numbers need not be parsed to choose it.
    if (
        not decimal
        and len(frame)
        and (texts := [one for one in columns if one.dtype in TEXT_TYPES])
    ):
        names, cells = [column.name for column in texts], _as_cells(texts, EXACT_POINT)
        decimal = choose_decimal(names, cells, request.rules, None, request.notices)
    decimal = decimal or DecimalMark(".", is_known=False)
    cells, declared = _as_cells(columns, decimal.mark), list(map(_declared_type, frame.dtypes))
    table = as_table(request, frame.columns, cells, declared=declared, decimal=decimal)
    set_label_types(table.columns, map(_label_type, frame.dtypes))
    return table


def _as_cells(columns: list[pl.Series], decimal: str) -> Cells:
    """Neighbours of one type are converted together, which a wide table needs."""
    # The names are dropped, since polars would read one such as "^a$" as a pattern.
    runs = groupby((column.alias("") for column in columns), key=attrgetter("dtype"))
    texts = [_as_text(plain_column(pl.concat(run)), decimal) for _, run in runs]
    return Cells.of_stacked(
        pl.concat([pl.Series(dtype=pl.String), *texts], rechunk=True), len(columns)
    )


def _as_text(column: pl.Series, decimal: str) -> pl.Series:
    if column.dtype == TAGS:
        return column.list.join(", ").replace("", None)
    if column.dtype.is_float():
        text = column.fill_nan(None).cast(pl.String).str.strip_suffix(".0")
    elif column.dtype.is_decimal():
        text = column.cast(pl.String).str.replace(r"\.0+$", "")
    else:  # a frame's column of mixed types may have typed numbers among its text
        return column.cast(pl.String).str.replace(EXACT_POINT, decimal, literal=True)
    return text if decimal == "." else text.str.replace(".", decimal, literal=True)


def _declared_type(dtype: pl.DataType) -> ColumnType | None:
    return "duration" if dtype == pl.Duration else "tags" if dtype == TAGS else None


def _label_type(dtype: pl.DataType) -> LabelType | None:
    return "text" if dtype in TEXT_TYPES else "boolean" if dtype == pl.Boolean else None
