"""A program waits only for the modules that it uses, and may import them in any order."""

import subprocess
import sys

import pytest


@pytest.mark.parametrize(
    ("module", "unneeded"),
    [
        ("maxmargin", "scipy"),
        ("maxmargin.client", "scipy"),
        ("maxmargin_service.cli", "httpx"),
        ("maxmargin_service.cli", "pydantic"),
        ("maxmargin.preprocessing.text.sentence_encoder", "maxmargin.estimators"),
        ("maxmargin.review.card", "matplotlib"),
    ],
)
def test_an_import_leaves_out(module, unneeded):
    code = f"import sys, {module}; print({unneeded!r} in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "False\n"
