import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from maxmargin.errors import InvalidInputError
from maxmargin_service.web.nesting import NestingLimit
from tests.service.harness import problem

TEXT = st.text('[]{}"\\a')
VALUES = st.recursive(TEXT, lambda inner: st.lists(inner) | st.dictionaries(TEXT, inner))


def depth_of(value):
    if isinstance(value, str):
        return 0
    return 1 + max(map(depth_of, value.values() if isinstance(value, dict) else value), default=0)


@given(VALUES)
def test_the_depth_is_exact_whatever_the_strings_hold(value):
    text, depth = json.dumps([value]).encode(), depth_of([value])
    NestingLimit(depth).check(text)
    with pytest.raises(InvalidInputError):
        NestingLimit(depth - 1).check(text)


def test_depth_and_strings_carry_over_in_a_long_text():
    text = b'[["' + b"[" * 3_000_000 + b'", [[]]]]'
    NestingLimit(4).check(text)
    with pytest.raises(InvalidInputError):
        NestingLimit(3).check(text)


@pytest.mark.parametrize("depth", [40, 100_000])
def test_deep_bodies_are_refused(service, penguins, depth):
    for path, field in (("/v1/models/deep/train", "x"), (f"{penguins.path}/predict", "instances")):
        refused = service.post(path, content=f'{{"{field}": {"[" * depth}{"]" * depth}}}')
        assert "MAX_JSON_DEPTH" in problem(refused, 422, "too_deep")
