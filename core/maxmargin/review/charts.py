"""What each chart shows, made from the figures that a model reports."""

from collections.abc import Sequence
from typing import Any, Literal, NamedTuple, TypeAlias

import numpy as np

from maxmargin.data.targets import label_text
from maxmargin.errors import printable

# Okabe and Ito's colours, which readers with any kind of colour vision can tell apart.
COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9")
GREY = "#777777"
MAX_BARS, MAX_NAME = 12, 30
N_BINS, MAX_TICKS = 10, 4
WORDS = {"roc_auc": "ROC AUC", "r2": "R²", "rmse": "RMSE", "mae": "MAE", "f1": "F1"}
WORDS |= {"macro_f1": "macro F1", "micro_f1": "micro F1"}

Json: TypeAlias = dict[str, Any]
Values: TypeAlias = Sequence[float]


class Series(NamedTuple):
    name: str
    values: Values
    places: Values = ()  # along the x axis; none in `Bars`
    ranges: tuple[Values, Values] | None = None
    style: Literal["line", "marked", "points", "guide"] = "line"


class Lines(NamedTuple):
    title: str
    x_label: str
    y_label: str
    series: list[Series]
    limits: tuple[float, float] | None = None  # of the y axis
    ticks: Sequence[tuple[float, str]] = ()  # of an x axis that is not of plain numbers
    rug: Values = ()  # places that divide the training rows evenly


class Bars(NamedTuple):
    title: str
    x_label: str
    names: list[str]
    series: list[Series]
    limits: tuple[float, float] | None = None  # with them, the values are dots


Chart: TypeAlias = Lines | Bars


def words(code: str) -> str:
    return WORDS.get(code, code.replace("_", " "))


def short(value: object, most: int = MAX_NAME) -> str:
    text = printable(str(value))
    return text if len(text) <= most else f"{text[: most - 1]}…"


def number(value: float) -> str:
    return f"{value:,.0f}" if 1000 <= abs(value) < 1e12 else f"{value + 0.0:.3g}"


def importance(items: list[Json], metric: str) -> Bars:
    items = items[:MAX_BARS]
    values = np.array([item["importance"] for item in items])
    errors = 2 * np.array([item.get("standard_error") or 0 for item in items])
    series = Series(
        "", values.tolist(), ranges=((values - errors).tolist(), (values + errors).tolist())
    )
    label = f"Loss of {words(metric)} when shuffled, ± 2 standard errors"
    return Bars("Importance", label, [short(item["name"]) for item in items], [series])


def effects(items: list[Json], target: Any) -> list[Chart]:
    """All share one scale, so that a weak column looks weak."""
    parts = ("predictions",) if items and "classes" in items[0] else ("predictions", "low", "high")
    ends = [end(item[part]) for item in items for part in parts for end in (np.min, np.max)]
    limits = float(min(ends, default=0)), float(max(ends, default=1))
    return [_effect(item, target, limits) for item in items]


def _effect(item: Json, target: Any, limits: tuple[float, float]) -> Chart:
    is_named = item["type"] in ("categorical", "tags")
    kept = slice(MAX_BARS if is_named else None)
    places = () if is_named else item.get("positions") or item["values"]
    predictions, title = np.array(item["predictions"][kept]), short(item["name"], 50)
    if classes := item.get("classes"):
        moving = np.sort(np.argsort(-np.ptp(predictions, axis=0), kind="stable")[: len(COLOURS)])
        series = [Series(short(classes[at]), predictions[:, at].tolist(), places) for at in moving]
        label = f"Mean {words(item['unit'])}"
    else:
        series = [Series("", predictions.tolist(), places, (item["low"][kept], item["high"][kept]))]
        label = f"Predicted {short(target or 'value')}" if item["unit"] == "target" else ""
        about = f" of {short(item['label'])}" if "label" in item else ""
        label = label or words(item["unit"]).capitalize() + about
    if is_named:
        pairs = zip(item["values"][kept], item["shares"], strict=False)
        names = [f"{short(value, MAX_NAME - 6)} ({share:.0%})" for value, share in pairs]
        return Bars(title, label, names, series, limits)
    ticks = [(places[at], item["values"][at][:10]) for at in (0, -1)] if "positions" in item else []
    if len(places) <= MAX_TICKS and not ticks:
        ticks = [(place, f"{place:.6g}") for place in places]
    shares = np.cumsum(item["shares"])
    rug = np.take(places, shares.searchsorted(np.arange(1, N_BINS) / N_BINS * shares[-1] - 1e-9))
    series = [one._replace(style="marked" if len(places) < N_BINS else "line") for one in series]
    return Lines(title, "", label, series, limits, ticks, rug.tolist())


