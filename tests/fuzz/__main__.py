"""Feeds our own parsers mutated input with atheris. For Linux on x86-64.

python -m tests.fuzz [--seconds N] [TARGET ...]

A target fails if it crashes, hangs, raises an error that is not ours, or disagrees with its oracle.
Corpora and failing inputs are kept in build/fuzz, so a run goes on from the one before.
"""

import argparse
import importlib
import subprocess
import sys
from pathlib import Path

TARGETS = ("libsvm_data", "libsvm_model", "tables", "dates", "tensors")
FOLDER = Path("build/fuzz")
HANG_S = 20
MAX_INPUT_BYTES = 2048


def fuzz(name, seconds):
    """Never returns: libFuzzer ends the process."""
    import atheris

    with atheris.instrument_imports(include=["maxmargin", "maxmargin_service", "tests"]):
        target = importlib.import_module(f"tests.fuzz.{name}")
    corpus = FOLDER / name
    corpus.mkdir(parents=True, exist_ok=True)
    for number, seed in enumerate(target.SEEDS):
        (corpus / f"seed-{number}").write_bytes(seed)
    words = corpus.with_suffix(".dict")
    spelled = ("".join(f"\\x{byte:02x}" for byte in word.encode()) for word in target.WORDS)
    words.write_text("".join(f'"{word}"\n' for word in spelled))
    flags = {
        "max_total_time": seconds,
        "timeout": HANG_S,
        "max_len": MAX_INPUT_BYTES,
        "dict": words,
        "artifact_prefix": f"{corpus}-",
        "verbosity": 0,
        "print_final_stats": 1,
    }
    atheris.Setup([name, *(f"-{k}={v}" for k, v in flags.items()), str(corpus)], target.check)
    atheris.Fuzz()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("targets", nargs="*", help=f"{', '.join(TARGETS)}; by default all")
    parser.add_argument("--seconds", type=int, default=600, help="for each target")
    arguments = parser.parse_args()
    if unknown := set(arguments.targets) - set(TARGETS):
        parser.error(f"there is no target {unknown.pop()}")
    if len(arguments.targets) == 1:
        fuzz(arguments.targets[0], arguments.seconds)
    command = [sys.executable, "-m", "tests.fuzz", f"--seconds={arguments.seconds}"]
    failed = [name for name in arguments.targets or TARGETS if subprocess.call([*command, name])]
    return f"Failed: {', '.join(failed)}" if failed else 0


sys.exit(main())
