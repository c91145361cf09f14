"""Schemathesis, over every operation of the OpenAPI document."""

import re
import subprocess
import sys
from pathlib import Path

from tests.faults.servers import clean_environment
from tests.faults.stage import Stage
from tests.service.harness import ok

CHECKS = (
    "not_a_server_error,status_code_conformance,content_type_conformance,"
    "response_headers_conformance,response_schema_conformance"
)
DEMO = {"x": [[1, 1], [1, 2], [4, 3], [4, 4]], "y": ["small", "small", "large", "large"]}
# Most requests name a real model, or they would get no further than its 404.
CONFIGURATION = """
[dictionaries.models]
values = ["demo"]

[parameters]
"path.ref" = { dictionary = "models", probability = 0.8 }
"path.name" = { dictionary = "models", probability = 0.8 }
"query.wait" = 0.2
"""


def run(stage: Stage) -> str:
    service = stage.machine().start()
    service.train("demo", **DEMO)
    ok(service.put("/v1/models/demo/aliases/kept", json={"version": 1}))  # against its deletion
    (stage.folder / "schemathesis.toml").write_text(CONFIGURATION)
    phases, examples = (
        ("examples,fuzzing", 5) if stage.is_short else ("examples,coverage,fuzzing", 30)
    )
    command = [
        *(str(Path(sys.executable).with_name("schemathesis")), "run", "--no-color"),
        *(str(service.base_url.join("/openapi.json")), "--checks", CHECKS, "--phases", phases),
        *("--max-examples", str(examples), "--seed", "0", "--suppress-health-check", "all"),
    ]
    result = subprocess.run(
        command, cwd=stage.folder, env=clean_environment(), capture_output=True, text=True
    )
    faults = [line for line in service.log.splitlines() if "Traceback" in line]
    assert (result.returncode, faults) == (0, []), "\n".join(
        [result.stdout, result.stderr, *faults]
    )
    return ", ".join(re.findall(r"Tested: \d+|\d+ generated, \d+ passed", result.stdout))
