"""The setting MAXMARGIN_DEVICE, with a GPU and without."""

import numpy as np
import pytest

from tests.core import oracles
from tests.service.harness import PATIENCE_S, TWO_POINTS, codes, npz, ok

WITHOUT_GPU = ["env", "CUDA_VISIBLE_DEVICES="]


@pytest.mark.parametrize("command", [["worker"], ["serve", "--port", "0"]])
def test_cuda_without_a_gpu_stops_the_start(own_service, command):
    own_service.settings["device"], own_service.launcher = "CUDA", WITHOUT_GPU
    assert own_service.spawn(*command).wait(PATIENCE_S) != 0
    assert "MAXMARGIN_DEVICE is cuda. No GPU can be used." in own_service.log
    assert "Traceback" not in own_service.log


def test_auto_without_a_gpu_says_so_and_trains(own_service):
    own_service.settings["device"], own_service.launcher = "auto", WITHOUT_GPU
    version = own_service.start().train(**TWO_POINTS)
    assert version.predict([[0, 0], [3, 3]]) == [-1, 1]
    assert "gpu_unused" not in codes(version.job)
    assert "Jobs run on the CPU. No GPU can be used." in own_service.log


@pytest.mark.gpu
def test_jobs_run_on_the_gpu_and_survive_its_limits(own_service):
    own_service.settings["device"] = "cuda"
    own_service.launcher = ["env", f"CUPY_GPU_MEMORY_LIMIT={300 << 20}"]
    service = own_service.start()
    x, y = oracles.classification(0, 4000, 100, n_classes=3)
    dataset = service.upload(npz(x=x, y=y))["id"]
    version = service.train(dataset=dataset, search="auto")
    evaluated = version.run("evaluate", dataset=dataset)
    assert "gpu_unused" not in codes(version.job) + codes(evaluated)
    served = np.mean(np.array(version.predict(x.tolist())) == y)  # by the CPU
    assert evaluated["result"]["accuracy"] == pytest.approx(served, abs=1e-3)
    assert "Jobs can use the GPU: NVIDIA" in service.log

    on_cpu = service.train(dataset=dataset, estimator={"kernel": "laplacian"}, validation="none")
    assert "gpu_unused" in codes(on_cpu.job)
    assert "gpu_unused" in codes(on_cpu.run("score", dataset=dataset))

    endless = service.submit_endless()["id"]
    service.await_fit(endless)
    service.cancel(endless)
    assert service.job(endless, wait=PATIENCE_S)["status"] == "cancelled"

    wide = np.random.default_rng(0).random((12_000, 3000), np.float32)
    dataset = service.upload(npz(x=wide, y=wide[:, 0] > 0.5))["id"]
    failed = ok(service.submit(dataset=dataset, validation="none", wait=PATIENCE_S))
    assert failed["error"]["code"] == "out_of_device_memory"
    assert service.train(**TWO_POINTS).predict([[3, 3]]) == [1]
    assert "Traceback" not in service.log
