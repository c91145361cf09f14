"""Draws the figures of docs/concepts.md with the library: `make figures`.

The files are transparent, and their mid-tone colours read on a light page and on a dark one.
"""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import matplotlib as mpl
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from numpy.typing import NDArray

from maxmargin import SVC, Perceptron

Points = NDArray[np.float64]
Labels = NDArray[np.int64]

IMAGES = Path(__file__).parent / "images"
INK, BLUE, ORANGE = "#7a818c", "#3d8bdb", "#e07b28"
HALF_WIDTH, HALF_HEIGHT = 3.2, 2.6
STYLE: Any = {
    "axes.edgecolor": INK,
    "axes.linewidth": 0.5,
    "axes.titlesize": 13,
    "font.sans-serif": ["Helvetica", "Arial", "DejaVu Sans"],
    "svg.fonttype": "none",  # text stays text
    "svg.hashsalt": "maxmargin",  # the same ids in every run
    "text.color": INK,
}


def clouds(*, spread: float, seed: int) -> tuple[Points, Labels]:
    y = np.repeat([-1, 1], 20)
    noise = np.random.default_rng(seed).normal(scale=spread, size=(len(y), 2))
    return np.outer(y, [1.2, 0.7]) + noise, y


def disc_and_ring(*, spread: float, seed: int) -> tuple[Points, Labels]:
    random = np.random.default_rng(seed)
    y = np.repeat([-1, 1], [24, 40])
    angle = random.uniform(0, 2 * np.pi, len(y))
    radius = np.where(y > 0, 1.85, 0.65) + random.normal(scale=spread, size=len(y))
    return np.column_stack([radius * np.cos(angle), radius * np.sin(angle)]), y


def draw_rows(axes: Axes, x: Points, y: Labels, title: str) -> None:
    for label, colour, marker in ((-1, BLUE, "o"), (1, ORANGE, "^")):
        axes.plot(*x[y == label].T, marker, color=colour, markersize=5, markeredgewidth=0)
    axes.set(xlim=(-HALF_WIDTH, HALF_WIDTH), ylim=(-HALF_HEIGHT, HALF_HEIGHT))
    axes.set(title=title, xticks=[], yticks=[], aspect="equal")


def draw_level(axes: Axes, model: SVC | Perceptron, level: int) -> None:
    """Draws where the decision value is `level`: solid for the boundary, dashed for a margin."""
    across, up = np.meshgrid(
        np.linspace(-HALF_WIDTH, HALF_WIDTH, 120), np.linspace(-HALF_HEIGHT, HALF_HEIGHT, 100)
    )
    values = model.decision_function(np.column_stack([across.ravel(), up.ravel()]))
    width, style = (0.9, "dashed") if level else (1.8, "solid")
    grid = values.reshape(across.shape)
    axes.contour(across, up, grid, [level], colors=INK, linewidths=width, linestyles=style)


def draw_svm(
    axes: Axes, model: SVC, x: Points, y: Labels, title: str, *, margins: bool = True
) -> None:
    model.fit(x, y)
    for level in (-1, 0, 1) if margins else (0,):
        draw_level(axes, model, level)
    axes.plot(*x[model.support_].T, "o", color=INK, markerfacecolor="none", markersize=10)
    draw_rows(axes, x, y, title.format(n=len(model.support_)))


def margin(left: Axes, right: Axes) -> None:
    x, y = clouds(spread=0.5, seed=10)
    for seed in range(3):
        draw_level(left, Perceptron(seed=seed).fit(x, y), 0)
    draw_rows(left, x, y, "Three perceptrons")
    draw_svm(right, SVC(kernel="linear", hard_margin=True), x, y, "The widest margin")


def soft_margin(left: Axes, right: Axes) -> None:
    x, y = clouds(spread=0.9, seed=5)
    for axes, cost in ((left, 0.05), (right, 100)):
        draw_svm(axes, SVC(kernel="linear", C=cost), x, y, f"C = {cost}")


def support_vectors(left: Axes, right: Axes) -> None:
    x, y = clouds(spread=0.9, seed=5)
    model = SVC(kernel="linear")
    draw_svm(left, model, x, y, f"Fitted on all {len(y)} rows")
    kept = model.support_
    draw_svm(right, SVC(kernel="linear"), x[kept], y[kept], "Fitted on the {n} support vectors")


def kernels(left: Axes, right: Axes) -> None:
    x, y = disc_and_ring(spread=0.2, seed=1)
    quadratic = SVC(kernel="poly", degree=2, coef0=1, C=10)
    draw_svm(left, quadratic, x, y, "Polynomial kernel, degree 2")
    draw_svm(right, SVC(gamma=0.5, C=10), x, y, "RBF kernel")


def gamma(left: Axes, right: Axes) -> None:
    x, y = disc_and_ring(spread=0.4, seed=4)
    for axes, value in ((left, 0.2), (right, 10)):
        title = f"γ = {value}: {{n}} support vectors"
        draw_svm(axes, SVC(gamma=value, C=10), x, y, title, margins=False)


def save(draw: Callable[[Axes, Axes], None]) -> None:
    figure = Figure(figsize=(7, 3.25), layout="constrained")
    draw(*figure.subplots(1, 2))
    path = IMAGES / f"{draw.__name__.replace('_', '-')}.svg"
    figure.savefig(path, transparent=True, metadata={"Creator": None, "Date": None})


if __name__ == "__main__":
    with mpl.rc_context(STYLE):
        for drawing in (margin, soft_margin, support_vectors, kernels, gamma):
            save(drawing)
