"""The docs' examples run, and their tables are complete."""

import re
import subprocess

import pytest

from maxmargin_service.settings import Settings
from tests.service.harness import PATIENCE_S, ROOT

PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md"))]
WITH_EXAMPLES = [
    page for page in PAGES[1:] if re.search(rb"^curl |```python", page.read_bytes(), re.M)
]


def text_of(path):
    return (ROOT / path).read_text(encoding="utf-8")


def blocks(path, language):
    return re.findall(rf"```{language}\n(.*?)```", text_of(path), re.DOTALL)


def anchors(path):
    headings = re.findall(r"^#+ (.*)", text_of(path), re.MULTILINE)
    return [re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings]


def run_curl_lines(page, service, folder, before="", after=""):
    lines = [block for block in blocks(page, "sh") if "curl " in block]
    script = "\n".join(['curl() { command curl -sS --fail "$@"; }', before, *lines, after])
    script = script.replace("localhost:8000", service.base_url.netloc.decode())
    return subprocess.check_output(["sh", "-ec", script], cwd=folder, text=True, timeout=PATIENCE_S)


@pytest.fixture(scope="module")
def after_the_readme(service, tmp_path_factory):
    """The reader's folder, and what the README printed, with `$ID` as its last line."""
    folder = tmp_path_factory.mktemp("reader")
    (folder / "examples").symlink_to(ROOT / "examples")
    return folder, run_curl_lines("README.md", service, folder, after="echo; echo $ID")


def test_the_readmes_curl_lines_end_in_a_prediction(after_the_readme):
    _, output = after_the_readme
    assert '"predictions":["Chinstrap"]' in output
    assert '"confusion_matrix"' in output
    assert output.count('"slack"') == 3


@pytest.mark.parametrize("page", WITH_EXAMPLES, ids=lambda page: page.stem)
def test_a_pages_examples_need_only_the_readme(service, after_the_readme, page, monkeypatch):
    folder, readme_output = after_the_readme
    output = run_curl_lines(page, service, folder, before=f"ID={readme_output.split()[-1]}")
    assert '"status":"failed"' not in output
    monkeypatch.chdir(folder)
    exec("\n".join(blocks(page, "python")), {})


def test_every_setting_is_documented():
    page = text_of("docs/reference/operations.md")
    assert [name for name in Settings.model_fields if f"`{name.upper()}`" not in page] == []


def test_every_code_is_documented():
    sources = (*ROOT.glob("core/**/*.py"), *ROOT.glob("service/**/*.py"))
    used = {code for path in sources for code in re.findall(r'code ?= ?"(\w+)"', text_of(path))}
    assert used - set(re.findall(r"`(\w+)`", text_of("docs/reference/errors.md"))) == set()


def test_links_lead_somewhere():
    for page in PAGES:
        for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", text_of(page)):
            target = page.parent / path if path else page
            assert target.exists(), f"{page.name} links to {path}"
            assert not anchor or anchor in anchors(target), f"{page.name} links to {path}#{anchor}"
