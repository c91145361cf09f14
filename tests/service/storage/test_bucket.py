"""S3's errors, from a server on loopback that gives the same answer to everything."""

import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from maxmargin_service.errors import StoredFileError
from maxmargin_service.storage import explain_store_failure
from maxmargin_service.storage.bucket import ENDPOINT_VARIABLES, BucketStore


class Refuser(BaseHTTPRequestHandler):
    def refuse(self):
        self.rfile.read(int(self.headers.get("Content-Length", 0)))
        status, code = self.server.answer
        body = f"<Error><Code>{code}</Code><Message>At 10.0.0.7</Message></Error>" if code else ""
        if status == 200:  # the answer to a batch of deletions
            error = body.replace("<Code>", "<Key>prefix/models/a</Key><Code>")
            body = f"<DeleteResult>{error}</DeleteResult>"
        self.send_response(status)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body.encode())

    do_GET = do_PUT = do_POST = do_DELETE = refuse  # noqa: N815

    def log_message(self, *arguments):
        pass


@pytest.fixture(scope="module")
def server():
    with ThreadingHTTPServer(("127.0.0.1", 0), Refuser) as refuser:
        threading.Thread(target=refuser.serve_forever, args=[0.01], daemon=True).start()
        yield refuser
        refuser.shutdown()


@pytest.fixture
def store(server, tmp_path, monkeypatch):
    monkeypatch.setenv(ENDPOINT_VARIABLES[0], f"http://127.0.0.1:{server.server_port}")
    for name in ("AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY"):
        monkeypatch.setenv(name, "test")
    monkeypatch.setenv("NO_PROXY", "127.0.0.1")
    return BucketStore("s3://bucket/prefix", tmp_path, timeout_s=1, retry_s=0)


def read(store):
    with store.reading("models/a"):
        pass


def write(store):
    with store.writing("models/a") as path:
        path.write_text("a")


@pytest.mark.parametrize("use", [read, write, BucketStore.check])
@pytest.mark.parametrize(
    ("status", "code", "named"),
    [
        (301, "PermanentRedirect", "AWS_REGION"),
        (400, "AuthorizationHeaderMalformed", "AuthorizationHeaderMalformed.*AWS_REGION"),
        (400, "ExpiredToken", "ExpiredToken"),
        (403, "RequestTimeTooSkewed", "RequestTimeTooSkewed.*clock"),
        (403, "QuotaExceeded", "QuotaExceeded.*quota"),
        (403, "SignatureDoesNotMatch", "SignatureDoesNotMatch.*credentials"),
        (403, None, "403"),
        (404, "NoSuchBucket", "NoSuchBucket"),
        (400, "SomethingNew", "SomethingNew"),
    ],
)
def test_a_permanent_error_is_named_and_is_no_outage(server, store, use, status, code, named):
    server.answer = status, code
    with pytest.raises(OSError, match=named) as raised:
        use(store)
    assert not isinstance(raised.value, ConnectionError)  # which a job would wait out
    assert not any(address in explain_store_failure(raised.value) for address in ("127.", "10.0"))


@pytest.mark.parametrize(
    ("status", "code", "kind"),
    [
        (503, "SlowDown", ConnectionError),
        (503, None, ConnectionError),
        (429, None, ConnectionError),
        (400, "Throttling", ConnectionError),
        (400, "ThrottlingException", ConnectionError),
        (400, "RequestLimitExceeded", ConnectionError),
        (403, "RequestThrottled", ConnectionError),
        (403, "SlowDownRead", ConnectionError),
        (400, "RequestTimeout", ConnectionError),
        (404, "NoSuchKey", StoredFileError),
    ],
)
def test_other_errors_are_outages_or_missing_files(server, store, status, code, kind):
    server.answer = status, code
    with pytest.raises(kind):
        read(store)


@pytest.mark.parametrize(
    ("code", "logged"),
    [
        ("AccessDenied", "answers AccessDenied. Check the credentials"),
        ("SlowDown", "answers SlowDown. Try again shortly"),
        ("InternalError", "answers InternalError. Try again shortly"),
        ("NoSuchKey", ""),
    ],
)
def test_an_error_inside_a_batch_of_deletions_is_told_by_its_code(
    server, store, caplog, code, logged
):
    server.answer = 200, code
    store.delete("models/a")
    assert logged in caplog.text
    assert bool(logged) == bool(caplog.text)
