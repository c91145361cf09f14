"""onnxruntime reads its switch as it starts. Here it is stopped before that, so nothing is sent."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

from tests.tiny_encoder import write_encoder

WATCH = """
import os, sys

def watch(event, arguments):
    if event == "exec" and "/onnxruntime/" in getattr(arguments[0], "co_filename", ""):
        print(os.environ.get("ORT_DISABLE_TELEMETRY"), flush=True)
        os._exit(0)

sys.addaudithook(watch)
"""
EMBED = """
from maxmargin.preprocessing.text.sentence_encoder import encoders
encoders.open(sys.argv[1], encoders.source.digest_of(sys.argv[1]))
"""
PROGRAMS = {
    "an encoder": EMBED,
    "skl2onnx": "import maxmargin.svm, onnxruntime",
    "the tests": "import tests.conftest, onnxruntime",
    "the benchmarks": "import benchmarks.text, onnxruntime",
}


@pytest.mark.parametrize("name", PROGRAMS)
def test_telemetry_is_off_when_onnxruntime_is_imported(name, tmp_path):
    environment = {key: os.environ[key] for key in os.environ.keys() - {"ORT_DISABLE_TELEMETRY"}}
    command = [sys.executable, "-c", WATCH + PROGRAMS[name], write_encoder(tmp_path)]
    root = Path(__file__).parents[2]
    assert subprocess.check_output(command, env=environment, cwd=root, text=True) == "1\n"
