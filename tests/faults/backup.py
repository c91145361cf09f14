"""The commands of the production guide, as they stand there, back up and restore a live service."""

import re
import subprocess

from tests.faults.servers import SEARCH_PATH, clean_environment
from tests.faults.stage import Stage
from tests.service.harness import PENGUINS, ROOT, Service, Version, ok

ROWS = [["Biscoe", 48, 15, 220, 5500, None, 2008], ["Dream", 45, 18, 195, 3800, "male", 2009]]


def run(stage: Stage) -> str:
    for kind in ("cluster", "machine"):
        original, restored = stage.machine(), stage.machine()
        restored.backend = stage.servers.new_backend()
        if kind == "machine":
            original.backend = restored.backend = {}
        dataset = original.start().upload(PENGUINS)["id"]
        original.train("penguins", dataset=dataset, target="species")
        original.train("penguins", dataset=dataset, target="species", estimator={"C": 9})
        ok(original.put("/v1/models/penguins/aliases/production", json={"version": 1}))
        before = Version(original, "penguins").values(ROWS)
        _follow_docs(stage, f"Back up a {kind}", original)
        original.kill()

        _follow_docs(stage, f"Restore a {kind}", restored)
        assert (Version(restored.start(), "penguins").values(ROWS) == before).all()
        assert restored.train("penguins", dataset=dataset, target="species").ref == "penguins@3"
        restored.kill()
    return "a cluster and a single machine each gave the same decision values, and trained on"


def _follow_docs(stage: Stage, title: str, service: Service) -> None:
    page = (ROOT / "docs/guides/production.md").read_text(encoding="utf-8")
    (script,) = re.findall(rf"```sh\n# {title}\b(.*?)```", page, re.DOTALL)
    variables = {
        "PATH": SEARCH_PATH,
        "MAXMARGIN_HOME": str(service.home),
        "RCLONE_CONFIG": "/dev/null",
    }
    environment = clean_environment() | service.backend | variables
    subprocess.run(["bash", "-euc", f"#{script}"], cwd=stage.folder, env=environment, check=True)
