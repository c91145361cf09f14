"""An NVIDIA GPU, through CuPy, which compiles `cuda.cu` when it is first needed."""

import functools
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.resources import files
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from maxmargin.errors import DeviceError, DeviceMemoryError
from maxmargin.kernels.device.base import MAY_FALL, MAY_RISE, N_BUCKETS, Array, Device, Panel
from maxmargin.kernels.families import Kernel, make_kernel

LANES, WARPS = 32, 16  # a block's shape
TARGETS_PER_LANE = 2
BLOCK = (LANES, WARPS)
NO_KERNEL = make_kernel("linear")  # for the functions that use none

_OPENING = threading.Lock()


def gpu() -> Device:
    """Raises if there is none that works."""
    with _OPENING:
        found = _open()
    if isinstance(found, str):
        raise DeviceError(f"No GPU can be used. {found}")
    return found


@functools.cache
def _open() -> Device | str:
    try:
        import cupy
    except ModuleNotFoundError:
        return "CuPy is missing. Run pip install '.[gpu]' in the clone."
    except ImportError as error:
        return f"CuPy does not load ({' '.join(str(error).split())}). Install it again."
    try:
        device = Cuda(cupy)
        with device.working():  # the driver, the compiler and cuBLAS each fail only once used
            ones = cupy.ones((2, 2))
            device.finish(NO_KERNEL, ones @ ones, ones[0], ones[0])
    except Exception as error:  # each of them with errors of its own
        return f"{str(error).rstrip('.')}. Check that nvidia-smi lists it, with CUDA 13 or later."
    return device


def source_code(kernel_name: str, real: str, width: int) -> str:
    """The formulas are pasted in, since CuPy's cache would not notice a change to an include."""
    constants = {
        "KERNEL": f"MM_{kernel_name}",
        "real": real,
        "WIDTH": width,
        "LANES": LANES,
        "WARPS": WARPS,
        "TARGETS_PER_LANE": TARGETS_PER_LANE,
        "N_BUCKETS": N_BUCKETS,
        "MAY_RISE": MAY_RISE,
        "MAY_FALL": MAY_FALL,
    }
    folder = files("maxmargin.kernels")
    formulas = (folder / "simd" / "formulas.h").read_text("utf-8")
    code = (folder / "device" / "cuda.cu").read_text("utf-8")
    defined = "".join(f"#define {name} {value}\n" for name, value in constants.items())
    return defined + code.replace('#include "../simd/formulas.h"', formulas)


class Cuda(Device):
    """The first that CUDA lists. Each thread has a stream, and all share CuPy's memory pool."""

    def __init__(self, cupy: Any) -> None:
        self.xp = cupy
        self.name = cupy.cuda.runtime.getDeviceProperties(0)["name"].decode()
        self._pool, self._stream = cupy.get_default_memory_pool(), cupy.cuda.Stream.ptds
        self._function = functools.cache(self._compile)
        self._compiling = threading.Lock()

    def _compile(self, name: str, kernel_name: str, dtype: np.dtype[Any], width: int = 8) -> Any:
        code = source_code(kernel_name, "double" if dtype == np.float64 else "float", width)
        with self._compiling:  # so that the second thread finds it in CuPy's cache
            return self.xp.RawModule(code=code).get_function(name)

    @contextmanager
    def working(self) -> Iterator[None]:
        cuda = self.xp.cuda
        try:
            with cuda.Device(0), self._stream:
                yield
                self._stream.synchronize()
        except cuda.memory.OutOfMemoryError as error:
            raise DeviceMemoryError(
                f"The GPU's memory is too small for these rows. {error} Use fewer rows or columns, "
                'a larger GPU, or the device "cpu".'
            ) from None
        except RuntimeError as error:
            if not type(error).__module__.startswith("cupy"):
                raise
            raise DeviceError(f"The GPU failed: {error}.", code="device_failed") from error

    def free_bytes(self) -> int:
        free: int = self.xp.cuda.runtime.memGetInfo()[0] + self._pool.free_bytes()
        limit: int = self._pool.get_limit()
        return min(free, limit - self._pool.used_bytes()) if limit else free

    def release_memory(self) -> None:
        with self.working():
            self._pool.free_all_blocks()

    def upload(self, values: NDArray[Any]) -> Array:
        array = self.xp.empty(values.shape, values.dtype)
        array.set(np.ascontiguousarray(values))
        return array

    def download(self, values: Array, out: NDArray[Any] | None = None) -> NDArray[Any]:
        on_host: NDArray[Any] = values.get(out=out)
        return on_host

    def host_array(self, size: int, dtype: DTypeLike) -> NDArray[Any]:
        with self.working():
            memory = self.xp.cuda.alloc_pinned_memory(size * np.dtype(dtype).itemsize)
        return np.frombuffer(memory, dtype, size)

    def finish(self, kernel: Kernel, products: Array, norms: Array, other_norms: Array) -> None:
        given = (*_constants(kernel), products, norms, other_norms, *products.shape)
        function = self._function("finish", kernel.name, products.dtype)
        function(_grid(products.size, LANES * WARPS), BLOCK, given)

    def add_short(
        self,
        kernel: Kernel,
        source: Panel,
        terms: Array,
        weights: Array,
        target: Panel,
        targets: Array,
        sums: Array,
    ) -> None:
        given = (*source, terms, weights, len(terms), *target, targets, len(targets), sums)
        function = self._function("add_short", kernel.name, weights.dtype, source.values.shape[1])
        function(
            _grid(len(targets), LANES * TARGETS_PER_LANE), BLOCK, (*_constants(kernel), *given)
        )

    def add_stored(
        self, matrix: Array, terms: Array, weights: Array, targets: Array, sums: Array
    ) -> None:
        given = (matrix, matrix.shape[1], terms, weights, len(terms), targets, len(targets), sums)
        function = self._function("add_stored", NO_KERNEL.name, matrix.dtype)
        function(_grid(len(targets), LANES), BLOCK, given)

    def tile_short(self, kernel: Kernel, panel: Panel, members: Array, out: Array) -> None:
        given = (*_constants(kernel), *panel, members, out, *out.shape)
        function = self._function("tile_short", kernel.name, out.dtype, panel.values.shape[1])
        function(_grid(out.size, LANES * WARPS), BLOCK, given)

    def tile_stored(self, matrix: Array, members: Array, out: Array) -> None:
        given = (matrix, matrix.shape[1], members, out, *out.shape)
        function = self._function("tile_stored", NO_KERNEL.name, out.dtype)
        function(_grid(out.size, LANES * WARPS), BLOCK, given)

    def shortlist(self, gradient: Array, sides: Array, boundary: int, members: Array) -> Array:
        n_buckets = min(N_BUCKETS, boundary) + min(N_BUCKETS, len(gradient) - boundary)
        out = self.xp.empty((2 * n_buckets + len(members), 2))
        given = (gradient, sides, boundary, len(gradient), members, len(members), out)
        function = self._function("shortlist", NO_KERNEL.name, gradient.dtype)
        function(_grid(LANES * n_buckets + len(members), LANES * WARPS), BLOCK, given)
        return out


def _constants(kernel: Kernel) -> tuple[float, float, int]:
    return float(kernel.gamma), float(kernel.coef0), int(kernel.degree)


def _grid(n_items: int, per_block: int) -> tuple[int]:
    return (-(-n_items // per_block),)
