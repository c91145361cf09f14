"""Refuses, before anything is encoded or fitted, a training that is too wide or too large."""

from typing import Any

from scipy import sparse

from maxmargin.data.tables import Categorical, Data, Table
from maxmargin.errors import InvalidInputError, advised, quoted
from maxmargin.formulations.solver_choice import STREAMED
from maxmargin.runtime.limits import Limits
from maxmargin.runtime.memory import MB, machine_memory

RELEVANCE_MACHINES = ("rvc", "rvr")
FLOAT32, FLOAT64 = 4, 8


def check_one_hot_width(data: Data, limits: Limits) -> None:
    columns = data.columns.items() if isinstance(data, Table) else ()
    widths = {
        name: len(column.categories) for name, column in columns if type(column) is Categorical
    }
    if (width := sum(widths.values())) > limits.max_one_hot_width:
        widest = max(widths, key=widths.__getitem__)
        cause = (
            f"The categorical columns make {width:,} one-hot features, above the "
            f"{limits.max_one_hot_width:,} that MAXMARGIN_MAX_ONE_HOT_WIDTH allows. Column "
            f"{quoted(widest)} has {widths[widest]:,} categories."
        )
        remedy = "Name it in `ignore`, or merge its rare ones."
        raise InvalidInputError.of(advised("too_many_categories", cause, remedy, columns=[widest]))


def check_memory(data: Data, type_name: str, fields: dict[str, Any], limits: Limits) -> None:
    """Counts only what the fit cannot do without, so that none that would fit is refused."""
    n_rows, n_columns = data.shape
    n_values = n_rows * n_columns
    if not isinstance(data, Table) and sparse.issparse(data):
        n_values = data.size
    value_bytes = FLOAT64 if isinstance(data, Table) else data.dtype.itemsize
    needs = [(n_values * value_bytes, "the data", "Train on fewer rows or columns")]
    if type_name in RELEVANCE_MACHINES:
        remedy = f'Train on a sample, or use "sv{type_name[-1]}", whose memory is bounded'
        needs.append((FLOAT64 * n_rows**2, f"the kernel matrix of {n_rows:,} rows", remedy))
    holds_features = fields.get("n_components") != "auto" and fields.get("solver") != STREAMED
    if count := holds_features and min(fields.get("n_components") or 0, n_rows):
        size = FLOAT32 * n_rows * count + FLOAT64 * count**2
        remedy = 'Lower n_components, or make it "auto" or leave it out: those bound the memory'
        needs.append((size, f"{count:,} components of {n_rows:,} rows", remedy))
    needed_mb = sum(size for size, _, _ in needs) / MB
    if needed_mb > (limit_mb := limits.max_fit_memory_mb or machine_memory() / MB):
        _, cause, remedy = max(needs)
        raise InvalidInputError(
            f"This fit needs at least {needed_mb:,.0f} MB, mostly for {cause}, and a worker has "
            f"{limit_mb:,.0f} MB (MAXMARGIN_MAX_FIT_MEMORY_MB; by default this machine's memory). "
            f"{remedy}.",
            code="out_of_memory",
        )
