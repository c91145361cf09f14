import numpy as np
import pytest

from tests.core import oracles
from tests.service.harness import PATIENCE_S, PENGUINS, npz, ok


def test_a_compressed_version_serves_exports_and_reports_its_agreement(service):
    dataset = service.upload(PENGUINS)["id"]
    name = service.train(dataset=dataset, target="species").job["model"]
    path, wait = f"/v1/models/{name}", {"wait": PATIENCE_S}
    job = ok(service.post(f"{path}/compress", json={"n_vectors": 20}, params=wait))
    assert (job["status"], job["version"], job["dataset"]) == ("succeeded", 2, dataset)
    result, version = ok(service.get(f"/v1/jobs/{job['id']}/result")), ok(service.get(path))
    assert (result["n_vectors"], result["rows"], result["agreement"] > 0.9) == (20, "dataset", True)
    assert (version["n_support_vectors"], version["compresses"]) == (20, 1)
    assert ok(service.get(f"{path}/metrics"))["compression"]["agreement"] == result["agreement"]
    body = {"instances": [["Biscoe", 48, 15, 220, 5500, None, 2008]]}
    assert ok(service.post(f"{path}/predict", json=body))["predictions"] == ["Gentoo"]
    for more in ({}, {"by": "columns"}):
        ok(service.post(f"{path}/explain", json=body | more))
    for part in ("support-vectors", "machines", "importance", "export?format=maxmargin"):
        assert service.get(f"{path}/{part}").status_code == 200, part
    refused = service.post(f"{path}/compress", json={"n_vectors": 20})
    assert (refused.status_code, refused.json()["code"]) == (422, "not_compressible")


@pytest.mark.parametrize("exported", ["onnx", "libsvm"])
def test_auto_and_compression_without_the_data_set(service, exported):
    x, y = oracles.classification(0, 900, 3, n_classes=3)
    dataset = service.upload(npz(x=x, y=y + len(exported)))["id"]
    trained = service.train(dataset=dataset, estimator={"n_components": "auto"})
    path = f"/v1/models/{trained.job['model']}"
    assert ok(service.get(path))["estimator"]["n_components"] in (128, 256, 512)
    service.request("DELETE", f"/v1/datasets/{dataset}")
    job = ok(service.post(f"{path}/compress", json={"n_vectors": 60}, params={"wait": PATIENCE_S}))
    assert ok(service.get(f"/v1/jobs/{job['id']}/metrics"))["rows"] == "vectors"
    after = ok(service.post(f"{path}/predict", json={"instances": x.tolist()}))["predictions"]
    assert np.mean(np.equal(after, trained.predict(x.tolist()))) > 0.9
    assert service.get(f"{path}/export", params={"format": exported}).status_code == 200
