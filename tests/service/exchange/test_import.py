import gzip
import pickle
import tracemalloc
import uuid

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from maxmargin import InvalidInputError
from maxmargin.exchange.libsvm_import import read_model
from maxmargin_service.settings import Settings
from tests.service.exchange.peers import (
    blobs,
    has_tied_votes,
    libsvm_predict,
    libsvm_train,
    run_onnx,
)
from tests.service.harness import PATIENCE_S, Version, codes, ok, problem

LABELS = np.array([7, -2, 30, 0, 5])
SMALL = (
    b"svm_type c_svc\nkernel_type rbf\ngamma 0.5\nnr_class 3\ntotal_sv 3\nrho 0 0 0\n"
    b"label 2 3 1\nprobA -1 -2 -3\nprobB 0 0.1 0\nnr_sv 1 1 1\nSV\n"
    b"1 1 1:1 \n-1 1 1:-1 \n-1 -1 2:1 \n"
)
PLAIN = SMALL.replace(b"probA -1 -2 -3\nprobB 0 0.1 0\n", b"")


def send(service, content, **query):
    path = f"/v1/models/{uuid.uuid4().hex}/import"
    return service.post(path, content=content, params={"format": "libsvm", **query})


def imported(service, content, **query):
    described = ok(send(service, content, **query), 201)
    return Version(service, f"{described['name']}@{described['version']}")


@pytest.mark.parametrize("kernel", ["-t 0", "-t 1 -d 2 -r 1", "-t 2", "-t 3 -g 0.05 -r -0.2"])
@pytest.mark.parametrize("svm_type", range(5))
def test_an_imported_model_answers_as_libsvm(service, tmp_path, svm_type, kernel):
    x, numbers, targets = blobs(5)
    path, y = tmp_path / "model", targets if svm_type > 2 else LABELS[numbers]
    version = imported(service, libsvm_train(path, x, y, f"-s {svm_type} {kernel}"))
    queries = blobs(5, 300, seed=1)[0]
    labels, _ = libsvm_predict(path, queries)
    answer = ok(version.ask(queries.tolist(), scores=svm_type < 2))
    np.testing.assert_allclose(answer["predictions"], labels, atol=1e-8)
    if svm_type == 1:
        assert has_tied_votes(answer["scores"]).any()

    path.write_bytes(service.get(f"{version.path}/export?format=libsvm").content)
    np.testing.assert_allclose(libsvm_predict(path, queries)[0], labels, atol=1e-8)
    content = service.get(f"{version.path}/export?format=onnx").content
    outputs = run_onnx(content, {"x": queries.astype(np.float32)})
    np.testing.assert_allclose(outputs["predictions"], labels, atol=1e-8)


@pytest.mark.parametrize("n_classes", [2, 5])
def test_probabilities_are_libsvms(service, tmp_path, n_classes):
    x, numbers, _ = blobs(n_classes)
    version = imported(service, libsvm_train(path := tmp_path / "m", x, LABELS[numbers], "-b 1"))
    answer = ok(version.ask(x.tolist()))
    for _ in ("as LIBSVM wrote it", "as the service did"):
        labels, probabilities = libsvm_predict(path, x, probability=True)
        assert answer["predictions"] == labels.tolist()
        np.testing.assert_allclose(answer["probabilities"], probabilities, atol=1e-9)
        path.write_bytes(service.get(f"{version.path}/export?format=libsvm").content)


@pytest.mark.parametrize(("base", "kernel"), [(0, "-t 2"), (1, "-t 2"), (1, "-t 0")])
def test_entries_beyond_the_vectors_count_as_in_libsvm(service, tmp_path, base, kernel):
    x, _, targets = blobs(2)
    path = tmp_path / "model"
    version = imported(service, libsvm_train(path, x[:, :2], targets, f"-s 3 {kernel}", base))
    expected = libsvm_predict(path, x, base)[0]
    lines = [" ".join(f"{at}:{value}" for at, value in enumerate(row, base)) for row in x]
    for rows in (lines, x.tolist(), [x[0].tolist(), *lines[1:]]):
        answer = ok(version.ask(rows))
        np.testing.assert_allclose(answer["predictions"], expected, atol=1e-9)
        assert codes(answer) == ["extra_features"]
    file = "\n".join(f"{label} {line}" for label, line in zip(expected, lines, strict=True))
    assert ok(version.result("evaluate", dataset=service.upload(file)["id"]))["rmse"] < 1e-9
    assert "needs 2" in problem(version.ask([[1.0], lines[0]]), code="wrong_width")
    assert version.predict(["2000000000:0"]) == version.predict([[0, 0]])


