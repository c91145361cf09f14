"""The parts of a model card that say how well the model does."""

from collections.abc import Iterator
from itertools import groupby
from xml.etree.ElementTree import Element

from maxmargin.model import Model
from maxmargin.review import charts, svg
from maxmargin.review.charts import Json, number, short, words
from maxmargin.review.markup import Content, table, tag
from maxmargin.scoring.criteria import LOSSES, METRICS, gain

SCORES = (*METRICS, "precision", "recall", "expected_cost", "outlier_share")
GROUP_SCORES = ("accuracy", "recall", "precision", "roc_auc", "mae", "outlier_share")
MAX_CLASSES, MAX_CONFUSED = 15, 8


def with_error(scores: Json | None, metric: str) -> str:
    if scores is None or (value := scores.get(metric)) is None:
        return "–"
    error = (scores.get("standard_errors") or {}).get(metric)
    if metric in ("rmse", "mae", "expected_cost"):
        return number(value) + (f" ± {number(float(f'{error:.2g}'))}" if error else "")
    return f"{value:z.3f}" + (f" ± {error:.3f}" if error else "")


def held_out_rows(validation: Json) -> str:
    how = {
        "folds": f"{validation.get('folds')} folds",
        "holdout": "a hold-out",
        "dataset": "a second data set",
    }[validation["method"]]
    if name := validation.get("time"):
        how += f", always later in {short(name)} than the rows trained on"
    if name := validation.get("group"):
        how += f", with each {short(name)} kept whole"
    repeats = validation.get("repeats", 1)
    how += f", drawn {repeats} times" * (repeats > 1)
    return f"{validation['n_rows'] // repeats:,} held-out rows, by {how}"


def scores(model: Model, evaluation: Json | None) -> Iterator[Content]:
    validation, baselines = model.metrics["validation"], model.metrics.get("baselines") or {}
    sides = {
        "Test": evaluation,
        "Held out": validation,
        "Unseen subjects": model.metrics.get("unseen_subjects"),
        "Linear baseline": baselines.get("linear"),
        "Constant answer": baselines.get("constant"),
        "Training rows": model.metrics["training"],
    }
    shown = {name: side for name, side in sides.items() if side}
    if validation:
        chosen = " A search chose the model by them, so they are a little optimistic."
        is_chosen = validation.get("optimistic", False)
        yield tag("p", f"The validation scored {held_out_rows(validation)}.", chosen * is_chosen)
    else:
        yield tag("p", tag("mark", "This version has no validation of its own."))
    if evaluation:
        yield tag("p", f"The test has {evaluation['n_rows']:,} rows. ", _seen(evaluation))
    if not shown:
        return
    first = next(iter(shown.values()))
    metrics = [
        one for one in dict.fromkeys((model.main_metric, *SCORES)) if first.get(one) is not None
    ]
    rows = (
        [words(one) + " ↓" * (one in LOSSES), *(with_error(side, one) for side in shown.values())]
        for one in metrics
    )
    yield table(["Metric", *shown], rows, "numbers")
    yield tag("p", "± is one standard error, and ↓ marks where less is better.")
    yield from _classes(first, f"By class ({next(iter(shown)).lower()})")


def _seen(evaluation: Json) -> Content:
    if not (n_seen := evaluation.get("n_seen")):
        return None
    return tag("mark", f"The model was trained on {n_seen:,} of them, which flatters it.")


def _classes(scores: Json, heading: str) -> Iterator[Element]:
    if not (per_class := scores.get("per_class")):
        return
    counts, repeats = scores.get("confusion_matrix"), scores.get("repeats", 1)
    numbers = list(range(len(per_class)))
    if len(numbers) > MAX_CLASSES:
        numbers = sorted(numbers, key=lambda at: per_class[at]["f1"] or 0)[:MAX_CLASSES]
        heading += f": the {MAX_CLASSES} hardest of {len(per_class):,}"
    confused = numbers if counts and len(per_class) <= MAX_CONFUSED else []
    rows = (
        [
            short(per_class[at]["label"], 50),
            f"{per_class[at]['support'] // repeats:,}",
            *(with_error(per_class[at], one) for one in ("precision", "recall", "f1")),
            *(f"{counts[at][other] / repeats:,.0f}" for other in confused if counts),
        ]
        for at in numbers
    )
    answers = (f"Called {short(per_class[at]['label'], 14)}" for at in confused)
    yield tag("h3", heading)
    yield table(["True class", "Rows", "Precision", "Recall", "F1", *answers], rows, "numbers")


def curves(model: Model) -> Iterator[Content]:
    found, drawn = model.curves.get("validation") or {}, []
    if per_class := found.get("per_class"):
        drawn = [charts.calibration(found)] if per_class[0]["calibration"] else []
        drawn += [charts.roc(found), charts.precision_recall(found)]
    elif found.get("scatter"):
        drawn = [charts.residuals(found, model.origin.target, with_rows=False)]
    if drawn:
        yield tag("p", "These are of the held-out rows.")
        yield tag("div", *map(svg.figure, drawn), class_="charts")


def groups_of(model: Model, evaluation: Json | None) -> list[Json]:
    return list((evaluation or {}).get("groups") or model.metrics.get("groups") or ())


def groups(model: Model, evaluation: Json | None) -> Iterator[Content]:
    if not (found := groups_of(model, evaluation)):
        return
    yield tag(
        "p",
        f"These are of the {'test' if (evaluation or {}).get('groups') else 'held-out'} rows. A ",
        "score is ",
        tag("mark", "marked"),
        " where the group has at least a fifth more error than the other rows, beyond chance.",
        " Recall also falls where the class is rare, and accuracy where the classes are even."
        * any("recall" in one["metrics"] for one in found),
    )
    metrics = [
        one for one in GROUP_SCORES if any(it["metrics"].get(one) is not None for it in found)
    ]

    def cell(group: Json, metric: str) -> Content:
        text = with_error(group["metrics"], metric)
        return tag("mark", text) if metric in group["worse"] else text

    tables = []
    for name, some in groupby(found, lambda group: group["column"]):
        rows = (
            [group_name(one), f"{one['n_rows']:,}", *(cell(one, metric) for metric in metrics)]
            for one in some
        )
        tables.append(table([short(name), "Rows", *map(words, metrics)], rows, "numbers"))
    yield tag("div", *tables, class_="tables")


def worst_groups(model: Model, evaluation: Json | None) -> list[str]:
    """Words each score that is clearly worse, the worst first."""
    found = [(one, name) for one in groups_of(model, evaluation) for name in one["worse"]]
    found.sort(key=lambda pair: gain(pair[1], pair[0]["metrics"][pair[1]]))
    return [
        f"{short(one['column'])} is {group_name(one)} "
        f"({words(name)} {number(one['metrics'][name])})"
        for one, name in found
    ]


def group_name(group: Json) -> str:
    return "(missing)" if group["value"] is None else short(group["value"], 50)
