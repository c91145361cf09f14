import re
import socket

import pytest

from tests.service.harness import PATIENCE_S, TWO_POINTS, ok, problem

OPEN = {"/health/live", "/health/ready", "/v2/health/live", "/v2/health/ready"}
INFER = {"inputs": [{"name": "x", "shape": [1, 2], "datatype": "FP64", "data": [2, 2]}]}


def bearer(key):
    return {"Authorization": f"Bearer {key}"}


def test_keys(own_service):
    own_service.settings = {"api_keys": "first-secret, second-secret", "predict_keys": "reader"}
    service = own_service.start()
    ok(service.submit("m", wait=PATIENCE_S, headers=bearer("second-secret"), **TWO_POINTS))

    document = ok(service.get("/openapi.json"))
    assert document["components"]["securitySchemes"]["key"]["scheme"] == "bearer"
    for template, operations in document["paths"].items():
        path = template.replace("{version}", "1").replace("{ref}", "m").replace("{name}", "m")
        for method, operation in operations.items():
            assert ("security" in operation) == (path not in OPEN)
            if path in OPEN:
                ok(service.request(method, path))
                continue
            for headers in ({}, bearer("first"), bearer(""), {"Authorization": "first-secret"}):
                headers = {name: value.strip() for name, value in headers.items()}
                refused = service.request(method, path, headers=headers)
                assert (refused.status_code, refused.headers["www-authenticate"]) == (401, "Bearer")
            predicts = path.startswith("/v2") or path.endswith(("/predict", "-file", "/key"))
            status = service.request(method, path, headers=bearer("reader")).status_code
            assert (status != 403) == predicts, (method, path)

    rows = {"instances": [[2, 2]]}
    answer = ok(service.post("/v1/models/m/predict", json=rows, headers=bearer("reader")))
    assert answer["predictions"] == [1]
    ok(service.post("/v2/models/m/infer", json=INFER, headers=bearer("reader")))
    problem(service.get("/v1/models/m/support-vectors", headers=bearer("reader")), 403, "forbidden")
    ok(service.get("/v1/models", headers=bearer("first-secret") | {"Host": "svm.example.com"}))
    for page in ("/", "/docs", "/docs/swagger-ui.css"):
        assert service.get(page, follow_redirects=True).status_code == 200

    # The body is never sent, so the answer cannot have waited for it.
    with socket.create_connection(("127.0.0.1", service.base_url.port), PATIENCE_S) as connection:
        connection.sendall(b"POST /v1/datasets HTTP/1.1\r\nHost: a\r\nContent-Length: 999\r\n\r\n")
        assert connection.recv(12) == b"HTTP/1.1 401"
    assert "secret" not in service.log


def test_warnings_and_errors_of_a_prediction_quote_no_training_value(service):
    rows = "".join(f"{317 + 13 * n},{1951 + n}-03-07,hidden{n % 3},{n % 2}\n" for n in range(40))
    dataset = service.upload(f"pay,born,ward,y\n{rows}")["id"]
    model = service.train(dataset=dataset, target="y", validation="none")
    far = ["1e6", "2999-01-01", "other"]
    for row, said in ((far, "out_of_range"), (["x", *far[1:]], "a number"), (far[:2], "needs 3")):
        inputs = [{"name": "x", "shape": [1, len(row)], "datatype": "BYTES", "data": row}]
        for answer in (
            model.ask([[1e6 if cell == "1e6" else cell for cell in row]]),
            service.post(f"/v2/models/{model.ref}/infer", json={"inputs": inputs}),
        ):
            body = answer.json()
            text = str([body.get(part) for part in ("warnings", "parameters", "detail", "error")])
            assert said in text
            assert not re.search("317|824|1951|1990|hidden", text)


@pytest.mark.parametrize("kernel", ["rbf", "poly"])
def test_an_overflow_does_not_tell_the_greatest_training_value(service, kernel):
    seen = []
    for greatest in (7, 7_000):
        rows = {"x": [[1], [2], [3], [greatest]], "y": [0, 0, 1, 1]}
        model = service.train(**rows, scale="maxabs", estimator={"kernel": kernel})
        answers = (model.ask([[value]]).json() for value in (2, 1e99, 1e101, 1e152))
        seen.append([answer.get("detail") for answer in answers])
    assert seen[0] == seen[1]
    assert (seen[0][0], "overflows" in seen[0][-1]) == (None, True)


@pytest.mark.parametrize(
    "headers",
    [
        {"Host": "localhost:9000"},
        {"Host": "[::1]:8000"},
        {"Host": "192.168.1.7:8000"},
        {"Host": "maxmargin:8000"},
        {"Host": "host.docker.internal:8000"},
        {"Host": "api:8000", "Origin": "http://api:8000"},
        {"Origin": "https://behind.a.proxy.example", "Sec-Fetch-Site": "same-origin"},
        {"Sec-Fetch-Site": "cross-site", "Sec-Fetch-Dest": "document"},
    ],
)
def test_without_keys_local_callers_are_served(service, headers):
    ok(service.get("/v1/models", headers=headers))


@pytest.mark.parametrize(
    ("headers", "code"),
    [
        ({"Origin": "https://other.example"}, "cross_site"),
        ({"Origin": "null"}, "cross_site"),
        ({"Host": "localhost:8000", "Origin": "http://localhost:3000"}, "cross_site"),
        ({"Sec-Fetch-Site": "same-site"}, "cross_site"),
        ({"Sec-Fetch-Site": "cross-site", "Sec-Fetch-Dest": "document"}, "cross_site"),
        ({"Host": "other.example:8000", "Origin": "http://other.example:8000"}, "unknown_host"),
        ({"Host": "127.0.0.1.other.example"}, "unknown_host"),
        ({"Host": "localhost.other.example"}, "unknown_host"),
    ],
)
def test_without_keys_other_sites_are_refused(service, headers, code):
    problem(service.submit(headers=headers, **TWO_POINTS), 403, code)


def test_pages_cannot_be_framed_and_probes_answer_to_any_name(service):
    assert service.get("/docs").headers["x-frame-options"] == "DENY"
    ok(service.get("/health/live", headers={"Host": "balancer.example.com"}))
