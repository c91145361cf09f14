"""An export holds no more of users' rows than it must."""

import hashlib
import io
import uuid
import zipfile

import numpy as np
import pytest

import maxmargin
from maxmargin.data.matrices import to_dense
from tests.service.harness import Version, ok, problem

RANDOM = np.random.default_rng(0)
WORDS = [f"word{number}" for number in range(300)]
TEXTS = [" ".join([("good", "bad")[at % 2], *RANDOM.choice(WORDS, 8)]) for at in range(60)]


def exported(version, **query):
    response = version.service.get(f"{version.path}/export", params=query)
    assert response.status_code == 200, response.text
    return response.content


def unpacked(content):
    if not zipfile.is_zipfile(io.BytesIO(content)):
        return content
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        return b"".join(map(archive.read, archive.namelist()))


def moved(version, **query):
    content, path = exported(version, format="maxmargin", **query), f"/v1/models/{uuid.uuid4().hex}"
    described = ok(version.service.post(f"{path}/import", content=content), 201)
    return Version(version.service, f"{described['name']}@{described['version']}")


def explained(version, rows, **options):
    return version.service.post(f"{version.path}/explain", json={"instances": rows, **options})


@pytest.fixture(scope="module")
def reviews(service):
    lines = [f"{text},{at % 2}" for at, text in enumerate(TEXTS)]
    dataset = service.upload("\n".join(["note,y", *lines]))["id"]
    estimator = {"type": "svc", "kernel": "linear"}
    return service.train(dataset=dataset, target="y", estimator=estimator, types={"note": "text"})


@pytest.mark.parametrize("chosen", ["joblib", "maxmargin"])
def test_a_linear_model_holds_its_texts_only_if_asked_to(reviews, chosen):
    def n_texts(**query):
        content = unpacked(exported(reviews, format=chosen, **query))
        return sum(text.encode() in content for text in TEXTS)

    assert n_texts() == n_texts(training_rows=False) == 0
    assert n_texts(training_rows=True) == reviews.get()["n_support_vectors"] > 30


def test_the_store_keeps_all(reviews):
    content = exported(reviews, training_rows=True)
    assert hashlib.sha256(content).hexdigest() == reviews.get()["sha256"]
    assert reviews.items("support-vectors", include="features")[0]["features"]["note"] in TEXTS


def test_a_text_model_without_its_rows_answers_alike(reviews, tmp_path):
    copy, rows = moved(reviews), [["good word7"], [TEXTS[1]], [None]]
    assert copy.values(rows).tolist() == reviews.values(rows).tolist()
    assert ok(explained(copy, rows))["items"] == ok(explained(reviews, rows))["items"]
    refusal = problem(copy.service.get(f"{copy.path}/support-vectors"), code="rows_left_out")
    assert "training_rows=true" in refusal
    (path := tmp_path / "model").write_bytes(exported(reviews))
    model = maxmargin.load(path)
    weights = dict(
        zip(model.preprocessor.encoded_features, to_dense(model.typical)[0], strict=True)
    )
    whole_words = [name for name in weights if name.endswith(tuple(WORDS)) and weights[name]]
    assert len(whole_words) < 20  # of the 170 or so in its typical rows


@pytest.mark.parametrize("kernel", ["linear", "rbf"])
def test_no_label_and_no_quoted_cell_is_left(service, tmp_path, kernel):
    x = np.random.default_rng(1).normal(size=(40, 2)).round(3)
    y = (x @ [3, 1] + np.sin(9 * x[:, 0])).tolist()
    towns = ["Springfield", "SPRINGFIELD", "Shelby", "Shelby", "Springfield"] * 8
    lines = map("{},{},{},{}".format, *x.T, towns, y)
    dataset = service.upload("\n".join(["a,b,town,y", *lines]))["id"]
    version = service.train(
        dataset=dataset, target="y", estimator={"type": "svr", "kernel": kernel}
    )
    secrets = [b"SPRINGFIELD", *(repr(target).encode() for target in y)]
    whole, bare = (
        unpacked(exported(version, format="maxmargin", training_rows=keeps))
        for keeps in (True, False)
    )
    assert all(secret in whole for secret in secrets)
    assert not any(secret in bare for secret in secrets)
    default = unpacked(exported(version, format="maxmargin"))
    assert default == (bare if kernel == "linear" else whole)

    copy, rows = moved(version, training_rows=False), [[0.5, -1, "Shelby"], [99, None, None]]
    assert ok(copy.ask(rows, interval=0.8)) | {"model": ""} == ok(
        version.ask(rows, interval=0.8)
    ) | {"model": ""}
    assert copy.get("curves")["validation"]["scatter"] is None
    assert ok(explained(copy, rows))["terms"] == {"linear": "features", "rbf": "landmarks"}[kernel]
    assert exported(copy, format="onnx") == exported(version, format="onnx")
    if kernel == "rbf":
        problem(explained(copy, rows, by="columns"), code="rows_left_out")
        return
    before, after = (ok(explained(one, rows, by="columns"))["items"][0] for one in (version, copy))
    assert after["baseline"] == pytest.approx(before["baseline"])
    for old, new in zip(before["contributions"], after["contributions"], strict=True):
        assert new == old | {"contribution": pytest.approx(old["contribution"])}
