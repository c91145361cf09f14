import json

import numpy as np
import pytest
import tritonclient.http as triton
from tritonclient.utils import InferenceServerException, np_to_triton_dtype

from tests.service.harness import ok

X = np.random.default_rng(0).normal(size=(60, 3))
BIRDS = [["Dream", 50, 19.5, 196, 3900, "male", 2008], ["Biscoe", 48, None, 220, 5500, None, 2008]]


@pytest.fixture(scope="module")
def client(service):
    with triton.InferenceServerClient(service.base_url.netloc.decode()) as connected:
        yield connected


@pytest.fixture(scope="module")
def matrix(service):
    return service.train(x=X.tolist(), y=X.argmax(axis=1).tolist(), estimator={"probability": True})


def tensor(name, array, binary):
    tensor = triton.InferInput(name, list(array.shape), np_to_triton_dtype(array.dtype))
    return tensor.set_data_from_numpy(array, binary_data=binary)


def texts(array):
    return [value.decode() if isinstance(value, bytes) else value for value in array]


def test_health_and_metadata(client, matrix, penguins):
    name = matrix.job["model"]
    assert client.is_server_live()
    assert client.is_server_ready()
    assert "binary_tensor_data" in client.get_server_metadata()["extensions"]
    assert [client.is_model_ready(name, version) for version in ("", "1", "2")] == [
        True,
        True,
        False,
    ]
    metadata = client.get_model_metadata(name)
    assert metadata["versions"] == ["1"]
    assert metadata["inputs"] == [{"name": "x", "datatype": "FP64", "shape": [-1, 3]}]
    assert {
        output["name"]: (output["datatype"], output["shape"]) for output in metadata["outputs"]
    } == {
        "predictions": ("INT64", [-1]),
        "decision_values": ("FP64", [-1, 3]),
        "scores": ("FP64", [-1, 3]),
        "probabilities": ("FP64", [-1, 3]),
    }
    assert client.get_model_metadata(penguins.job["model"])["inputs"][0]["datatype"] == "BYTES"


@pytest.mark.parametrize("dtype", [np.float64, np.float32, np.int16])
@pytest.mark.parametrize("binary", [False, True])
def test_a_triton_client_gets_the_same_answers(client, matrix, dtype, binary):
    x = (2 * X).astype(dtype)
    expected = ok(matrix.ask(x.tolist(), decision_values=True))
    names = ("predictions", "decision_values", "probabilities")
    result = client.infer(
        matrix.job["model"],
        [tensor("x", x, binary)],
        model_version="1",
        outputs=[triton.InferRequestedOutput(name, binary_data=binary) for name in names],
        request_id="42",
    )
    assert result.get_response()["id"] == "42"
    for name in names:
        assert result.as_numpy(name) == pytest.approx(np.array(expected[name]), abs=1e-5)


@pytest.mark.parametrize("binary", [False, True])
def test_a_table_goes_as_text_or_as_an_input_for_each_column(client, penguins, binary):
    as_text = np.array([["" if v is None else str(v) for v in row] for row in BIRDS], dtype=object)
    by_column = [
        tensor(name, as_text[:, [at]] if at in (0, 2, 5) else as_text[:, at].astype(float), binary)
        for at, name in enumerate(penguins.get()["features"])
    ]
    for inputs in ([tensor("x", as_text, binary)], by_column[::-1]):
        result = client.infer(penguins.job["model"], inputs, request_compression_algorithm="gzip")
        assert texts(result.as_numpy("predictions")) == ["Chinstrap", "Gentoo"]


@pytest.mark.parametrize(
    "training",
    [
        {"y": X.argmax(axis=1).tolist()},
        {"y": (X[:, 0] > 0).tolist(), "estimator": {"probability": True}},
        {"y": X.argmax(axis=1).tolist(), "estimator": {"type": "knn"}},
        {"y": X[:, 0].tolist(), "estimator": {"type": "rvr"}},
        {"estimator": {"type": "one_class"}},
    ],
)
def test_a_request_that_names_no_output_gets_all_that_the_metadata_lists(service, client, training):
    name = service.train(x=X.tolist(), validation="none", **training).job["model"]
    listed = client.get_model_metadata(name)["outputs"]
    inputs = [tensor("x", X, False)]
    whole = client.infer(name, inputs)
    assert [(o["name"], o["datatype"], o["shape"]) for o in whole.get_response()["outputs"]] == [
        (o["name"], o["datatype"], [len(X), *o["shape"][1:]]) for o in listed
    ]
    for output in (o["name"] for o in listed):
        alone = client.infer(name, inputs, outputs=[triton.InferRequestedOutput(output)])
        assert len(alone.get_response()["outputs"]) == 1
        assert np.array_equal(alone.as_numpy(output), whole.as_numpy(output))


def test_nested_data_any_input_name_and_warnings(service, penguins):
    rows = [["Atlantis", *BIRDS[0][1:]]]
    inputs = [{"name": "input-0", "shape": [1, 7], "datatype": "BYTES", "data": rows}]
    answer = ok(service.post(f"/v2/models/{penguins.ref}/infer", json={"inputs": inputs}))
    first = answer["outputs"][0]
    assert first == {
        "name": "predictions",
        "datatype": "BYTES",
        "shape": [1],
        "data": ["Chinstrap"],
    }
    assert json.loads(answer["parameters"]["warnings"])[0]["code"] == "unseen_category"


@pytest.mark.parametrize(
    ("change", "tail", "cause"),
    [
        ({"shape": [2, 3]}, b"", "3 values for the shape [2, 3]"),
        ({"shape": [3, 1]}, b"", "data[0] has 1 values, but needs 3"),
        ({"data": [1, 2, "3"]}, b"", "data[0][2] is '3', but must be a number"),
        ({"datatype": "FLOAT"}, b"", "datatype"),
        ({"data": None}, b"", "either data"),
        ({}, b"more", "no input claims"),
        ({"data": None, "parameters": {"binary_data_size": 24}}, bytes(23), "fewer bytes"),
        ({"data": None, "parameters": {"binary_data_size": 23}}, bytes(23), "whole number"),
        (
            {"data": None, "parameters": {"binary_data_size": 5}, "datatype": "BYTES"},
            b"\xff" * 5,
            "UTF-8",
        ),
    ],
)
def test_errors_have_the_protocols_shape(service, matrix, change, tail, cause):
    given = {"name": "x", "shape": [1, 3], "datatype": "FP64", "data": [1, 2, 3]} | change
    header = json.dumps({"inputs": [given]}).encode()
    response = service.post(
        f"/v2/models/{matrix.job['model']}/infer",
        content=header + tail,
        headers={"Inference-Header-Content-Length": str(len(header))},
    )
    assert (response.status_code, list(response.json())) == (400, ["error"])
    assert cause in response.json()["error"]


def test_unknown_models_and_outputs(client, matrix):
    inputs = [tensor("x", X, True)]
    with pytest.raises(InferenceServerException, match="no model 'nothing'"):
        client.infer("nothing", inputs)
    with pytest.raises(InferenceServerException, match="no output 'std'"):
        client.infer(matrix.job["model"], inputs, outputs=[triton.InferRequestedOutput("std")])
