"""Other people's clients, each in an environment that `make test-conformance` makes for it."""

import json
import os
import subprocess
import uuid
from pathlib import Path

import pytest

from tests.service.harness import ROOT, TWO_POINTS

HERE = Path(__file__).parent


def run(environment, program, *arguments, **options):
    if not (folder := ROOT / ".venv" / environment / "bin").exists():
        pytest.skip("run make test-conformance")
    variables = {"PATH": f"{folder}:{os.environ['PATH']}", "PYTHONPATH": ".", "NO_PROXY": "*"}
    command = [folder / program, *map(str, arguments)]
    result = subprocess.run(command, capture_output=True, text=True, env=variables, **options)
    assert result.returncode == 0, result.stdout + result.stderr
    return result


def test_kserves_client(service):
    name = service.train(**TWO_POINTS).job["model"]
    printed = run("kserve", "python", HERE / "kserve_calls.py", service.base_url, name).stdout
    assert json.loads(printed.splitlines()[-1]) == [True, True, True, [-1, 1], [-1, 1]]


def test_a_client_generated_from_the_schema(service, tmp_path):
    (tmp_path / "schema.json").write_bytes(service.get("/openapi.json").content)
    options = "--path schema.json --meta none --output-path generated --fail-on-warning"
    made = run("openapi", "openapi-python-client", "generate", *options.split(), cwd=tmp_path)
    assert "warning" not in (made.stdout + made.stderr).lower()
    arguments = HERE / "generated_calls.py", service.base_url, uuid.uuid4().hex
    assert json.loads(run("openapi", "python", *arguments, cwd=tmp_path).stdout) == {
        "status": "succeeded",
        "events": "data:",
        "table": ["prediction", "a", "a", "b", "b"],
        "result": 1,
        "metrics": 1,
        "imported": 2,
        "predictions": ["a", "b"],
        "problem": "model_not_found",
    }


@pytest.mark.parametrize("version", ["1.33", "1.37"])
def test_the_kubernetes_manifests_follow_its_schema(version, tmp_path):
    manifests = [ROOT / f"deploy/kubernetes/{name}.yaml" for name in ("api", "worker")]
    options = "kubernetes", "kubernetes-validate", "--strict", "-k", version
    assert run(*options, *manifests).stdout.count(" passed for ") == 4
    (wrong := tmp_path / "wrong.yaml").write_text(
        manifests[0].read_text().replace("Probe", "probe")
    )
    with pytest.raises(AssertionError, match="probe"):
        run(*options, wrong)
