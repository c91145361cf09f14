"""The client behind a proxy that loses requests and answers."""

import io
import socket
import threading
import uuid
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import httpx
import numpy as np
import pytest

from maxmargin.client import Client, ServiceError
from tests.service.harness import PATIENCE_S, ROOT

PENGUINS = ROOT / "examples" / "penguins.csv"


@pytest.fixture
def proxy(service):
    """Each request of the method `struck` takes the next of `faults`: a status to answer, None,
    or what to do to its answer, which is "lose", "cut" or "stall"."""

    class Handler(BaseHTTPRequestHandler):
        def forward(self):
            body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
            is_struck = self.command == server.struck and server.faults
            fault = server.faults.pop(0) if is_struck else None
            if fault == "stall":
                server.closing.wait(PATIENCE_S)
                return
            headers = {name: value for name, value in self.headers.items() if name != "Host"}
            answer = (
                httpx.Response(fault)
                if isinstance(fault, int)
                else service.request(self.command, self.path, content=body, headers=headers)
            )
            if fault != "lose":
                self.send_response(answer.status_code)
                self.send_header("Retry-After", server.retry_after)
                self.send_header("Content-Length", len(answer.content))
                self.end_headers()
                self.wfile.write(answer.content[: -9 if fault == "cut" else None])

        do_GET = do_POST = do_DELETE = forward  # noqa: N815

        def date_time_string(self):
            return "Wed, 21 Oct 2015 07:28:00 GMT"

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.faults, server.url = [], f"127.0.0.1:{server.server_port}"
        server.struck, server.retry_after, server.closing = "POST", "7", threading.Event()
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield server
        server.closing.set()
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


@pytest.mark.parametrize(
    ("asked", "expected"),
    [
        ("Wed, 21 Oct 2015 07:28:09 GMT", 9),
        ("Wed Oct 21 07:28:09 2015", 9),
        ("Wed, 21 Oct 2015 07:00:00 GMT", 0.2),
        ("Wed, 21 Oct 99999 07:00:00 GMT", 0.2),
        ("0", 0.2),
        ("soon", 0.2),
    ],
)
def test_retry_after_may_be_a_date_on_another_clock(proxy, pauses, asked, expected):
    proxy.struck, proxy.faults, proxy.retry_after = "GET", [503], asked
    with Client(proxy.url) as client:
        client.health("live")
    assert pauses == [expected]


def test_a_cut_answer_is_fetched_again(proxy, pauses, penguins, client, tmp_path):
    job = client.model(penguins.ref).start("score", PENGUINS).wait()
    job.download(whole := io.BytesIO())
    with Client(proxy.url) as behind:
        proxy.struck, proxy.faults = "GET", ["cut", None] * 4
        job = behind.job(job.id)
        job.download(stream := io.BytesIO())
        job.download(tmp_path / "table")
        assert stream.getvalue() == (tmp_path / "table").read_bytes() == whole.getvalue()
        assert [state["status"] for state in job.events()] == ["succeeded"]
        assert proxy.faults == []
        proxy.struck, proxy.faults = "POST", ["cut"]
        assert len(behind.model(penguins.ref).predict([[None] * 7])) == 1


def test_a_cut_answer_to_what_cannot_be_repeated_is_an_error(proxy, pauses, penguins):
    with Client(proxy.url, on_warning=list) as client:
        proxy.faults += ["cut"]
        with pytest.raises(ServiceError, match="No service answers"):
            client.push(name := uuid.uuid4().hex, client.pull(penguins.ref))
        assert (len(client.versions(name)), pauses) == (1, [])


def test_a_silent_service_is_given_up(proxy):
    proxy.struck, proxy.faults = "GET", ["stall"]
    with Client(proxy.url, timeout_s=0.1) as client, pytest.raises(ServiceError, match="timeout_s"):
        client.models()


def test_a_wait_and_an_upload_get_more_time(client, penguins):
    client.request("GET", f"/v1/jobs/{client.jobs(limit=1)[0]['id']}?wait=0.01")
    client.upload(np.random.default_rng().random((1000, 10)))
    extra_s = [request.extensions["timeout"]["read"] - 600 for request in client.sent]
    assert extra_s == pytest.approx([0, 0.01, 0, 0, 0.08], abs=0.001)


@pytest.mark.parametrize("moment", ["start", "wait"])
def test_ctrl_c_does_not_wait_for_a_service_that_is_down(
    client, penguins, notices, monkeypatch, moment
):
    def interrupt(_):
        pauses.append("Ctrl-C")
        assert len(pauses) == 1
        raise KeyboardInterrupt

    dataset, pauses = client.upload(PENGUINS), []
    model = client.model(penguins.ref)
    job = model.start("score", dataset)
    job.state["status"] = "queued"
    monkeypatch.setattr("maxmargin.client.transport.sleep", interrupt)
    with socket.socket() as reserved:  # bound, and not listening
        reserved.bind(("127.0.0.1", 0))
        client.transport.http.base_url = f"http://127.0.0.1:{reserved.getsockname()[1]}"
        with pytest.raises(KeyboardInterrupt):
            job.wait() if moment == "wait" else model.start("score", dataset)
    assert notices[-1]["code"] == "not_cancelled"
    assert (job.id in notices[-1]["detail"]) == (moment == "wait")
