"""What the commands print. Users' text is never taken as markup or as a terminal's codes."""

import json
from collections.abc import Iterable, Sequence
from typing import Any
from unicodedata import category, east_asian_width

import typer

SHOWN_COLUMNS = 5
GROUP_SCORES = ("accuracy", "recall", "roc_auc", "mae", "outlier_share")
NOT_SCORES = ("model", "version", "warnings", "per_class", "confusion_matrix", "drift", "groups")


def text(value: Any) -> str:
    from maxmargin.errors import printable

    if isinstance(value, float):
        return f"{value:.4g}" if abs(value) < 1000 else f"{value:,.0f}"
    if isinstance(value, list | tuple):
        return ", ".join(map(text, value))
    return printable("" if value is None else str(value))


def moment(stamp: str) -> str:
    return f"{stamp[:10]} {stamp[11:16]}"


def show_json(value: Any) -> None:
    typer.echo(json.dumps(value, indent=2))


def show_table(headings: Sequence[str], rows: Iterable[Sequence[Any]]) -> None:
    lines = [list(headings), *(list(map(text, row)) for row in rows)]
    widths = [max(map(_width, column)) for column in zip(*lines, strict=True)]
    for number, line in enumerate(lines):
        cells = (one + " " * (width - _width(one)) for one, width in zip(line, widths, strict=True))
        typer.secho("  ".join(cells).rstrip(), bold=not number)


def _width(cell: str) -> int:
    """Counts a terminal's columns: an accent takes none, and an East Asian letter two."""
    return sum(1 + (east_asian_width(one) in "WF") for one in cell if category(one) != "Mn")


def show_warning(notice: Any) -> None:
    typer.secho(
        f"Warning ({text(notice['code'])}): {text(notice['detail'])}", err=True, fg="yellow"
    )


def show_verdict(version: dict[str, Any], metrics: dict[str, Any], importance: list[Any]) -> None:
    estimator = version["estimator"]
    kind = ", ".join(filter(None, [estimator["type"], estimator.get("kernel")]))
    ref, n_vectors = "{name}@{version}".format_map(version), version["n_support_vectors"]
    typer.echo(
        f"{ref}{' (held)' * bool(version['held'])}: {text(kind)}, {n_vectors:,} support vectors"
    )
    if score := version["validation_score"]:
        scores = {"this model": metrics["validation"]} | {
            f"{name} baseline": one for name, one in reversed((metrics["baselines"] or {}).items())
        }
        typer.echo()
        rows = [(name, one.get(score["metric"])) for name, one in scores.items() if one]
        show_table(["On held-out rows", text(score["metric"])], rows)
    if importance:
        typer.echo()
        rows = [(column["name"], column["importance"]) for column in importance]
        show_table(["Top columns", "importance"], rows)


def show_scores(scores: dict[str, Any]) -> None:
    errors = scores.get("standard_errors") or {}
    shown = [name for name in scores if name not in NOT_SCORES and scores[name] is not None]
    rows = [(name, scores[name], errors.get(name)) for name in shown if name != "standard_errors"]
    show_table([f"{scores['model']}@{scores['version']}", "value", "±"], rows)
    if per_class := scores.get("per_class"):
        typer.echo()
        headings = ["label", "precision", "recall", "f1", "support"]
        show_table(headings, ([one[name] for name in headings] for one in per_class))
    if groups := scores.get("groups"):
        typer.echo()
        show_groups(groups)


def show_groups(groups: list[dict[str, Any]]) -> None:
    names = [name for name in GROUP_SCORES if name in groups[0]["metrics"]]

    def cells(group: dict[str, Any]) -> Iterable[Any]:
        yield from (group["column"], group["value"] or "(missing)", group["n_rows"])
        for name in names:
            yield from (group["metrics"].get(name), group["metrics"]["standard_errors"].get(name))
        yield group["worse"]

    scores = (heading for name in names for heading in (name, "±"))
    show_table(
        ["column", "group", "rows", *scores, "clearly worse in"], map(list, map(cells, groups))
    )


def show_effect(effect: dict[str, Any]) -> None:
    name, unit = text(effect["name"]), effect["unit"].replace("_", " ")
    lists = [effect["values"], [f"{share:.0%}" for share in effect["shares"]]]
    if classes := effect.get("classes"):
        headings, lists = (
            list(map(text, classes)),
            lists + list(zip(*effect["predictions"], strict=True)),
        )
    else:
        about = f"{unit} of {text(effect['label'])}" if "label" in effect else "prediction"
        headings = [about, "10% below", "10% above"]
        lists += [effect[part] for part in ("predictions", "low", "high")]
    show_table([name, "rows", *headings], zip(*lists, strict=True))


def show_comparison(result: dict[str, Any]) -> None:
    metric, better = result["metric"], result["better"]
    sides = [(side["version"], side["metrics"] or {}) for side in result["versions"]]
    rows = [(number, scores.get("n_rows", 0), scores.get(metric)) for number, scores in sides]
    show_table(["version", "rows", text(metric)], rows)
    verdict = f"Version {better} is better" if better else "These rows name no winner"
    if interval := result["interval"]:
        verdict += f": the difference is {text(interval[0])} to {text(interval[1])}, at 95%"
    typer.echo(f"\n{verdict}.")
