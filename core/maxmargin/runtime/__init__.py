"""How work is run: the one thread pool, and the one rule for the size of a chunk."""

import os

PREFIX = "MAXMARGIN_"  # of every environment variable

# onnxruntime's official builds report to Microsoft unless this is set before they start. Importing
# maxmargin runs this first, so it also covers packages that import onnxruntime, and subprocesses.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
