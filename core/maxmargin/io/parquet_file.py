"""Parquet, whose columns have types of their own."""

from itertools import groupby
from operator import attrgetter

import polars as pl

from maxmargin.errors import InvalidInputError
from maxmargin.io.reading import Reading, Request, as_table
from maxmargin.io.unpacking import check_unpacked_size
from maxmargin.tables.cells import Cells
from maxmargin.tables.numbers import EXACT_POINT
from maxmargin.tables.schemas import LabelType
from maxmargin.tables.typed_cells import check_extent, leave_out_nested, set_label_types

TEXT_TYPES = (pl.String, pl.Categorical, pl.Enum)


def read(request: Request) -> Reading:
    try:
        frame = _plain_columns(request)
        cells = _as_cells(frame)
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError) as error:
        reason = str(error).partition("\n")[0].replace(str(request.path), "the upload")
        raise InvalidInputError(
            f"The file is not Parquet, or is damaged or cut short: {reason}", code="invalid_file"
        ) from None
    table = as_table(request, frame.columns, cells)
    set_label_types(table.columns, map(_label_type, frame.dtypes))
    return Reading(table, {})


def _plain_columns(request: Request) -> pl.DataFrame:
    """Sizes are checked first, since a few bytes of Parquet can stand for any number of cells."""
    scan = pl.scan_parquet(request.path, glob=False, hive_partitioning=False)
    if not (schema := list(scan.collect_schema().items())):
        return pl.DataFrame()
    check_extent(scan.select(pl.len()).collect().item(), len(schema), request.limits)
    plain = [
        at for at, (_, dtype) in enumerate(schema) if not (dtype.is_nested() or dtype == pl.Binary)
    ]
    nested = [schema[at][0] for at in sorted({*range(len(schema))} - {*plain})]
    leave_out_nested(nested, len(schema), request.notices)
    if texts := [at for at in plain if schema[at][1] in TEXT_TYPES]:
        lengths = pl.nth(texts).cast(pl.String).str.len_bytes().cast(pl.Int64).sum()
        sizes = scan.select(lengths).collect(engine="streaming").row(0)
        check_unpacked_size(sum(sizes), request.limits)
    return scan.select(pl.nth(plain)).collect()


def _as_cells(frame: pl.DataFrame) -> Cells:
    """Neighbours of one type are converted together, which a wide table needs."""
    # Unnamed, since polars would read a name such as "^a$" as a pattern.
    columns = (column.alias("") for column in frame.get_columns())
    texts = [_as_text(pl.concat(run)) for _, run in groupby(columns, key=attrgetter("dtype"))]
    stacked = pl.concat([pl.Series(dtype=pl.String), *texts], rechunk=True)
    return Cells.of_stacked(stacked, frame.width)


def _as_text(column: pl.Series) -> pl.Series:
    if isinstance(dtype := column.dtype, pl.Datetime):
        in_utc = column.dt.convert_time_zone("UTC") if dtype.time_zone else column
        return in_utc.dt.to_string("%Y-%m-%dT%H:%M:%S%.f")
    if dtype == pl.Duration:
        return _as_text(column.dt.total_seconds(fractional=True))
    text = (column.fill_nan(None) if dtype.is_float() else column).cast(pl.String)
    if dtype.is_numeric():
        return text.str.replace(r"\.0+$", "").str.replace(".", EXACT_POINT, literal=True)
    return text


def _label_type(dtype: pl.DataType) -> LabelType | None:
    return "text" if dtype in TEXT_TYPES else "boolean" if dtype == pl.Boolean else None
