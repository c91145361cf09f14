import pytest

from maxmargin.kernels.device import cuda
from tests.core.device.numpy_device import NumpyDevice


@pytest.fixture
def numpy_device(monkeypatch):
    """It stands in for the GPU."""
    device = NumpyDevice()
    monkeypatch.setattr(cuda, "_open", lambda: device)
    return device


@pytest.fixture(params=["numpy", pytest.param("cuda", marks=pytest.mark.gpu)])
def device(request):
    return request.getfixturevalue("numpy_device") if request.param == "numpy" else cuda.gpu()
