"""Parses and checks a JSON body, and says where it is wrong."""

import json
import math
from typing import Any

import orjson
from pydantic import BaseModel

from maxmargin.data.faults import place_text
from maxmargin.errors import InvalidInputError
from maxmargin_service.web.nesting import NESTING


def parse_json(body: bytes) -> Any:
    if not body.strip():
        raise InvalidInputError("The body is empty: send a JSON object.", code="invalid_json")
    NESTING.check(body)
    try:
        return orjson.loads(body.removeprefix(b"\xef\xbb\xbf"))
    except orjson.JSONDecodeError as error:
        if (place := _non_finite_place(body)) is not None:
            raise InvalidInputError(
                f"{place_text(place)} is NaN or infinite, which JSON cannot hold. Send a finite "
                "number, or null for a value that is unknown.",
                code="not_finite",
            ) from None
        raise InvalidInputError(
            f"The body is not JSON: {error.msg} at line {error.lineno}, column {error.colno}.",
            code="invalid_json",
        ) from None


def inlined_schema(kind: type[BaseModel]) -> dict[str, Any]:
    """Returns a JSON schema without $ref, for a body that is not among OpenAPI's components."""
    schema = kind.model_json_schema()
    definitions = schema.pop("$defs", {})

    def inline(node: Any) -> Any:
        if isinstance(node, list):
            return list(map(inline, node))
        if not isinstance(node, dict):
            return node
        node = definitions[node["$ref"].rpartition("/")[2]] if "$ref" in node else node
        return {key: inline(value) for key, value in node.items()}

    return dict(inline(schema))


def _non_finite_place(body: bytes) -> list[str | int] | None:
    try:
        return _find_non_finite(json.loads(body, parse_int=float))  # which takes NaN and 1e999
    except (ValueError, RecursionError):
        return None


def _find_non_finite(value: Any) -> list[str | int] | None:
    if isinstance(value, float):
        return None if math.isfinite(value) else []
    if isinstance(value, dict | list):
        for key, inner in value.items() if isinstance(value, dict) else enumerate(value):
            if (place := _find_non_finite(inner)) is not None:
                return [key, *place]
    return None
