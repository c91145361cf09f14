"""The two plots that colour an area: a confusion matrix, and the answers over two columns."""

import warnings
from typing import Any

import numpy as np

from maxmargin.errors import InvalidInputError, listed
from maxmargin.plots.drawing import Plot, literal, new_plot
from maxmargin.review.charts import COLOURS, Json, short

MAX_CLASSES, MAX_POINTS, N_STEPS = 15, 1500, 120


def confusion(scores: Json) -> Plot:
    counts = np.array(scores["confusion_matrix"]) / scores.get("repeats", 1)
    shares = counts / np.maximum(counts.sum(axis=1, keepdims=True), 1e-9)
    errors = counts.sum(axis=0) + counts.sum(axis=1) - 2 * counts.diagonal()
    kept = np.sort(np.argsort(-errors, kind="stable")[:MAX_CLASSES])
    names = [literal(short(scores["per_class"][at]["label"])) for at in kept]
    side = 4.4 + 0.3 * len(kept)
    figure, (axes,) = new_plot(size=(side + 1, side))
    image = axes.imshow(shares[np.ix_(kept, kept)], cmap="Blues", vmin=0, vmax=1)
    for (row, column), count in np.ndenumerate(counts[np.ix_(kept, kept)].round()):
        colour = "white" if shares[kept[row], kept[column]] > 0.55 else "black"
        axes.text(column, row, f"{count:,.0f}" * bool(count), ha="center", va="center", c=colour)
    axes.set_xticks(range(len(kept)), names, rotation=45, ha="right", rotation_mode="anchor")
    axes.set_yticks(range(len(kept)), names)
    which = f" of the {len(kept)} most confused classes" * (len(kept) < len(counts))
    axes.set(title=f"Confusion{which}", xlabel="Predicted", ylabel="True")
    figure.colorbar(image, label="Share of the true class", shrink=0.7)
    return figure


def boundary(model: Any, features: list[str], names: list[str], classes: list[Any] | None) -> Plot:
    places = [features.index(name) for name in names if name in features]
    vectors = list({one["row"]: one for one in model.support_vectors(include="features")}.values())
    vectors = vectors[:: 1 + len(vectors) // MAX_POINTS]
    cells = [[_cell(one["features"], features[at], at) for at in places] for one in vectors]
    if len(places) != 2 or not cells or any(isinstance(one, str) for two in cells for one in two):
        raise InvalidInputError(
            f"A boundary needs support vectors, and two numeric columns of {listed(features)}.",
            code="invalid_parameter",
        )
    points = np.array(cells, float)
    low, high = np.nanmin(points, axis=0), np.nanmax(points, axis=0)
    room = np.where(high > low, (high - low) / 10, 1)
    grid = np.meshgrid(*np.linspace(low - room, high + room, N_STEPS).T)
    rows = np.full((N_STEPS**2, len(features)), None)
    rows[:, places] = np.column_stack([part.ravel() for part in grid])
    with warnings.catch_warnings(action="ignore", category=UserWarning):  # of the grid's corners
        answers = np.asarray(model.predict(rows.tolist())).reshape(N_STEPS, N_STEPS)
        is_one_machine = classes is not None and len(classes) == 2 and len(model.machines()) == 1
        values = model.decision_values(rows.tolist()) if is_one_machine else None
    figure, (axes,) = new_plot(size=(7, 5))
    if classes is None:
        figure.colorbar(axes.contourf(*grid, answers, alpha=0.7), label="Prediction")
        axes.scatter(*points.T, s=8, c="black", label="Support vectors")
    for number, label in enumerate(classes or ()):
        colour, own = COLOURS[number % len(COLOURS)], [one["label"] == label for one in vectors]
        axes.contourf(*grid, 1.0 * (answers == label), [0.5, 1.5], colors=[colour], alpha=0.18)
        axes.scatter(*points[own].T, s=14, c=colour, label=f" {literal(short(label))}")
    if values is not None:
        axes.contour(*grid, values.reshape(N_STEPS, N_STEPS), [-1, 1], colors="0.3", linestyles=":")
    held = ",\nwith the other columns missing, and so imputed" * (len(features) > 2)
    axes.set(xlabel=literal(short(names[0])), ylabel=literal(short(names[1])))
    axes.set_title(f"Answers and support vectors{held}")
    if len(classes or ()) <= MAX_CLASSES:
        figure.legend(loc="outside lower center", ncols=4, frameon=False)
    return figure


def _cell(row: Any, name: str, at: int) -> Any:
    if not isinstance(row, dict):
        return row[at]
    if name in row:
        return row[name]
    return dict(zip(row["indices"], row["values"], strict=True)).get(at, 0)
