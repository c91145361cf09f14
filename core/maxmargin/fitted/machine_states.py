"""How a solution's machines are stored: listed or in a table, with their columns joined."""

from collections.abc import Sequence
from typing import Any

from maxmargin.fitted.machine import COLUMNS, KINDS, NUMBERS, Machine
from maxmargin.fitted.machine_table import MachineTable, joined_column
from maxmargin.fitted.multiclass import ClassPair
from maxmargin.states.arrays import Array
from maxmargin.states.shapes import Depending, Items, Nullable, Where

OPTIMALITY = {
    "converged": bool | None,
    "stop_reason": str,
    "iterations": int | None,
    **dict.fromkeys(("primal", "dual", "relative_gap", "kkt_violation"), float | None),
    "approximate": bool,
}
LISTED = {
    "sides": Nullable(Items(int | None, 2)),
    "n_support_vectors": Where(int, lambda count: count >= 0, "0 or more"),
    "optimality": OPTIMALITY,
    **NUMBERS,
}


def _for_each_machine(one: Any) -> Depending:
    return Depending(
        lambda it: Items(one, "machines") if isinstance(it, list) else Array("real", "machines")
    )


TABLE = {
    "n_support_vectors": Array("whole", "machines", low=0),
    "sides": Array("whole", "machines", 2, low=-1),
    **{name: _for_each_machine(one) for name, one in {**NUMBERS, **OPTIMALITY}.items()},
}
MACHINES = {
    "machines": Depending(lambda it: TABLE if isinstance(it, dict) else Items(LISTED, "machines")),
    "columns": {
        "rows": Nullable(Array("whole", "entries")),
        **dict.fromkeys(COLUMNS, Nullable(Array("real", "entries"))),
        "kinds": Nullable(Array("whole", "entries", low=0, below=len(KINDS))),
    },
}


def machines_to_state(machines: Sequence[Machine]) -> dict[str, Any]:
    return {
        "machines": machines.to_state()
        if isinstance(machines, MachineTable)
        else list(map(_listed, machines)),
        "columns": {name: joined_column(machines, name) for name in ("rows", *COLUMNS)},
    }


def _listed(machine: Machine) -> dict[str, Any]:
    return {
        "sides": machine.pair and list(machine.pair),
        **{name: getattr(machine, name) for name in NUMBERS},
        "intercept": float(machine.intercept),
        "n_support_vectors": len(machine.rows),
        "optimality": dict(machine.optimality),
    }


def machines_from_state(state: dict[str, Any]) -> Sequence[Machine]:
    if isinstance(state["machines"], dict):
        return MachineTable.from_state(state["machines"], state["columns"])
    columns = [(name, column) for name, column in state["columns"].items() if column is not None]
    machines, start = [], 0
    for one in state["machines"]:
        entries = slice(start, start := start + one["n_support_vectors"])
        fields = {name: column[entries] for name, column in columns}
        for name in NUMBERS:
            fields[name] = one[name]
        pair = one["sides"] and ClassPair(*one["sides"])
        machines.append(Machine(pair=pair, optimality=one["optimality"], **fields))
    return machines
