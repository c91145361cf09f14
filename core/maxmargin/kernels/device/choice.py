"""What goes to the GPU, for each value of the parameter `device`."""

from maxmargin.data.matrices import Matrix, is_sparse
from maxmargin.errors import DeviceError, Notice
from maxmargin.kernels.device import cuda
from maxmargin.kernels.device.base import Device
from maxmargin.kernels.families import Kernel
from maxmargin.kernels.tiles import DOT_PRODUCT_KINDS

DEVICES = ("cpu", "cuda", "auto")
# Multiply-adds from which "auto" takes the GPU. A fit counts its largest machine's Gram matrix.
FIT_FROM_COST = 1e10
PREDICTION_FROM_COST = 2e9
MACHINES_AT_ONCE = [8]


def obstacle(kernel: Kernel, x: Matrix) -> str | None:
    """Why these rows' kernel values must come from the CPU, if they must."""
    if kernel.name not in DOT_PRODUCT_KINDS:
        return f"the {kernel.name} kernel is not computed from dot products"
    return "the rows are a sparse matrix" if is_sparse(x) else None


def usable_device(asked: str, *, gains: bool = True) -> Device | None:
    """None for the CPU. `gains` says whether the work is large enough for a GPU."""
    if asked == "cuda":
        return cuda.gpu()
    try:
        return cuda.gpu() if asked == "auto" and gains else None
    except DeviceError:
        return None


def ran_on_cpu(cause: str) -> Notice:
    return Notice(code="gpu_unused", detail=f"This ran on the CPU, not the GPU: {cause}.")
