"""Draws charts with matplotlib."""

import io
from collections.abc import Sequence
from typing import Any

import numpy as np

from maxmargin.errors import InvalidInputError
from maxmargin.review.charts import COLOURS, GREY, Bars, Chart, Lines

try:
    from matplotlib.figure import Figure
except ImportError:
    raise InvalidInputError(
        "Plots need matplotlib, which is not installed. Install the extra: pip install '.[plots]' "
        "in the clone.",
        code="missing_extra",
    ) from None

STYLES: dict[str, Any] = {
    "line": {},
    "marked": {"marker": "o", "markersize": 4},
    "points": {"marker": ".", "linestyle": "", "alpha": 0.4, "color": GREY, "zorder": 1},
    "guide": {"linestyle": "--", "color": GREY, "linewidth": 1},
}


class Plot(Figure):
    """A notebook shows it, though pyplot does not know of it."""

    def _repr_png_(self) -> bytes:
        self.savefig(content := io.BytesIO(), format="png")
        return content.getvalue()


def literal(text: str) -> str:
    """matplotlib would take what is between two dollar signs for a formula."""
    return text.replace("$", r"\$")


def new_plot(count: int = 1, size: tuple[float, float] = (6.4, 4.4)) -> tuple[Plot, list[Any]]:
    n_columns = min(count, 2 if count == 4 else 3)
    n_rows = -(-count // n_columns)
    figure = Plot((size[0] * n_columns, size[1] * n_rows), layout="constrained")
    return figure, [figure.add_subplot(n_rows, n_columns, at + 1) for at in range(count)]


def draw(charts: Sequence[Chart]) -> Plot:
    figure, all_axes = new_plot() if len(charts) == 1 else new_plot(len(charts), (4.6, 3.2))
    last_named: set[str] = set()
    for chart, axes in zip(charts, all_axes, strict=True):
        drawn = _lines(chart, axes) if isinstance(chart, Lines) else _bars(chart, axes)
        axes.set(title=literal(chart.title), xlabel=literal(chart.x_label), axisbelow=True)
        axes.spines[["top", "right"]].set_visible(False)
        named = {
            literal(one.name): it for one, it in zip(chart.series, drawn, strict=True) if one.name
        }
        if named and (len(charts) == 1 or named.keys() != last_named):
            axes.legend(named.values(), named.keys(), fontsize="small")
        last_named = set(named)
    return figure


def _padded(limits: tuple[float, float]) -> tuple[float, float]:
    room = (limits[1] - limits[0]) / 30 or 0.5
    return limits[0] - room, limits[1] + room


def _lines(chart: Lines, axes: Any) -> list[Any]:
    drawn = []
    for at, one in enumerate(chart.series):
        style = {"color": COLOURS[at % len(COLOURS)]} | STYLES[one.style]
        drawn += axes.plot(one.places, one.values, **style)
        if one.ranges:
            axes.fill_between(one.places, *one.ranges, color=style["color"], alpha=0.15, lw=0)
    on_axis = {"transform": axes.get_xaxis_transform(), "color": "black"}
    axes.vlines(chart.rug, 0, 0.04, **on_axis)
    axes.set(ylabel=literal(chart.y_label), ylim=chart.limits and _padded(chart.limits))
    if chart.ticks:
        axes.set_xticks(*zip(*chart.ticks, strict=True))
    axes.grid(color="0.9")
    return drawn


def _bars(chart: Bars, axes: Any) -> list[Any]:
    rows, drawn = np.arange(len(chart.names)), []
    for one, colour in zip(chart.series, COLOURS, strict=False):
        if chart.limits:
            drawn += axes.plot(one.values, rows, "o", color=colour, zorder=3)
        else:
            colours = [COLOURS[value < 0] for value in one.values]
            drawn.append(axes.barh(rows, one.values, 0.65, color=colours))
        if one.ranges:
            axes.hlines(rows, *one.ranges, color="0.25", linewidth=1)
    axes.set_yticks(rows, map(literal, chart.names))
    axes.set(
        ylim=(max(len(rows), 4 * (not chart.limits)) - 0.4, -0.6),
        xlim=chart.limits and _padded(chart.limits),
    )
    axes.grid(axis="x", color="0.9")
    return drawn
