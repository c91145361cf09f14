import json
import re
from collections import Counter

import httpx
from prometheus_client.parser import text_string_to_metric_families

from maxmargin_service.models.holds import BROKEN
from tests.service.harness import PATIENCE_S, TWO_POINTS, codes, ok


def test_probes(service):
    service.train(**TWO_POINTS)
    assert ok(service.get("/health/live")) == {"status": "ok"}
    assert ok(service.get("/health/ready")) == {"status": "ok", "workers": 1}
    assert [service.head(f"/health/{probe}").status_code for probe in ("live", "ready")] == [
        200,
        200,
    ]


def test_two_api_processes_count_predictions_together(service):
    version = service.train(**TWO_POINTS)
    # A new connection each time, so that both processes take part.
    limits = httpx.Limits(max_keepalive_connections=0)
    with httpx.Client(base_url=service.base_url, limits=limits, trust_env=False) as client:
        for _ in range(10):
            ok(client.post(f"{version.path}/predict", json={"instances": [[0, 0], [3, 3]]}))
        for _ in range(10):
            counts = [
                sample.value
                for family in text_string_to_metric_families(client.get("/metrics").text)
                for sample in family.samples
                if sample.name == "maxmargin_predictions_total"
                and sample.labels["model"] == version.job["model"]
            ]
            assert counts == [20]


def test_docs_need_no_other_host(service):
    page = service.get("/docs").text
    assert "//" not in page
    assets = re.findall(r'(?:src|href)="([^"]+)"', page)
    assert len(assets) == 3
    for asset in assets:
        assert len(service.get(f"/{asset}").raise_for_status().content) > 500


def test_no_two_schemas_share_a_title(service):
    """A generated client names its classes by them."""
    schemas = ok(service.get("/openapi.json"))["components"]["schemas"]
    titles = Counter(schema.get("title", name) for name, schema in schemas.items())
    assert [title for title, count in titles.items() if count > 1] == []


def test_every_reference_of_the_schema_has_a_target(service):
    answer = service.get("/openapi.json")
    known = {f"#/components/schemas/{name}" for name in ok(answer)["components"]["schemas"]}
    assert set(re.findall(r'"\$ref":"([^"]+)"', answer.text)) - known == set()


def example_bodies(operation, ids):
    for kind, content in list(operation.get("requestBody", {}).get("content", {}).items())[:1]:
        named = [example["value"] for example in content.get("examples", {}).values()]
        for example in named or [content["example"]]:
            if kind == "application/json":
                example = json.dumps(example).replace('"ID"', f'"{ids.get("datasets")}"')
            yield example


def test_each_example_of_predict_works_after_that_of_train(service):
    paths = ok(service.get("/openapi.json"))["paths"]
    trainings, predictions = (
        paths[f"/v1/models/{path}"]["post"]["requestBody"]["content"]["application/json"][
            "examples"
        ]
        for path in ("{name}/train", "{ref}/predict")
    )
    assert predictions.keys() <= trainings.keys()
    for name in trainings.keys() - {"dataset"}:
        model = service.train(default=True, **trainings[name]["value"])
        asked = predictions.get(name, predictions["inline"])["value"]
        assert ok(service.post(f"{model.path}/predict", json=asked))["predictions"], name
        assert not {*codes(model.get())} & {*BROKEN}, name


def test_the_examples_on_every_route_work(service):
    paths = ok(service.get("/openapi.json"))["paths"]
    operations = [
        (m, path, operation) for path, methods in paths.items() for m, operation in methods.items()
    ]
    operations.sort(key=lambda found: found[1].endswith("/compress"))  # its version is the newest
    operations.sort(key=lambda found: 1 / len(found[1]) if found[0] == "delete" else 0)
    ids = {}
    for method, path, operation in operations:  # deletions last, and the innermost of them first
        if path.endswith("/cancel"):
            continue  # the example's job has ended by now
        if path.endswith("/compress"):
            path = path.replace("{ref}", service.train("demo", **TWO_POINTS).ref)  # with a kernel
        if path.endswith("/threshold"):
            path = path.replace("{ref}", "demo@1")  # the first example's
        query = {}
        for parameter in operation.get("parameters", []):
            name, examples = parameter["name"], list(parameter.get("examples", {}).values())
            if parameter["in"] == "path":
                is_of_scores = path in ("/v1/jobs/{id}/metrics", "/v1/jobs/{id}/drift")
                kind = "measured" if is_of_scores else path.split("/")[2]
                value = examples[0]["value"] if examples else ids[kind]
                path = path.replace(f"{{{name}}}", value)
            elif examples:
                query[name] = examples[0]["value"]
            query |= {"wait": {"wait": PATIENCE_S}, "all": {"all": True}}.get(name, {})
        most = 1 if path.endswith("/predict") else None  # the others follow other trainings
        for body in list(example_bodies(operation, ids))[:most] or [None]:
            response = service.request(method, path, params=query, content=body)
            assert response.is_success, (method, path, response.text)
            if location := response.headers.get("location"):
                ids[location.split("/")[2]] = location.split("/")[3]
            if path.endswith("/evaluate"):
                ids["measured"] = ids["jobs"]
    assert ids.keys() >= {"datasets", "jobs"}