def _of_classes(curves: Json, kind: str, style: Literal["line", "marked"]) -> list[Series]:
    """Of many classes, those whose ranking is the worst are shown."""
    per_class = sorted(
        curves["per_class"], key=lambda it: np.trapezoid(it["roc"]["y"], it["roc"]["x"])
    )
    return [
        Series(short(one["label"]), one[kind]["y"], one[kind]["x"], style=style)
        for one in per_class[: len(COLOURS)]
    ]


def _titled(title: str, curves: Json) -> str:
    return title + " of the hardest classes" * (len(curves["per_class"]) > len(COLOURS))


def roc(curves: Json) -> Lines:
    series = [*_of_classes(curves, "roc", "line"), _diagonal("Chance", 0, 1)]
    return Lines(_titled("ROC", curves), "False positive rate", "Recall", series, (0, 1))


def precision_recall(curves: Json) -> Lines:
    series = _of_classes(curves, "precision_recall", "line")
    return Lines(_titled("Precision and recall", curves), "Recall", "Precision", series, (0, 1))


def calibration(curves: Json) -> Lines:
    series = _of_classes(curves, "calibration", "marked")
    top = max(max(*one.places, *one.values) for one in series)
    series.append(_diagonal("Ideal", 0, top))
    label = "Mean probability, in bins of equal counts"
    return Lines(_titled("Calibration", curves), label, "Share that has the class", series)


def _diagonal(name: str, low: float, high: float) -> Series:
    return Series(name, (low, high), (low, high), style="guide")


def residuals(curves: Json, target: Any, *, with_rows: bool) -> Lines:
    predicted, actual = (np.array(curves["scatter"][part]) for part in ("predicted", "actual"))
    errors, n_bins = actual - predicted, int(np.clip(len(actual) // N_BINS, 1, N_BINS))
    bins = np.array_split(predicted.argsort(), n_bins)
    places, means = ([float(some[rows].mean()) for rows in bins] for some in (predicted, errors))
    low, high = np.array([np.quantile(errors[rows], (0.1, 0.9)) for rows in bins]).T.tolist()
    series = [Series("Mean, and the middle 80%", means, places, (low, high), "marked")]
    if with_rows:
        series.append(Series("Rows", errors.tolist(), predicted.tolist(), style="points"))
    series.append(Series("", (0, 0), (places[0], places[-1]), style="guide"))
    return Lines("Residuals", f"Predicted {short(target or 'value')}", "Actual − predicted", series)


def reasons(row: Json) -> Bars:
    """Takes a row of a table that was scored with reasons."""
    stems = [key.removesuffix("_effect") for key in row if key.endswith("_effect")]
    stems = [stem for stem in stems if isinstance(row[stem], str)]
    cells = (row[f"{stem}_value"] for stem in stems)
    names = [
        f"{short(row[stem], 22)} = {short(cell if isinstance(cell, str) else '(missing)', 18)}"
        for stem, cell in zip(stems, cells, strict=True)
    ]
    answer = row["prediction"]
    title, label = number(answer) if isinstance(answer, float) else short(answer), "prediction"
    if (probability := row.get(f"probability_{label_text(answer)}")) is not None:
        label = f"probability of {title}"
        title += f", with a probability of {probability:.1%}"
        if "threshold" in row:
            title += f"\n(the positive class starts at {row['threshold']:.1%})"
    series = Series("", [row[f"{stem}_effect"] for stem in stems])
    return Bars(f"Why {title}", f"Change in the {label}, from a typical row's", names, [series])
