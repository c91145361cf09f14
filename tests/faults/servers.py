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
from urllib.parse import quote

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
        "/usr/sbin",
        str(Path(__file__).parents[2] / ".venv/servers/bin"),  # where .ci/run installs some
        *map(str, sorted(Path("/usr/lib/postgresql").glob("*/bin"), reverse=True)),
    ]
)
POOLER = """
[databases]
* = host={0} port={1}
[pgbouncer]
listen_addr = {0}
listen_port = {2}
unix_socket_dir =
auth_type = scram-sha-256
auth_file = users
pool_mode = transaction
default_pool_size = 4
min_pool_size = 4
server_round_robin = 1
"""

Value = TypeVar("Value")


def clean_environment() -> dict[str, str]:
    """Without what could lead a process to a server other than ours."""
    return {
        name: value
        for name, value in os.environ.items()
        if not (name.startswith(("MAXMARGIN_", "AWS_", "PG")) or name.lower().endswith("_proxy"))
    }


def until(check: Callable[[], Value | None], seconds: float = 120, every_s: float = 0.05) -> Value:
    """The first true value of `check`."""
    deadline = time.monotonic() + seconds
    while not (value := check()):
        assert time.monotonic() < deadline, "gave up waiting"
        time.sleep(every_s)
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


def _folder_of_postgres(folder: Path) -> str | None:
    """Makes the folder. Returns the user to run as, since the servers refuse to run as root."""
    folder.mkdir()
    user = "postgres" if os.geteuid() == 0 else None
    if user:
        shutil.chown(folder, user)
    return user


class Servers:
    def __init__(self, folder: Path) -> None:
        self._folder, self._secret = folder, f"{secrets.token_hex(16)}@%41"
        database_port, *ports = free_ports(9)
        self._database_port = database_port
        self._database_url = (
            f"postgresql://maxmargin:{quote(self._secret)}@{LOOPBACK}:{database_port}"
        )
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

    @contextmanager
    def read_only(self) -> Iterator[None]:
        """PostgreSQL restarts as a standby, and is promoted at the end, as in a failover."""
        self.postgres.stop(signal.SIGINT)
        (self._folder / "postgres/data/standby.signal").touch()
        self.postgres.start()
        try:
            yield
        finally:
            self._execute("SELECT pg_promote()")

    @contextmanager
    def pooled(self, backend: dict[str, str]) -> Iterator[dict[str, str]]:
        """The same backend behind PgBouncer, which gives each transaction the next connection."""
        folder, (port,) = self._folder / "pgbouncer", free_ports(1)
        user = _folder_of_postgres(folder)
        (folder / "users").write_text(f'"maxmargin" "{self._secret}"\n')
        (folder / "pgbouncer.ini").write_text(POOLER.format(LOOPBACK, self._database_port, port))
        url = backend["MAXMARGIN_DATABASE_URL"].replace(f":{self._database_port}/", f":{port}/")
        command = [program("pgbouncer"), "pgbouncer.ini"]
        pooler = Server(command, folder, lambda: psycopg.connect(url).close(), user=user)
        try:
            pooler.start()
            bare_url = url.replace(f":{quote(self._secret)}", "")  # as in the Compose file
            yield backend | {"MAXMARGIN_DATABASE_URL": bare_url, "PGPASSWORD": self._secret}
        finally:
            pooler.stop(signal.SIGKILL)

    def _execute(self, statement: str) -> None:
        with psycopg.connect(f"{self._database_url}/postgres", autocommit=True) as connection:
            connection.execute(statement)

    def _postgres(self, folder: Path, port: int) -> Server:
        user = _folder_of_postgres(folder)
        (folder / "password").write_text(self._secret)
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
