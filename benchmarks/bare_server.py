"""The fastest way known to serve a model from Python: ONNX Runtime behind Granian, with no checks.

`serving.py` starts it in a folder that has `model.onnx`.
"""

import os
from typing import Any

os.environ["ORT_DISABLE_TELEMETRY"] = "1"

import numpy as np
import onnxruntime  # type: ignore[import-untyped]
import orjson

SESSION = onnxruntime.InferenceSession("model.onnx")
LABEL = [SESSION.get_outputs()[0].name]
HEADERS = [("content-type", "application/json")]


async def app(scope: Any, protocol: Any) -> None:
    answer = {}
    if scope.method == "POST":
        rows = np.array(orjson.loads(await protocol.read())["instances"], np.float32)
        answer["predictions"] = SESSION.run(LABEL, {"X": rows})[0].tolist()
    protocol.write_bytes(200, HEADERS, orjson.dumps(answer))
