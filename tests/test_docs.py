"""The docs' examples run and answer as shown, and their tables and links are complete."""

import json
import re
import subprocess
import sys
from pathlib import Path
from pkgutil import resolve_name

import pytest

import maxmargin
from maxmargin.estimators import ESTIMATORS
from maxmargin.kernels.families import FAMILIES
from maxmargin_service.settings import Settings
from tests.service.harness import PATIENCE_S, ROOT

DOCS = ROOT / "docs"
PAGES = [ROOT / "README.md", *sorted(DOCS.rglob("*.md"))]
WITH_EXAMPLES = [
    page
    for page in PAGES[1:]
    if re.search(rb"curl .*:8000|\nmaxmargin train|```python", page.read_bytes())
]
CURL = 'curl() { command curl -sS --fail -w "\\n" "$@"; }'
CALLS = r"curl |^maxmargin (?!serve|worker)|^python examples/"
END_OF_BLOCK = "-- end of block --"
# A release's docs showed these. One leaves the list only with its step in the changelog.
RELEASED_IMPORTS = [
    "maxmargin:Monitor",
    "maxmargin:SVC",
    "maxmargin:load",
    "maxmargin.exchange.libsvm_export:write_libsvm",
    "maxmargin.exchange.onnx_file:write_onnx",
    "maxmargin.explanation:explain",
    "maxmargin.training:Examples",
]


def text_of(path):
    return (ROOT / path).read_text(encoding="utf-8")


def blocks(path, language):
    return re.findall(rf"```{language}\n(.*?)```", text_of(path), re.DOTALL)


def anchors(path):
    prose = re.sub(r"```.*?```", "", text_of(path), flags=re.DOTALL)
    headings = re.findall(r"^#+ (.*)", prose, re.MULTILINE)
    return [re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings]


def curl_examples(page):
    """Each block of curl or client commands, with any JSON block right below it."""
    found = re.findall(r"```sh\n(.*?)```(?:\s*```json\n(.*?)```)?", text_of(page), re.DOTALL)
    return [(commands, shown) for commands, shown in found if re.search(CALLS, commands, re.M)]


def run_blocks(commands, service, folder):
    """What each block printed, when all run in one shell."""
    script = f"{CURL}\n" + f"\necho '{END_OF_BLOCK}'\n".join(commands)
    script = (
        f"export MAXMARGIN_URL=localhost:8000 PATH={Path(sys.executable).parent}:$PATH\n{script}"
    )
    script = script.replace("localhost:8000", service.base_url.netloc.decode())
    output = subprocess.check_output(
        ["sh", "-ec", script], cwd=folder, text=True, timeout=PATIENCE_S
    )
    assert '"status":"failed"' not in output
    return output.split(END_OF_BLOCK)


def assert_excerpt(shown, answer):
    """An excerpt has some of an object's keys, the start of a list, and rounded numbers."""
    if isinstance(shown, dict):
        for key, value in shown.items():
            assert_excerpt(value, answer[key])
    elif isinstance(shown, list) and shown:
        for value, item in zip(shown, answer[: len(shown)], strict=True):
            assert_excerpt(value, item)
    elif isinstance(shown, float):
        assert round(answer, len(str(shown).partition(".")[2])) == shown
    else:
        assert answer == shown


@pytest.fixture(scope="module")
def after_the_readme(service, tmp_path_factory):
    """The reader's folder, with the example data, and what the README printed."""
    folder = tmp_path_factory.mktemp("reader")
    (folder / "examples").symlink_to(ROOT / "examples")
    examples = curl_examples("README.md") + curl_examples("docs/index.md")
    return folder, "".join(run_blocks([commands for commands, _ in examples], service, folder))


def run_python(page, service):
    code = "\n".join(blocks(page, "python"))
    exec(code.replace("localhost:8000", service.base_url.netloc.decode()), {})


