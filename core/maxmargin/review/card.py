"""A model card: one HTML page with all that a reviewer needs, and no training row."""

from collections.abc import Iterator
from contextlib import suppress
from importlib.resources import files
from typing import Any
from xml.etree.ElementTree import Element, tostring

from maxmargin.errors import InvalidInputError
from maxmargin.exchange.training_rows import without_cells
from maxmargin.explanation.effects import effects
from maxmargin.explanation.typical import MAX_TYPICAL
from maxmargin.model import Model
from maxmargin.review import card_scores, charts, svg
from maxmargin.review.charts import Json, number, short, words
from maxmargin.review.markup import Content, table, tag
from maxmargin.version import __version__

MAX_COLUMNS, MAX_EFFECTS, MAX_NAMED, MAX_WORST = 40, 8, 5, 3
MIN_ROWS_OF_A_CATEGORY = 5  # a rarer one could point to its rows
LINEAGE = {
    "created_at": "Stored at",
    "dataset": "Data set",
    "job": "Job",
    "continues": "Continues version",
    "compresses": "Compresses version",
    "adjusts": "Changes the threshold of version",
    "aliases": "Aliases",
    "sha256": "SHA-256 of the model file",
    "tags": "Tags",
    "settings": "Settings",
}


def card_of(model: Model, version: Json | None = None, evaluation: Json | None = None) -> str:
    """`version` is a registry's record of the model, and `evaluation` its scores on a test."""
    target = _plainly(model.origin.target or "an unnamed target")
    title = "{name}@{version}".format_map(version) if version else short(target, 60)
    sections = {
        "Summary": _summary(model, target, evaluation),
        "Warnings": _warnings(model, version or {}),
        "Scores": card_scores.scores(model, evaluation),
        "Calibration and errors": card_scores.curves(model),
        "What moves the answer": _effects(model),
        "Groups": card_scores.groups(model, evaluation),
        "Data": _data(model),
        "Method": _method(model),
        "Certificate": _certificate(model),
        "Lineage": _lineage(model.lineage | (version or {})),
        "Sign-off": iter(
            [table((), [["Reviewer", ""], ["Date", ""], ["Decision", ""]], "signature")]
        ),
    }
    (style := Element("style")).text = files(__package__).joinpath("card.css").read_text("utf-8")
    card = tag("main", style, tag("h1", f"Model card: {title}"), class_="maxmargin-card")
    for heading, section in sections.items():
        if parts := list(section):
            card.append(tag("section", tag("h2", heading), *parts))
    scale = tag("meta", name="viewport", content="width=device-width")
    head = tag("head", tag("meta", charset="utf-8"), scale, tag("title", f"Model card: {title}"))
    page = tag("html", head, tag("body", card), lang="en")
    return "<!doctype html>" + tostring(page, "unicode", method="html")


def _plainly(value: Any) -> str:
    if isinstance(value, float):
        return f"{value:.6g}"
    if isinstance(value, dict):
        given = (f"{name}: {_plainly(one)}" for name, one in value.items() if one is not None)
        return f"({', '.join(given)})"
    if isinstance(value, list | tuple):
        return ", ".join(map(_plainly, value))
    return str(value)


def _counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def _some(names: list[Any]) -> str:
    more = f" and {len(names) - MAX_NAMED:,} more" * (len(names) > MAX_NAMED)
    return ", ".join(short(name, 60) for name in names[:MAX_NAMED]) + more


def _summary(model: Model, target: str, evaluation: Json | None) -> Iterator[Content]:
    metric, classes = model.main_metric, model.classes_
    aim = (
        "finds unusual rows"
        if model.estimator.task == "novelty"
        else f"predicts {short(target, 99)}"
    )
    choices = "" if classes is None else f" ({_some(classes.tolist())})"
    lines = [f"It {aim}{choices} from {_counted(model.preprocessor.n_features, 'column')}."]
    if model.metrics["validation"]:
        baselines = (model.metrics.get("baselines") or {}).items()
        beside = [
            f"{card_scores.with_error({metric: one[metric]}, metric)} for a {name} model"
            for name, one in baselines
            if one and one.get(metric) is not None
        ]
        own = card_scores.with_error(model.metrics["validation"], metric)
        against = f", against {' and '.join(beside)}" * bool(beside)
        lines.append(f"On held-out rows its {words(metric)} is {own}{against}.")
    if evaluation:
        lines.append(f"On the test rows it is {card_scores.with_error(evaluation, metric)}.")
    if (
        classes is not None
        and (at := getattr(model.estimator, "positive_number_", None)) is not None
    ):
        lines.append(f"Precision and recall are those of {short(classes.item(at))}.")
        if model.threshold is not None:
            unit = "probability" if model.describe()["outputs"] else "decision value"
            lines[-1] += f" A row gets that answer from a {unit} of {number(model.threshold)}."
    if model.goal:
        lines.append(f"Its goal is {_plainly(model.goal.stated)[1:-1]}.")
    if worst := card_scores.worst_groups(model, evaluation):
        more = f" Groups has {len(worst) - MAX_WORST} more." * (len(worst) > MAX_WORST)
        lines.append(f"It does clearly worse where {', where '.join(worst[:MAX_WORST])}.{more}")
    yield tag("ul", *(tag("li", line) for line in lines))


