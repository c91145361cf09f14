"""The docs' examples run, and their tables are complete."""

import re
import subprocess

from maxmargin_service.settings import Settings
from tests.service.harness import PATIENCE_S, ROOT

PAGES = [ROOT / "README.md", *ROOT.glob("docs/**/*.md")]


def text_of(path):
    return (ROOT / path).read_text(encoding="utf-8")


def blocks(path, language):
    return re.findall(rf"```{language}\n(.*?)```", text_of(path), re.DOTALL)


def test_the_readmes_curl_lines_end_in_a_prediction(service):
    script = "\n".join(block for block in blocks("README.md", "sh") if "curl" in block)
    script = script.replace("localhost:8000", service.base_url.netloc.decode())
    output = subprocess.check_output(["sh", "-ec", script], cwd=ROOT, text=True, timeout=PATIENCE_S)
    assert '"predictions":["Chinstrap"]' in output
    assert '"confusion_matrix"' in output
    assert output.count('"slack"') == 3


def test_the_library_examples_run():
    names = {}
    exec("\n".join(blocks("docs/library.md", "python")), names)
    assert names["model"].optimality_["converged"]


def test_every_setting_is_documented():
    page = text_of("docs/operations.md")
    assert [name for name in Settings.model_fields if f"`{name.upper()}`" not in page] == []


def test_every_code_is_documented():
    sources = (*ROOT.glob("core/**/*.py"), *ROOT.glob("service/**/*.py"))
    used = {code for path in sources for code in re.findall(r'code ?= ?"(\w+)"', text_of(path))}
    assert used - set(re.findall(r"`(\w+)`", text_of("docs/errors.md"))) == set()


def test_links_lead_somewhere():
    for page in PAGES:
        for target in re.findall(r"\]\((?!http)([^)#]+)", text_of(page)):
            assert (page.parent / target).exists(), f"{page.name} links to {target}"
