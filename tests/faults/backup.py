"""The commands of the production guide, as they stand there, back up and restore a live service."""

import re
import shutil
import subprocess
import sys
import threading
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path

from tests.faults.servers import SEARCH_PATH, clean_environment
from tests.faults.stage import Stage
from tests.service.harness import PATIENCE_S, PENGUINS, ROOT, TWO_POINTS, Service, Version, npz, ok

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
        shutil.rmtree(stage.folder / "backup", ignore_errors=True)
        with _churning(original):
            _follow_docs(stage, "Back up a machine or a cluster", original)
        original.kill()

        _follow_docs(stage, f"Restore a {kind}", restored)
        assert (Version(restored.start(), "penguins").values(ROWS) == before).all()
        assert restored.train("penguins", dataset=dataset, target="species").ref == "penguins@3"
        _check_whole(restored)
        restored.kill()
    return "backed up under load, a cluster and a machine each came back whole, and trained on"


@contextmanager
def _churning(service: Service) -> Iterator[None]:
    """Files of every kind are made and deleted meanwhile."""
    stopping = threading.Event()

    def churn() -> None:
        while not stopping.is_set():
            dataset = service.upload(npz(**TWO_POINTS))["id"]
            version = service.train(**TWO_POINTS)
            job = version.run("score", dataset=dataset)["id"]
            for path in (version.path, f"/v1/datasets/{dataset}", f"/v1/jobs/{job}"):
                ok(service.delete(path), 204)

    with ThreadPoolExecutor() as pool:
        clients = [pool.submit(churn) for _ in range(3)]
        try:
            yield
        finally:
            stopping.set()
    for client in clients:
        client.result()


def _check_whole(service: Service) -> None:
    for job in ok(service.get("/v1/jobs"))["items"]:
        assert service.job(job["id"], wait=PATIENCE_S)["status"] == "succeeded", job
        assert job["kind"] != "score" or service.get(f"/v1/jobs/{job['id']}/result").is_success
    for model in ok(service.get("/v1/models"))["items"]:
        Version(service, model["name"]).get("machines")
    for dataset in ok(service.get("/v1/datasets"))["items"]:
        ok(service.get(f"/v1/datasets/{dataset['id']}/rows?rows=0"))


def _follow_docs(stage: Stage, title: str, service: Service) -> None:
    page = (ROOT / "docs/guides/production.md").read_text(encoding="utf-8")
    (script,) = re.findall(rf"```sh\n# {title}\b(.*?)```", page, re.DOTALL)
    variables = {
        "PATH": f"{Path(sys.executable).parent}:{SEARCH_PATH}",
        "MAXMARGIN_HOME": str(service.home),
        "RCLONE_CONFIG": "/dev/null",
    }
    environment = clean_environment() | service.backend | variables
    subprocess.run(["bash", "-euc", f"#{script}"], cwd=stage.folder, env=environment, check=True)