@pytest.mark.parametrize("labels", [b"1 2", b"2 1"])
def test_a_value_of_zero_goes_to_the_second_class(service, labels):
    header = b"svm_type c_svc\nkernel_type linear\nnr_class 2\ntotal_sv 1\nrho 0\nlabel %s\n"
    version = imported(service, header % labels + b"nr_sv 1 0\nSV\n1 1:1\n")
    assert version.predict([[1], [0]]) == [int(label) for label in labels.split()]


def test_every_route_answers_with_null_for_what_is_unknown(service):
    files = {"file": ("m.gz", gzip.compress(PLAIN.replace(b"\n", b"\r\n")))}
    response = service.post(f"/v1/models/{uuid.uuid4().hex}/import?n_features=3", files=files)
    version = Version(service, response.headers["location"].rpartition("/")[2])
    described = version.get()
    assert ok(response, 201) == described
    assert (described["classes"], described["n_features"]) == ([1, 2, 3], 3)
    assert (described["estimator"]["gamma"], described["estimator"]["C"]) == (0.5, None)
    assert described["optimality"]["converged"] is None
    sides = [(machine["negative"], machine["positive"]) for machine in version.items("machines")]
    assert sides == [(1, 2), (1, 3), (2, 3)]
    vectors = version.items("support-vectors", machine=2, include="features", sort="-slack")
    assert [
        (vector["row"], vector["label"], vector["coefficient"], vector["slack"])
        for vector in vectors
    ] == [
        (0, 2, -1, None),
        (1, 3, 1, None),
    ]
    assert version.get("preprocessing")["encoded_features"] == ["x0", "x1", "x2"]
    assert version.get("metrics") == dict.fromkeys(
        ["training", "validation", "baselines", "search"]
    )
    explained = ok(service.post(f"{version.path}/explain", json={"instances": ["1:1 9:2"]}))
    assert explained["items"][0]["contributions"][0]["kernel_value"] == pytest.approx(np.exp(-2))
    rows = {"x": [[1, 0, 0], [-1, 0, 0], [0, 1, 0]], "y": [2, 3, 1]}
    job = ok(service.post(f"{version.path}/evaluate", json=rows, params={"wait": PATIENCE_S}))
    assert ok(service.get(f"/v1/jobs/{job['id']}/result"))["accuracy"] == 1
    assert ok(service.get(f"/v2/models/{described['name']}"))["inputs"][0]["shape"] == [-1, 3]
    problem(service.post(f"{version.path}/update", json={"x": [[1, 2, 3]], "y": [1]}))


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (pickle.dumps({"format_version": 1}), "no field of a LIBSVM model"),
        (SMALL.replace(b"rbf", b"precomputed"), "precomputed"),
        (SMALL[: SMALL.rindex(b"-1 -1")], "cut short"),
        (SMALL.replace(b"gamma 0.5\n", b""), "lacks the field gamma"),
        (SMALL.replace(b"nr_class 3", b"nr_class 2000000000"), "Line 4"),
        (SMALL.replace(b"rho 0 0 0", b"rho 0 nan 0"), "Line 6"),
        (SMALL.replace(b"label 2 3 1", b"label 2 3 2"), "a label twice"),
        (SMALL.replace(b"2:1", b"5000000000:1"), "Line 14"),
        (SMALL.replace(b"-1 1 1:-1", b"-1 1 1 1:-1"), "Line 13"),
    ],
)
def test_a_bad_file_is_refused_with_its_cause(service, content, cause):
    assert cause in problem(send(service, content))


def test_no_other_format_is_imported(service):
    assert "libsvm" in problem(send(service, SMALL, format="joblib"))


SETTINGS = Settings(max_features=10_000)
WORDS = st.sampled_from(
    b"0 -1 2 0.5 1e50 -1e50 1e308 1e-320 nan inf 2147483647 99999999999 0:1 1:1e50 9999:1 1: # "
    b"SV linear polynomial sigmoid one_class nu_svr qid:1 \xff \0 \n \r \x0c ".split(b" ")
)


@st.composite
def mutated(draw):
    content = draw(st.sampled_from([SMALL, PLAIN, SMALL.replace(b"rbf", b"linear")]))
    content = draw(
        st.sampled_from([content, content.replace(b"rbf", b"polynomial\ndegree 3\ncoef0 1")])
    )
    words = content.replace(b"\n", b" \n ").split(b" ")
    for _ in range(draw(st.integers(1, 3))):
        words[draw(st.integers(0, len(words) - 1))] = draw(WORDS | st.binary(max_size=6))
    return b" ".join(words)


@settings(max_examples=300, derandomize=True, deadline=None, database=None)
@given(mutated() | st.binary(max_size=200))
def test_any_bytes_give_a_model_or_a_clean_refusal(content):
    tracemalloc.start()
    try:
        model = read_model(content, SETTINGS)
        assert np.isfinite(model.decision_values([{"indices": [0], "values": [1]}])).all()
    except InvalidInputError:
        pass
    finally:
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
    assert peak < 20e6
