"""Writes the results, and the machine that gave them, between two markers in a Markdown file."""

import platform
import time
from contextlib import suppress
from importlib import metadata
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.timing import THREADS, Clock, finish

START, END = "<!-- suite:start -->", "<!-- suite:end -->"
PACKAGES = ("numpy", "scikit-learn", "scikit-learn-intelex", "liblinear-multicore")
GEMM_SIZE = 3072


def describe_machine() -> dict[str, Any]:
    from maxmargin.kernels.tiles import current_path

    name, cpuinfo, versions = platform.processor(), Path("/proc/cpuinfo"), []
    for line in cpuinfo.read_text().splitlines() if cpuinfo.exists() else []:
        if line.startswith("model name"):
            name = line.partition(":")[2].strip()
    for package in PACKAGES:
        with suppress(metadata.PackageNotFoundError):
            versions.append(f"{package} {metadata.version(package)}")
    rate = finish(_gemm_rate).outcome
    return {"cpu": name, "path": current_path(), "versions": versions, "gemm_rate": rate}


def _gemm_rate(clock: Clock) -> float:
    """The best of several products, in float32 multiply-adds a second."""
    matrix, seconds = np.ones((GEMM_SIZE, GEMM_SIZE), np.float32), []
    with clock.timed():
        for _ in range(5):
            started = time.perf_counter()
            matrix @ matrix
            seconds.append(time.perf_counter() - started)
    return GEMM_SIZE**3 / min(seconds)


def tables(machine: dict[str, Any], rows: list[dict[str, Any]]) -> str:
    """Rows may come from several runs, so each has the GEMM rate that its own run measured."""
    rates = sorted({round(2e-9 * row["gemm_rate"]) for row in rows})
    span = f"{rates[0]} to {rates[-1]}" if len(rates) > 1 else str(rates[0])
    lines = [
        f"{THREADS} cores of {machine['cpu']}, vector path `{machine['path']}`. NumPy's float32 "
        f"GEMM reaches {span} GFLOP/s on them.",
        f"Python {platform.python_version()}, {', '.join(machine['versions'])}.",
        "",
        "| Work | Ours, s | Peer, s | Ratio | Fastest peer | Peak MB, ours / peer "
        "| Share of GEMM |",
        "|---" * 7 + "|",
        *(_race_line(row) for row in rows if "peer" in row),
    ]
    if bounds := [row for row in rows if "holds" in row]:
        lines += ["", "| Bound | Holds | Measured |", "|---|---|---|"]
        lines += [
            _line(r["title"], "yes" if r["holds"] else "**no**", r["finding"]) for r in bounds
        ]
    return "\n".join(lines)


def _race_line(row: dict[str, Any]) -> str:
    ratio, work = row["peer_seconds"] / row["seconds"], row["multiply_adds"]
    return _line(
        row["title"],
        f"{row['seconds']:.3g}",
        f"{row['peer_seconds']:.3g}",
        f"{ratio:.1f}×" if row["counts"] else "does not count",
        row["peer"],
        f"{row['peak_mb']:,.0f} / {row['peer_peak_mb']:,.0f}",
        "" if work is None else f"{work / row['seconds'] / row['gemm_rate']:.0%}",
    )


def _line(*cells: str) -> str:
    return f"| {' | '.join(cells)} |"


def write(page: Path, text: str) -> None:
    before, _, rest = page.read_text().partition(START)
    page.write_text(f"{before}{START}\n{text}\n{END}{rest.partition(END)[2]}")
