"""What the library needs of a device."""

from abc import ABC, abstractmethod
from contextlib import AbstractContextManager
from typing import Any, NamedTuple, TypeAlias

from numpy.typing import DTypeLike, NDArray

from maxmargin.kernels.families import Kernel

Array: TypeAlias = Any  # on the device, and C-ordered

MAX_SHORT_ROW = 64  # features, up to which a row fits a thread's registers
N_BUCKETS = 2039  # more than a working set has members; prime, so that no period of the rows fits
MAY_RISE, MAY_FALL = 1, 2  # a variable's sides add up from these


class Panel(NamedTuple):
    """Centred rows and their squared lengths, in one precision."""

    values: Array
    norms: Array

    def take(self, rows: Array) -> "Panel":
        return Panel(self.values.take(rows, axis=0), self.norms.take(rows))


class Device(ABC):
    """Rows and variables are named by arrays of int32, and `sums` are float64."""

    name: str
    xp: Any  # its array library

    @abstractmethod
    def working(self) -> AbstractContextManager[object]:
        """All its use goes within this, which turns its errors into ours. On leaving, the work is
        done, so other threads may read the results."""

    @abstractmethod
    def free_bytes(self) -> int: ...

    @abstractmethod
    def release_memory(self) -> None:
        """Give back what no array uses."""

    @abstractmethod
    def upload(self, values: NDArray[Any]) -> Array: ...

    @abstractmethod
    def download(self, values: Array, out: NDArray[Any] | None = None) -> NDArray[Any]: ...

    @abstractmethod
    def host_array(self, size: int, dtype: DTypeLike) -> NDArray[Any]:
        """Memory to download into quickly, aligned for the vector code."""

    @abstractmethod
    def finish(self, kernel: Kernel, products: Array, norms: Array, other_norms: Array) -> None:
        """Turn a matrix of dot products into kernel values, in place."""

    @abstractmethod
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
        """sums[t] += Σⱼ weights[j] · k(source[terms[j]], target[targets[t]]), for short rows."""

    @abstractmethod
    def add_stored(
        self, matrix: Array, terms: Array, weights: Array, targets: Array, sums: Array
    ) -> None:
        """sums[t] += Σⱼ weights[j] · matrix[terms[j], targets[t]]"""

    @abstractmethod
    def tile_short(self, kernel: Kernel, panel: Panel, members: Array, out: Array) -> None:
        """The members' kernel matrix, for short rows. Further columns of `out` get 0."""

    @abstractmethod
    def tile_stored(self, matrix: Array, members: Array, out: Array) -> None:
        """Likewise, from the upper half of a matrix, since SMO needs it exactly symmetric."""

    @abstractmethod
    def shortlist(self, gradient: Array, sides: Array, boundary: int, members: Array) -> Array:
        """Variables that include the worst violators, as rows of a number and its gradient.

        The groups before and from the boundary are each dealt out in turn into at most `N_BUCKETS`
        buckets. A bucket gives two rows: its lowest gradient that may rise, and its highest that
        may fall. The earliest wins a tie, also among those that may not. The members follow.
        """
