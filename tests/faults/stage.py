"""The machines of one trial. Each has a home of its own, so they share only the two servers."""

import shutil
import tempfile
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import numpy as np

from tests.faults.servers import Servers
from tests.service.harness import ROOT, Service, npz


class Stage(ExitStack):
    def __init__(self, servers: Servers, *, is_short: bool, seed: int) -> None:
        super().__init__()
        self.servers, self.is_short, self.seed = servers, is_short, seed
        self.folder = Path(self.enter_context(tempfile.TemporaryDirectory()))
        self.push(self._keep_logs)
        self.backend = servers.new_backend()
        self.machines: list[Service] = []

    def machine(self, **settings: Any) -> Service:
        """Not yet started."""
        machine = Service(self.folder / f"machine-{len(self.machines)}", **settings)
        machine.backend = self.backend
        self.machines.append(machine)
        self.callback(machine.close)
        self.callback(machine.kill)
        return machine

    def worker(self, **settings: Any) -> Service:
        machine = self.machine(threads=1, **settings)
        machine.spawn("worker")
        return machine

    def _keep_logs(self, kind: object, error: BaseException | None, traceback: object) -> None:
        if error is not None:
            (kept := ROOT / "build/faults" / self.folder.name).mkdir(parents=True)
            for log in self.folder.glob("*.log"):
                shutil.copy(log, kept)
            error.add_note(f"The machines' logs are in {kept}")


def upload_noise(service: Service, n_rows: int, n_features: int = 10) -> str:
    """Rows that are slow to fit, since the classes overlap."""
    random = np.random.default_rng(0)
    x = random.normal(size=(n_rows, n_features)).astype(np.float32)
    y = (x[:, 0] + 2 * random.normal(size=n_rows) > 0).astype(int)
    return str(service.upload(npz(x=x, y=y))["id"])
