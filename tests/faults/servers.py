"""A real PostgreSQL and a real S3 server (SeaweedFS), on loopback and in a temporary folder."""

import os
import secrets
import shutil
import signal
import socket
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import Any, Self, TypeVar

import psutil
import psycopg
from obstore.exceptions import BaseError
from obstore.store import S3Store

LOOPBACK = "127.0.0.1"
BUCKET = "maxmargin"
REGION = "us-east-1"
SEARCH_PATH = os.pathsep.join(
    [
        os.environ["PATH"],
        str(Path(__file__).parents[2] / ".venv/servers/bin"),  # where .ci/run installs some
        *map(str, sorted(Path("/usr/lib/postgresql").glob("*/bin"), reverse=True)),
    ]
)

Value = TypeVar("Value")


def clean_environment() -> dict[str, str]:
    """Without what could lead a process to a server other than ours."""
    return {
        name: value
        for name, value in os.environ.items()
        if not (name.startswith(("MAXMARGIN_", "AWS_", "PG")) or name.lower().endswith("_proxy"))
    }


def until(check: Callable[[], Value | None], seconds: float = 120) -> Value:
    """The first true value of `check`."""
    deadline = time.monotonic() + seconds
    while not (value := check()):
        assert time.monotonic() < deadline, "gave up waiting"
        time.sleep(0.05)
    return value


def free_ports(count: int) -> list[int]:
    with ExitStack() as held:
        listeners = [held.enter_context(socket.create_server((LOOPBACK, 0))) for _ in range(count)]
        return [listener.getsockname()[1] for listener in listeners]


def program(name: str) -> str:
    path = shutil.which(name, path=SEARCH_PATH)
    assert path, f"{name} is not installed; .ci/run shows where to get it"
    return path


class Server:
    def __init__(
        self, command: list[str], folder: Path, answers: Callable[[], object], **options: Any
    ) -> None:
        self._command, self._answers = command, answers
        self._options = {"cwd": folder, "env": clean_environment(), **options}
        self._log = folder / f"{Path(command[0]).name}.log"
        self._process: subprocess.Popen[bytes] | None = None

    def start(self) -> None:
        with self._log.open("a") as log:
            process = subprocess.Popen(self._command, stdout=log, stderr=log, **self._options)
        self._process = process

        def is_up() -> bool:
            assert process.poll() is None, self._log.read_text()
            with suppress(psycopg.OperationalError, BaseError, OSError):
                self._answers()
                return True
            return False

        until(is_up)

    def stop(self, number: int) -> None:
        if self._process is not None:
            self._process.send_signal(number)
            self._process.wait()

    @contextmanager
    def frozen(self) -> Iterator[None]:
        """Its connections stay open, and new ones are accepted, but nothing is answered."""
        assert self._process is not None
        main = psutil.Process(self._process.pid)
        main.suspend()
        family = [main, *main.children(recursive=True)]
        try:
            _signal_each(family, signal.SIGSTOP)
            yield
        finally:
            _signal_each(family, signal.SIGCONT)


def _signal_each(processes: list[psutil.Process], number: int) -> None:
    for process in processes:
        with suppress(psutil.NoSuchProcess):
            process.send_signal(number)


class Servers:
    def __init__(self, folder: Path) -> None:
        self._secret = secrets.token_hex(16)
        database_port, *ports = free_ports(9)
        self._database_url = f"postgresql://maxmargin:{self._secret}@{LOOPBACK}:{database_port}"
        self._endpoint = f"http://{LOOPBACK}:{ports[0]}"
        self.postgres = self._postgres(folder / "postgres", database_port)
        self.s3 = self._seaweed(folder / "s3", ports)

    @classmethod
    @contextmanager
    def running(cls) -> Iterator[Self]:
        with tempfile.TemporaryDirectory() as folder, ExitStack() as stops:
            Path(folder).chmod(0o711)
            servers = cls(Path(folder))
            stops.callback(servers.postgres.stop, signal.SIGQUIT)
            stops.callback(servers.s3.stop, signal.SIGKILL)
            servers.postgres.start()
            servers.s3.start()
            yield servers

    def new_backend(self) -> dict[str, str]:
        """The environment variables of an empty database and store."""
        name = f"test_{secrets.token_hex(6)}"
        self._execute(f"CREATE DATABASE {name}")
        return {
            "MAXMARGIN_DATABASE_URL": f"{self._database_url}/{name}",
            "MAXMARGIN_STORAGE_URL": f"s3://{BUCKET}/{name}",
            "AWS_ENDPOINT_URL": self._endpoint,
            "AWS_ACCESS_KEY_ID": "maxmargin",
            "AWS_SECRET_ACCESS_KEY": self._secret,
            "AWS_REGION": REGION,
            "AWS_EC2_METADATA_DISABLED": "true",
        }

    def _execute(self, statement: str) -> None:
        with psycopg.connect(f"{self._database_url}/postgres", autocommit=True) as connection:
            connection.execute(statement)

    def _postgres(self, folder: Path, port: int) -> Server:
        folder.mkdir()
        (folder / "password").write_text(self._secret)
        user = "postgres" if os.geteuid() == 0 else None  # it refuses to run as root
        if user:
            shutil.chown(folder, user)
        options = ["-U", "maxmargin", "--pwfile=password", "--auth=scram-sha-256", "-E", "UTF8"]
        creating = [program("initdb"), *options, "--no-sync", "--no-locale", "data"]
        subprocess.run(creating, cwd=folder, user=user, check=True, stdout=subprocess.DEVNULL)
        command = [program("postgres"), "-D", "data", "-h", LOOPBACK, "-p", str(port), "-k", ""]
        return Server(command, folder, lambda: self._execute("SELECT 1"), user=user)

    def _seaweed(self, folder: Path, ports: list[int]) -> Server:
        folder.mkdir()
        names = [
            f"{part}.port{kind}"
            for part in ("s3", "master", "volume", "filer")
            for kind in ("", ".grpc")
        ]
        command = [
            *(program("weed"), "server", "-dir=.", f"-ip={LOOPBACK}", f"-ip.bind={LOOPBACK}"),
            *("-s3", "-s3.port.iceberg=0", "-master.telemetry=false"),
            *("-master.volumeSizeLimitMB=256", "-volume.max=32", "-master.electionTimeout=1s"),
            *("-master.raftHashicorp", "-s3.localSocket=s3.sock", "-filer.localSocket=filer.sock"),
            *(f"-{name}={port}" for name, port in zip(names, ports, strict=True)),
        ]
        bucket = S3Store(
            BUCKET,
            endpoint=self._endpoint,
            region=REGION,
            access_key_id="maxmargin",
            secret_access_key=self._secret,
            client_options={"allow_http": True},
            retry_config={"max_retries": 0},
        )
        # The first write also makes the bucket, and the volumes behind it.
        keys = {"AWS_ACCESS_KEY_ID": "maxmargin", "AWS_SECRET_ACCESS_KEY": self._secret}
        write = partial(bucket.put, "ready", b"ready" * 1000)
        return Server(command, folder, write, env=clean_environment() | keys)
