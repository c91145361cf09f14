"""Starts a server on loopback for the length of a measurement."""

import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import httpx

OUR_PROGRAM = (sys.executable, "-m", "maxmargin_service")
START_S = 60


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return int(listener.getsockname()[1])


@contextmanager
def running(command: list[Any], port: int, probe: str, folder: Path) -> Iterator[httpx.Client]:
    with (
        (folder / f"{port}.log").open("w") as log,
        subprocess.Popen(command, stdout=log, stderr=log, cwd=folder) as server,
        httpx.Client(base_url=f"http://127.0.0.1:{port}", timeout=600, trust_env=False) as client,
    ):
        try:
            deadline = time.monotonic() + START_S
            while server.poll() is None and time.monotonic() < deadline:
                with suppress(httpx.TransportError):
                    if client.get(probe).is_success:
                        break
                time.sleep(0.2)
            else:
                sys.exit(Path(log.name).read_text())
            yield client
        finally:
            server.terminate()


@contextmanager
def maxmargin(*flags: str, program: Sequence[str] = OUR_PROGRAM) -> Iterator[httpx.Client]:
    """With an empty home of its own."""
    port = free_port()
    command = [*program, "serve", "--port", str(port), *flags]
    with (
        tempfile.TemporaryDirectory() as folder,
        running(command, port, "/health/ready", Path(folder)) as client,
    ):
        yield client
