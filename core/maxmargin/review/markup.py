"""Builds HTML and SVG as a tree, so that any text stays text."""

from collections.abc import Iterable, Sequence
from typing import Any, TypeAlias
from xml.etree.ElementTree import Element

from maxmargin.errors import printable

Content: TypeAlias = Element | str | None


def tag(name: str, /, *children: Content, **attributes: Any) -> Element:
    """An underscore in an attribute's name is a dash, or at its end nothing."""
    named = {
        key.rstrip("_").replace("_", "-"): f"{value:.1f}"
        if isinstance(value, float)
        else str(value)
        for key, value in attributes.items()
    }
    element = Element(name, named)
    for child in children:
        if isinstance(child, Element):
            element.append(child)
        elif child and len(element):
            element[-1].tail = (element[-1].tail or "") + printable(child)
        elif child:
            element.text = (element.text or "") + printable(child)
    return element


def table(headings: Sequence[str], rows: Iterable[Sequence[Content]], kind: str = "") -> Element:
    """The first cell of each row is its heading."""
    head = tag("tr", *(tag("th", one, scope="col") for one in headings)) if headings else None
    body = (
        tag("tr", tag("th", first, scope="row"), *(tag("td", cell) for cell in cells))
        for first, *cells in rows
    )
    return tag("div", tag("table", head, *body, class_=kind), class_="scroll")