def _warnings(model: Model, version: Json) -> Iterator[Content]:
    if held := version.get("held"):
        codes = _some([words(one["code"]) for one in held])
        yield tag("p", tag("mark", f"This version is held, and not served by its name: {codes}."))
    shown = [one for one in without_cells(model.warnings) if one in model.warnings]
    if shown:
        yield table((), ([words(one["code"]), one["detail"]] for one in shown))
    if others := [one["code"] for one in model.warnings if one not in shown]:
        codes = ", ".join(map(words, dict.fromkeys(others)))
        yield tag("p", f"These may quote cells, so read them in the model's warnings: {codes}.")
    if not model.warnings:
        yield tag("p", "The training gave none.")


def _effects(model: Model) -> Iterator[Content]:
    drawn: list[charts.Chart] = []
    if model.importance and model.preprocessor.n_features > 1:
        drawn.append(charts.importance(model.importance["items"], model.importance["metric"]))
    items = []
    with suppress(InvalidInputError):  # as for an import, which has no typical rows
        items = [_common(item, _n_rows(model) or 0) for item in effects(model, top=MAX_EFFECTS)]
    if items := [item for item in items if item["values"]]:
        spread = " The band or whisker holds the middle 80% of them." * ("classes" not in items[0])
        yield tag(
            "p",
            f"A column's chart has the mean answer for training rows, when only that column is "
            f"changed.{spread} ",
            "Ticks on the axis divide the rows into tenths, and a category has its share. ",
            "This describes the model, and shows no causes.",
        )
    if drawn := drawn + charts.effects(items, model.origin.target):
        yield tag("div", *map(svg.figure, drawn), class_="charts")


def _common(item: Json, n_rows: int) -> Json:
    if item["type"] not in ("categorical", "tags"):
        return item
    # A share that the profile has not counted is an estimate, in which one row can weigh much.
    least = MIN_ROWS_OF_A_CATEGORY / min(max(1, n_rows), MAX_TYPICAL)
    count = sum(share >= least for share in item["shares"])
    return item | {
        key: item[key][:count] for key in ("values", "shares", "predictions", "low", "high")
    }


def _n_rows(model: Model) -> int | None:
    if (training := model.metrics["training"]) and not training["sampled"]:
        return int(training["n_rows"])
    return None if model.seen is None else len(model.seen)


def _data(model: Model) -> Iterator[Content]:
    fitted, n_rows = model.preprocessor, _n_rows(model)
    facts = {
        "Training rows": n_rows and f"{n_rows:,}",
        "Columns": f"{fitted.n_features:,}, which give {fitted.width:,} features",
        "Columns left out": _some(
            [one for one in model.origin.other_columns if one not in _targets(model)]
        ),
        "Decimal mark": fitted.notation and {".": "point", ",": "comma"}[fitted.notation.decimal],
        "Scaling": _plainly(fitted.scale),
        "Transform of the target": model.target_scale.transform,
    }
    yield table((), ([name, value] for name, value in facts.items() if value))
    if fitted.names:
        rows = (_column(model, at) for at in range(min(fitted.n_features, MAX_COLUMNS)))
        yield table(["Column", "Read as", "Missing", "A missing cell counts as"], rows)
    if fitted.names and fitted.n_features > MAX_COLUMNS:
        yield tag("p", f"These are the first {MAX_COLUMNS}.")


def _targets(model: Model) -> list[str | None]:
    return [*target] if isinstance(target := model.origin.target, list) else [target]


def _column(model: Model, at: int) -> list[Content]:
    column, notation = next(model.preprocessor.describe_columns([at])), model.preprocessor.notation
    details = [
        column["type"],
        notation and notation.of(column["name"]).unit,
        column.get("date_order"),
        column.get("method"),
        *(f"{len(column[part]):,} {part}" for part in ("categories", "tags") if part in column),
        "extreme cells count as missing"
        * any(key.startswith(("missing_a", "missing_b")) for key in column),
    ]
    counts = None if model.profile is None else model.profile.counts[at]
    missing = "" if counts is None else f"{counts[-1] / counts.sum():.1%}"
    fill = short(_plainly(column["impute"])) if "impute" in column else ""
    return [short(column["name"], 50), ", ".join(filter(None, details)), missing, fill]


def _method(model: Model) -> Iterator[Content]:
    described, search = model.describe(), model.metrics.get("search")
    n_fits = len(model.estimator.solution_.all_members)
    yield tag(
        "p",
        f"It is a blend of {n_fits} fits, and these figures are of the leading one. "
        * (n_fits > 1),
        f"It has {described['n_support_vectors']:,} support vectors. ",
        search
        and f"Validation chose it among {_counted(len(search['candidates']), 'recipe')}, by "
        f"{words(search['metric'])}.",
    )
    given = {name: one for name, one in described["estimator"].items() if one not in (None, False)}
    yield table((), ([name, short(_plainly(value), 300)] for name, value in given.items()))


def _certificate(model: Model) -> Iterator[Content]:
    optimality: Json = dict(model.estimator.optimality_)
    if optimality["converged"]:
        about = "an approximation to its problem" if optimality["approximate"] else "its problem"
        yield tag("p", f"The solver reached the optimum of {about}, within its tolerance.")
    else:
        yield tag("p", tag("mark", "Nothing certifies that this model is its problem's optimum."))
    shown = ("stop_reason", "iterations", "primal", "dual", "relative_gap", "kkt_violation")
    yield table(
        (), ([one, _plainly(optimality[one])] for one in shown if optimality[one] is not None)
    )


def _lineage(record: Json) -> Iterator[Content]:
    rows = [
        [name, short(_plainly(record[key]), 2000)]
        for key, name in LINEAGE.items()
        if record.get(key)
    ]
    yield table((), [*rows, ["Card written by", f"Maxmargin {__version__}"]])
