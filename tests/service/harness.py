"""A real `maxmargin serve`, with its API processes, workers and database, on a free port."""

import contextlib
import io
import os
import re
import signal
import socket
import subprocess
import sys
import uuid
from pathlib import Path

import httpx
import numpy as np

from tests.faults.servers import clean_environment
from tests.faults.servers import until as eventually

ROOT = Path(__file__).parents[2]
PENGUINS = (ROOT / "examples" / "penguins.csv").read_text()
PATIENCE_S = 120
TWO_POINTS = {"x": [[1, 1], [2, 2]], "y": [-1, 1]}


def npz(**arrays):
    buffer = io.BytesIO()
    np.savez(buffer, **arrays)
    return buffer.getvalue()


def problem(response, status=422, code=None):
    """The detail of a refusal, which must be a well-formed problem."""
    assert response.status_code == status, response.text
    assert response.headers["content-type"] == "application/problem+json"
    body = response.json()
    assert body["status"] == status
    assert body["title"]
    assert body["code"] == (code or body["code"]), body
    return body["detail"]


def ok(response, status=200):
    assert response.status_code == status, response.text
    return response.json() if response.content else None


def codes(answer):
    return [warning["code"] for warning in answer["warnings"]]


def raw_request(service, start, body=b"", length=None):
    """The open connection of a request like "GET /", whose body may be shorter than it says."""
    head = f"{start} HTTP/1.1\r\nHost: localhost\r\nConnection: close\r\n"
    connection = service.connect()
    connection.sendall(f"{head}Content-Length: {length or len(body)}\r\n\r\n".encode() + body)
    return connection


def environment(**settings):
    return clean_environment() | {
        f"MAXMARGIN_{name.upper()}": str(value) for name, value in settings.items()
    }


class Service(httpx.Client):
    def __init__(self, home, **settings):
        super().__init__(timeout=PATIENCE_S, trust_env=False)
        self.home, self.settings = home, settings
        self.log_path = home.with_suffix(".log")
        self.processes = []
        self.backend = {}  # the variables that lead to PostgreSQL and S3, if those are used
        self.launcher = []  # a command that runs the rest of its arguments

    def spawn(self, *arguments):
        command = [sys.executable, "-m", "maxmargin_service", *arguments, "--home", self.home]
        with self.log_path.open("a") as log:
            process = subprocess.Popen(
                [*self.launcher, *command],
                env=environment(**self.settings) | self.backend,
                stdout=log,
                stderr=log,
                start_new_session=True,
            )
        self.processes.append(process)
        return process

    def start(self, *flags):
        self.log_path.write_text("")
        self.supervisor = self.spawn("serve", "--port", "0", *flags)

        def address():
            assert self.supervisor.poll() is None, self.log
            return re.search(r"Serving on (\S+),", self.log)

        self.base_url = eventually(address)[1].replace("//0.0.0.0:", "//127.0.0.1:")
        ok(self.get("/health/ready"))
        return self

    def kill(self):
        """kill -9 of everything that this object started."""
        for process in self.processes:
            with contextlib.suppress(ProcessLookupError, PermissionError):
                os.killpg(process.pid, signal.SIGKILL)
            process.wait()
        self.processes = []

    @property
    def log(self):
        return self.log_path.read_text()

    @property
    def database_url(self):
        return self.backend.get("MAXMARGIN_DATABASE_URL", f"sqlite:///{self.home / 'maxmargin.db'}")

    def pids(self, role):
        return [int(pid) for pid in re.findall(rf"Started the {role} with pid (\d+)", self.log)]

    def connect(self):
        return socket.create_connection((self.base_url.host, self.base_url.port), PATIENCE_S)

    def send_file(self, content, **query):
        return self.post("/v1/datasets", content=content, params=query)

    def upload(self, content, **query):
        return ok(self.send_file(content, **query), 201)

    def submit(self, name=None, *, wait=0, headers=None, default=False, **body):
        """The default model makes many fits, so a test gets a plain one unless it asks."""
        if not (default or "like" in body):
            body.setdefault("search", "none")
        path = f"/v1/models/{name or uuid.uuid4().hex}/train"
        return self.post(path, json=body, params={"wait": wait}, headers=headers)

    def train(self, name=None, **body):
        """The new version."""
        job = ok(self.submit(name, wait=PATIENCE_S, **body))
        assert job["status"] == "succeeded", job
        return Version(self, f"{job['model']}@{job['version']}", job)

    def job(self, job_id, wait=0):
        return ok(self.get(f"/v1/jobs/{job_id}", params={"wait": wait}))

    def submit_endless(self, name=None, **body):
        """A job that no machine finishes within a test: noise, a large C and a tiny tolerance."""
        random = np.random.default_rng(0)
        x, y = (
            random.normal(size=(100_000, 10)).astype(np.float32),
            random.integers(2, size=100_000),
        )
        dataset = self.upload(npz(x=x, y=y))["id"]
        estimator = {"C": 1000, "tol": 1e-9}
        submitted = self.submit(
            name, dataset=dataset, estimator=estimator, validation="none", **body
        )
        return ok(submitted, 202)

    def cancel(self, job_id):
        return ok(self.post(f"/v1/jobs/{job_id}/cancel"))

    def await_fit(self, job_id, tries=1):
        def fitting():
            job = self.job(job_id)
            assert job["status"] in ("queued", "running"), job
            return job["tries"] == tries and job["progress"]["iterations"] > 0 and job

        return eventually(fitting)


class Version:
    def __init__(self, service, ref, job=None):
        self.service, self.ref, self.job = service, ref, job
        self.path = f"/v1/models/{ref}"

    def get(self, part="", **query):
        return ok(self.service.get(f"{self.path}/{part}".rstrip("/"), params=query))

    def items(self, part, **query):
        page = self.get(part, limit=10_000, **query)
        assert page["total"] == len(page["items"])
        return page["items"]

    def ask(self, instances, **options):
        return self.service.post(f"{self.path}/predict", json={"instances": instances, **options})

    def start(self, action, **body):
        return self.service.post(f"{self.path}/{action}", json=body, params={"wait": PATIENCE_S})

    def run(self, action, **body):
        """The job, which must succeed."""
        job = ok(self.start(action, **body))
        assert job["status"] == "succeeded", job
        return job

    def result(self, action, query=None, **body):
        return self.service.get(f"/v1/jobs/{self.run(action, **body)['id']}/result", params=query)

    def predict(self, instances):
        return ok(self.ask(instances))["predictions"]

    def values(self, instances):
        return np.array(ok(self.ask(instances, decision_values=True))["decision_values"])
