"""Very many machines, held column by column. As objects, each would take some 2 kB more."""

import threading
from collections.abc import Sequence
from typing import Any, Self, cast, overload

import numpy as np

from maxmargin.data.matrices import Indices
from maxmargin.fitted.machine import COLUMNS, NUMBERS, Machine
from maxmargin.fitted.multiclass import ClassPair
from maxmargin.solvers.certificate import Optimality

MIN_MACHINES = 10_000
SCALARS = ("pair", *NUMBERS)
CERTIFIED = tuple(Optimality.__annotations__)


def joined_column(machines: Sequence[Machine], name: str) -> Any:
    """`rows` or one of the machines' columns, machine after machine; None if they lack it."""
    if isinstance(machines, MachineTable):
        return machines.columns[name]
    parts = [getattr(machine, name) for machine in machines]
    return np.concatenate(parts) if parts and parts[0] is not None else None


def column_lengths(machines: Sequence[Machine]) -> Indices:
    if isinstance(machines, MachineTable):
        return machines.lengths
    return np.array([len(machine.rows) for machine in machines], dtype=np.intp)


class MachineTable(Sequence[Machine]):
    def __init__(self, columns: dict[str, Any], lengths: Indices, scalars: dict[str, Any]) -> None:
        """`scalars` have a value for each machine, by the name in it or in its certificate."""
        self.columns, self.lengths, self._scalars = columns, lengths, scalars
        self._starts = np.append(0, lengths.cumsum())

    @classmethod
    def of(cls, machines: Sequence[Machine]) -> Self:
        scalars = {name: _packed([getattr(m, name) for m in machines]) for name in SCALARS}
        certificates = [cast(dict[str, Any], machine.optimality) for machine in machines]
        scalars |= {key: _packed([each[key] for each in certificates]) for key in CERTIFIED}
        columns = {name: joined_column(machines, name) for name in ("rows", *COLUMNS)}
        return cls(columns, column_lengths(machines), scalars)

    @classmethod
    def joined(cls, tables: list[Self], order: Indices) -> Self:
        """`order` picks from all their machines, one table after another. It empties the tables."""
        lengths = np.concatenate([table.lengths for table in tables])
        starts, lengths = (lengths.cumsum() - lengths)[order], lengths[order]
        entries = np.arange(lengths.sum()) + (starts - lengths.cumsum() + lengths).repeat(lengths)
        columns = {}
        for name in ("rows", *COLUMNS):
            parts = [table.columns.pop(name) for table in tables]
            columns[name] = None if parts[0] is None else np.concatenate(parts)[entries]
        scalars = {
            name: np.concatenate([table._scalars[name] for table in tables])[order]
            for name in (*SCALARS, *CERTIFIED)
        }
        return cls(columns, lengths, scalars)

    def to_state(self) -> dict[str, Any]:
        """Returns all but the columns. A side is −1 for the rest of the classes."""
        pairs = self._scalars["pair"]
        sides = np.fromiter((-1 if side is None else side for pair in pairs for side in pair), int)
        numbers = {
            name: values.tolist() if values.dtype.hasobject else values
            for name, values in self._scalars.items()
            if name != "pair"
        }
        return {"n_support_vectors": self.lengths, "sides": sides.reshape(-1, 2), **numbers}

    @classmethod
    def from_state(cls, state: dict[str, Any], columns: dict[str, Any]) -> Self:
        pairs = [
            ClassPair(first, None if second < 0 else second)
            for first, second in state["sides"].tolist()
        ]
        scalars = {
            name: _packed(list(state[name])) for name in (*SCALARS, *CERTIFIED) if name != "pair"
        }
        return cls(columns, state["n_support_vectors"], {"pair": _packed(pairs), **scalars})

    def __len__(self) -> int:
        return len(self._starts) - 1

    @overload
    def __getitem__(self, at: int) -> Machine: ...
    @overload
    def __getitem__(self, at: slice) -> list[Machine]: ...
    def __getitem__(self, at: int | slice) -> Machine | list[Machine]:
        if isinstance(place := range(len(self))[at], range):
            return [self[number] for number in place]
        entries = slice(*self._starts[place : place + 2].tolist())
        optimality = {key: self._scalars[key].item(place) for key in CERTIFIED}
        return Machine(
            optimality=cast(Optimality, optimality),
            **{name: self._scalars[name].item(place) for name in SCALARS},
            **{
                name: values[entries] for name, values in self.columns.items() if values is not None
            },
        )


class MachineCollector(dict[int, Machine]):
    """A fit's results by number, which move into tables as they pile up. Unfinished ones stay."""

    def __init__(self) -> None:
        self._tables: list[MachineTable] = []
        self._numbers: list[int] = []
        self._n_left, self._lock = 0, threading.Lock()

    def __setitem__(self, number: int, machine: Machine) -> None:
        with self._lock:
            super().__setitem__(number, machine)
            if len(self) - self._n_left >= MIN_MACHINES:
                self._move(
                    [at for at in self if self[at].optimality["stop_reason"] != "time_limit"]
                )

    def in_order(self) -> Sequence[Machine]:
        if not self._tables:
            return [self[number] for number in range(len(self))]
        self._move(list(self))
        return MachineTable.joined(self._tables, np.argsort(self._numbers))

    def _move(self, numbers: list[int]) -> None:
        if numbers:
            self._tables.append(MachineTable.of(list(map(self.pop, numbers))))
            self._numbers += numbers
        self._n_left = len(self)


def _packed(values: list[Any]) -> Any:
    """Floats leave their objects, which would keep the memory around them from being freed."""
    are_floats = all(isinstance(value, float) for value in values)
    return np.fromiter(values, float if are_floats else object, len(values))
