"""The parts of an ONNX graph, which `onnx_file` writes."""
