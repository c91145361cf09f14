"""The client behind a proxy that loses requests and answers."""

import threading
import uuid
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import httpx
import numpy as np
import pytest

from maxmargin.client import Client, ServiceError


@pytest.fixture
def proxy(service):
    """Each POST takes the next of `faults`: a status to answer, "lose" its answer, or None."""

    class Handler(BaseHTTPRequestHandler):
        def forward(self):
            body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
            fault = server.faults.pop(0) if self.command == "POST" and server.faults else None
            answer = (
                httpx.Response(fault or 200, headers={"Retry-After": "7"})
                if isinstance(fault, int)
                else None
            )
            headers = {name: value for name, value in self.headers.items() if name != "Host"}
            answer = answer or service.request(
                self.command, self.path, content=body, headers=headers
            )
            if fault != "lose":
                self.send_response(answer.status_code)
                self.send_header("Retry-After", answer.headers.get("Retry-After", ""))
                self.end_headers()
                self.wfile.write(answer.content)

        do_GET = do_POST = forward  # noqa: N815

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.faults, server.url = [], f"127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield server
        server.shutdown()


@pytest.fixture
def pauses(monkeypatch):
    taken = []
    monkeypatch.setattr("maxmargin.client.transport.sleep", taken.append)
    return taken


def test_a_lost_answer_makes_no_second_data_set_or_job(proxy, pauses):
    proxy.faults += ["lose", 503, None, 429, "lose", "lose"]
    x, name = np.random.default_rng().random((20, 2)), uuid.uuid4().hex
    with Client(proxy.url, on_warning=list) as client:
        model = client.train(name, x, x[:, 0] > np.median(x[:, 0]), reading={"name": name})
        assert (model.version, len(client.jobs(model=name))) == (1, 1)
        assert [one["name"] for one in client.datasets()].count(name) == 1
    assert pauses == [0.2, 7, 7, 0.4, 0.8]


def test_an_import_is_not_sent_twice_and_patience_ends(proxy, pauses, penguins):
    with Client(proxy.url, retry_s=5) as client:
        proxy.faults += ["lose"]
        with pytest.raises(ServiceError, match="No service answers"):
            client.push(name := uuid.uuid4().hex, client.pull(penguins.ref))
        assert len(client.versions(name)) == 1
        proxy.faults += [429]
        with pytest.raises(ServiceError, match="429"):
            client.model(name).predict([[None] * 7])
    assert pauses == []
