"""The versions of the stored format, which model files and pickles share.

Any change to what is stored raises FORMAT_VERSION. A new field needs only a default and `Since`.
A key that moves or changes its meaning needs a step in `UPGRADES`. From format 3 on, a step is also
given the states of pickles: that of a model without its estimator, and that of an estimator alone.
"""

from typing import Any

from maxmargin.errors import ModelFileError

FORMAT_VERSION = 3


def upgraded(state: dict[str, Any]) -> dict[str, Any]:
    if (version := state["format_version"]) > FORMAT_VERSION:
        raise ModelFileError(
            f"The model file has format {version}, and this release reads up to "
            f"{FORMAT_VERSION}. Upgrade Maxmargin.",
            code="model_too_new",
        )
    for upgrade in UPGRADES[version - 1 :]:
        upgrade(state)
    return state


def _from_format_1(state: dict[str, Any]) -> None:
    """Format 1 told a column's type by where it was listed, or by its keys."""
    fitted, columns = state["preprocessing"], state["support_data"].get("columns", {})
    typed = {
        name: {"type": type_name, "state": encoder}
        for type_name, key in (("categorical", "categories"), ("date", "dates"))
        for name, encoder in fitted.pop(key).items()
    }
    names = enumerate(fitted["names"] or ())
    fitted["encoders"] = [{"column": at, **typed[name]} for at, name in names if name in typed]
    fitted["missing"] = None
    for name, cells in columns.items():
        if isinstance(cells, dict):
            cells["type"] = "date" if "days" in cells else "categorical"
        else:
            columns[name] = {"type": "numeric", "values": cells}


def _from_format_2(state: dict[str, Any]) -> None:
    """Format 2 kept the fields of three parts among those of their owners."""
    state["origin"] = {key: state.pop(key) for key in ("target", "other_columns", "index_base")}
    for encoder in state["preprocessing"]["encoders"]:
        if encoder["type"] == "text":
            encoder["state"]["features"]["method"] = encoder["state"].pop("method")
    if memory := state["estimator"].get("memory"):
        linear = {"name": "linear", "gamma": 1.0, "coef0": 0.0, "degree": 3}
        kernel = state["estimator"]["solution"]["functions"].get("kernel", linear)
        parts = {key: memory.pop(key) for key in ("landmarks", "whitener")}
        has_map = any(part is not None for part in parts.values())
        memory["nystrom"] = {"kernel": kernel, **parts} if has_map else None


UPGRADES = [_from_format_1, _from_format_2]
