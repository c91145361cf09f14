"""A solver's gradient on a device. In a round, only the working set and its candidates cross."""

from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from maxmargin.data.matrices import Floats
from maxmargin.kernels.device.base import MAY_FALL, MAY_RISE
from maxmargin.kernels.device.source import DeviceSource


class Point(Protocol):
    rows: NDArray[np.int32]
    lower: Floats
    upper: Floats
    boundary: int
    beta: Floats
    gradient: Floats


class DeviceGradient:
    """`members` are the variables in the last working set. Use it within `device.working()`."""

    def __init__(self, source: DeviceSource, point: Point, members: NDArray[np.int32]) -> None:
        self._source, self._rows = source, source.device_rows
        self._device = device = source.device
        self._panel = self._rows.panel(source.in_double)
        sides = np.int8(MAY_RISE) * (point.beta < point.upper)
        sides += np.int8(MAY_FALL) * (point.beta > point.lower)
        self._sides, self._values = device.upload(sides), device.upload(point.gradient)
        self._targets, self._boundary = device.upload(point.rows), point.boundary
        self._members = self._member_rows = device.upload(members)

    def shortlist(self) -> Floats:
        self._source.check()
        listed = self._device.shortlist(self._values, self._sides, self._boundary, self._members)
        return self._device.download(listed)

    def fetch_tile(self, members: NDArray[np.int32], out: NDArray[Any]) -> None:
        """Begin a round. `members` has a line of their numbers, and one of their rows."""
        device, source, both = self._device, self._source, self._device.upload(members)
        self._members, self._member_rows = both[0], both[1]
        tile = device.xp.empty(out.shape, out.dtype)
        if source.gram is not None:
            device.tile_stored(source.gram, self._member_rows, tile)
        elif self._rows.are_short:
            device.tile_short(self._rows.kernel, self._panel, self._member_rows, tile)
        else:
            taken, in_order = (
                self._panel.take(self._member_rows),
                np.arange(len(out), dtype=np.int32),
            )
            device.tile_stored(self._rows.values(taken, taken), device.upload(in_order), tile)
        device.download(tile, out)

    def update(self, moves: NDArray[Any]) -> None:
        """End the round. `moves` has a line of the members' steps, and one of their sides."""
        device, source, rows, panel = self._device, self._source, self._rows, self._panel
        terms, targets, sums, both = (
            self._member_rows,
            self._targets,
            self._values,
            device.upload(moves),
        )
        if source.gram is not None:
            device.add_stored(source.gram, terms, both[0], targets, sums)
        elif rows.are_short:
            device.add_short(rows.kernel, panel, terms, both[0], panel, targets, sums)
        else:
            moved = device.upload(np.flatnonzero(moves[0]))
            rows.add(terms.take(moved), both[0].take(moved), rows, targets, sums, source.check)
        self._sides[self._members] = both[1]

    def copy_to(self, gradient: Floats) -> None:
        self._device.download(self._values, gradient)
