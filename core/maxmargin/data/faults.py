"""Words what pydantic found wrong with a request."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

MAX_PLACES = 5


def place_text(place: Iterable[str | int]) -> str:
    """Returns a place in a body as a program would write it: `instances[0].sex`."""
    parts = (f"[{part}]" if isinstance(part, int) else f".{part[:60]}" for part in place)
    return "".join(parts).removeprefix(".") or "The body"


def explain_faults(faults: Sequence[Mapping[str, Any]], body: Any) -> str:
    """Words each place's faults as one sentence, since a union fails once for each member."""
    by_place: dict[tuple[str | int, ...], dict[str, None]] = {}
    for fault in faults[:100]:
        source, *path = fault["loc"]
        place = _within(body, path, fault["type"]) if source == "body" else tuple(path)
        by_place.setdefault(place, {})[_message(fault)] = None
    sentences = []
    for place, messages in by_place.items():
        if not any(other != place and other[: len(place)] == place for other in by_place):
            # What our own checks say is more exact than a list of the types allowed.
            specific = [message for message in messages if not message.startswith("must ")]
            either = " or ".join(message.removeprefix("must ") for message in messages)
            text = f"{place_text(place)} must {either.replace(' or be ', ', or ')}"
            if specific:
                text = f"{place_text(place)}: {specific[0]}" if place else specific[0]
            sentences.append(text if text[-1] in ".?" else f"{text}.")
    return " ".join(sentences[:MAX_PLACES])


def _within(body: Any, path: list[Any], kind: str) -> tuple[str | int, ...]:
    """Returns the path without the names that pydantic gives to a union's members."""
    place = []
    for part in path:
        if (part in body) if isinstance(body, dict) else isinstance(part, int):
            place.append(part)
            body = body[part]
    return (*place, *path[-1:]) if kind == "missing" else tuple(place)


def _message(fault: Mapping[str, Any]) -> str:
    if fault["type"] in ("model_type", "model_attributes_type", "dict_type"):
        return "must be an object"
    if fault["type"] == "too_short":
        return "must not be empty"
    message: str = fault["msg"].removeprefix("Value error, ").replace(" a valid ", " a ")
    return message.replace("Input should ", "must ").replace(" a integer", " a whole number")
