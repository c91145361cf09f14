"""Partial dependence: the mean output of typical rows, when one column is set to each value."""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from maxmargin.data.classes import class_index
from maxmargin.data.matrices import Floats, Matrix, to_dense
from maxmargin.data.tables import Categorical, Column, Data, Dates, NameIndex, Table, Tags, Times
from maxmargin.errors import InvalidInputError, listed, nearest, quoted
from maxmargin.explanation.mixing import mixed, only_column
from maxmargin.explanation.outputs import outputs_for, unit_of
from maxmargin.explanation.typical import N_TYPICAL, all_typical_of
from maxmargin.model import Model
from maxmargin.preprocessing.profile import LEVELS, MAX_COLUMNS, Profile
from maxmargin.runtime.chunks import row_chunks

DEFAULT_TOP, MAX_TOP = 10, 100
MAX_CATEGORIES = 30
COST = 4e9  # multiply-adds for one column, unless the fewest typical rows need more
MAX_GIVEN_ROWS = 2000
SPREAD = (0.1, 0.9)


class Grid(NamedTuple):
    cells: Column
    fields: dict[str, Any]  # its `values` and `shares`


def effects(
    model: Model,
    column: str | None = None,
    top: int = DEFAULT_TOP,
    label: Any = None,
    data: Data | None = None,
) -> list[dict[str, Any]]:
    """With `data`, up to 2,000 of its rows stand in for the typical ones."""
    if data is None:
        rows = all_typical_of(model)
        rows = rows[: max(N_TYPICAL, int(COST / (2 * len(LEVELS) * model.estimator.row_cost + 1)))]
    else:
        chosen = np.random.default_rng(0).permutation(data.shape[0])[:MAX_GIVEN_ROWS]
        rows = model.preprocessor.encode_columns(data[np.sort(chosen)], [])
    if model.profile is None:
        raise model.needs_retraining(f"profile, which up to {MAX_COLUMNS:,} columns get")
    columns = _top_columns(model)[:top] if column is None else [_place_of(model, column)]
    return [_effect(model, model.profile, at, rows, label) for at in columns]


def _has_values(model: Model, at: int) -> bool:
    assert model.profile is not None
    is_text = model.preprocessor.encoder_of(at).type_name == "text"
    return not is_text and bool(model.profile.counts[at, :-1].any())


def _top_columns(model: Model) -> list[int]:
    place_of = {name: at for at, name in enumerate(model.features)}
    names = [item["name"] for item in model.importance["items"]] if model.importance else place_of
    return [place_of[name] for name in names if _has_values(model, place_of[name])]


def _place_of(model: Model, column: str) -> int:
    if (name := NameIndex(model.features).find(column)) is None:
        near = nearest(column, model.features)
        hint = f"Did you mean {quoted(near)}?" if near else f"It has {listed(model.features, 30)}."
        detail = f"The model has no column {quoted(column)}. {hint}"
        raise InvalidInputError(detail, code="unknown_column")
    if not _has_values(model, at := model.features.index(name)):
        raise InvalidInputError(
            f"Column {quoted(name)} is free text or empty, so it has no values to go along. Ask "
            "explain about single rows.",
            code="not_explainable",
        )
    return at


def _effect(model: Model, profile: Profile, at: int, rows: Matrix, label: Any) -> dict[str, Any]:
    encoder, n_rows = model.preprocessor.encoder_of(at), rows.shape[0]
    is_named = issubclass(encoder.column_class, Categorical)
    grid = _categories(model, profile, at, rows) if is_named else _numbers(model, profile, at)
    settings = model.preprocessor.encode_columns(_with_column(model, at, grid.cells), [])
    which, own = np.divmod(np.arange(len(grid.cells) * n_rows), n_rows)
    parts = [
        outputs_for(model, mixed(model, settings[which[part]], rows[own[part]], only_column(at)))
        for part in row_chunks(len(own), cells=rows.size / n_rows + settings.size / len(grid.cells))
    ]
    outputs, about = _chosen(model, np.concatenate(parts), label)
    outputs = outputs.reshape(len(grid.cells), n_rows, *outputs.shape[1:])
    low, high = np.quantile(outputs, SPREAD, axis=1).tolist()
    return {
        "name": model.preprocessor.name_of(at),
        "type": encoder.type_name,
        "unit": unit_of(model),
        **about,
        **grid.fields,
        "predictions": outputs.mean(axis=1).tolist(),
        "low": low,
        "high": high,
    }


def _chosen(model: Model, outputs: Floats, label: Any) -> tuple[Floats, dict[str, Any]]:
    """Keeps the asked or the positive class's output, and else all, and says which they are."""
    if (classes := model.classes_) is None:
        if label is not None:
            detail = "This model has no classes: leave label out."
            raise InvalidInputError(detail, code="invalid_parameter")
        return outputs[:, 0], {}
    number = getattr(model.estimator, "positive_number_", None)
    if (number := number if label is None else class_index(classes, label, "label")) is None:
        return outputs, {"classes": classes.tolist()}
    return outputs[:, number], {"label": classes.item(number)}


def _numbers(model: Model, profile: Profile, at: int) -> Grid:
    """Takes the training quantiles, and where no two are equal, the points between them too."""
    edges, counts = profile.edges[at], profile.counts[at]
    values = np.unique(edges)
    if len(values) == len(edges):
        middles = edges[:-1] / 2 + edges[1:] / 2
        values = np.union1d(values, middles if (edges % 1).any() else np.floor(middles))
    up_to = np.interp(values, edges, counts[: len(edges)].cumsum())
    shares = np.diff([0, *up_to[:-1], counts[:-1].sum()]) / counts.sum()
    fields = {"values": values.tolist(), "shares": shares.tolist()}
    if not issubclass(kind := (encoder := model.preprocessor.encoder_of(at)).column_class, Dates):
        return Grid(values, fields)
    texts = list(map(encoder.number_text, values.tolist()))
    cells = kind(values / 24 if kind is Times else values)
    return Grid(cells, fields | {"values": texts, "positions": values.tolist()})


def _categories(model: Model, profile: Profile, at: int, rows: Matrix) -> Grid:
    """The profile has counted the commonest categories. The rows at hand tell of any others."""
    encoder, start = model.preprocessor.encoder_of(at), model.preprocessor.block_start(at)
    names = [suffix.removeprefix("=") for suffix in encoder.suffixes]
    shares = to_dense(rows[:, start : start + len(names)].mean(axis=0, dtype=float)).ravel()
    if encoder.is_nominal:
        is_counted, counts = profile.edges[at] >= 0, profile.counts[at] / profile.counts[at].sum()
        shares[profile.edges[at, is_counted].astype(int)] = counts[: len(LEVELS)][is_counted]
    kept = np.argsort(-shares, kind="stable")[:MAX_CATEGORIES]
    values = [names[place] for place in kept.tolist()]
    cells = (Categorical if encoder.is_nominal else Tags).from_cells(values, case_sensitive=True)
    return Grid(cells, {"values": values, "shares": shares[kept].tolist()})


def _with_column(model: Model, at: int, cells: Column) -> Data:
    if model.preprocessor.names is None:
        x = np.zeros((len(cells), model.preprocessor.n_features))
        x[:, at] = cells
        return x
    blank = model.reader.blank_row()[np.zeros(len(cells), np.intp)]
    name = model.preprocessor.name_of(at)
    if isinstance(blank, Table):
        return replace(blank, columns=blank.columns | {name: cells})
    blank[:, at] = cells  # a table of plain numbers is read as a matrix
    return blank