def test_the_readmes_examples_end_in_predictions(service, after_the_readme, monkeypatch, capsys):
    folder, output = after_the_readme
    assert '"predictions":["Chinstrap"]' in output
    monkeypatch.chdir(folder)
    run_python("README.md", service)
    assert "baselines" in capsys.readouterr().out


@pytest.mark.parametrize("page", WITH_EXAMPLES, ids=lambda page: str(page.relative_to(DOCS)))
def test_a_pages_examples_need_only_the_readme(service, after_the_readme, page, monkeypatch):
    folder, _ = after_the_readme
    examples = curl_examples(page)
    outputs = run_blocks([commands for commands, _ in examples], service, folder)
    for (_, shown), output in zip(examples, outputs, strict=False):
        if shown:
            assert_excerpt(json.loads(shown), json.loads(output.splitlines()[-1]))
    monkeypatch.chdir(folder)
    run_python(page, service)


def test_every_setting_is_documented():
    page = text_of("docs/reference/operations.md")
    assert [name for name in Settings.model_fields if f"`{name.upper()}`" not in page] == []


def test_the_manifests_name_only_settings_that_exist():
    texts = "".join(map(text_of, ROOT.glob("deploy/kubernetes/*.yaml")))
    assert set(re.findall(r"maxmargin_(\w+)", texts.lower())) <= Settings.model_fields.keys()


def test_every_code_is_documented():
    sources = (*ROOT.glob("core/**/*.py"), *ROOT.glob("service/**/*.py"))
    used = {code for path in sources for code in re.findall(r'code ?= ?"(\w+)"', text_of(path))}
    assert used - set(re.findall(r"`(\w+)`", text_of("docs/reference/errors.md"))) == set()


def test_the_python_api_has_every_exported_name_and_every_import_shown():
    public = {f"maxmargin.{name}" for name in maxmargin.__all__ if name != "__version__"}
    for page in PAGES:
        for module, names in re.findall(r"^from (maxmargin\S*) import (.*)", text_of(page), re.M):
            public |= {f"{module}.{name}" for name in names.split(", ")}
    public = {name for name in public if not name.startswith("maxmargin.svm.")}  # scikit-learn's
    listed = re.findall(r"^::: (\S+)", text_of("docs/reference/python-api.md"), re.MULTILINE)
    assert public - set(listed) == set()


@pytest.mark.parametrize("name", RELEASED_IMPORTS)
def test_an_import_that_a_release_showed_still_works(name):
    assert callable(resolve_name(name))


def test_the_modules_and_source_files_that_pages_name_exist():
    roots = [ROOT, DOCS, ROOT / "core/maxmargin", ROOT / "service/maxmargin_service"]
    for page in PAGES:
        for name in re.findall(r"(?:`|::: )(maxmargin\.(?!db|dump)[\w.]+)", text_of(page)):
            resolve_name(name)
        for path in re.findall(r"`((?:[\w-]+/)+\w+\.(?:py|pyx|h|js|md|txt))`", text_of(page)):
            assert any((root / path).exists() for root in roots), f"{page.name} names {path}"


def test_every_kernel_and_estimator_field_is_documented():
    fields = {name for kind in ESTIMATORS.values() for name in kind().get_params()}
    pages = "".join(
        text_of(f"docs/reference/{name}.md") for name in ("training", "kernels", "library")
    )
    assert {*FAMILIES, *fields} - set(re.findall(r"`(\w+)`", pages)) == set()


def test_every_page_is_in_the_navigation_and_on_the_front_page():
    pages = {str(page.relative_to(DOCS)) for page in PAGES[1:]} - {"index.md"}
    assert pages - set(re.findall(r'"(\S+\.md)"', text_of("zensical.toml"))) == set()
    assert pages - set(re.findall(r"\]\((\S+\.md)\)", text_of("docs/index.md"))) == set()


def test_links_lead_somewhere():
    for page in PAGES:
        for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", text_of(page)):
            target = page.parent / path if path else page
            assert target.exists(), f"{page.name} links to {path}"
            assert not anchor or anchor in anchors(target), f"{page.name} links to {path}#{anchor}"
