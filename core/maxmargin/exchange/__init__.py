"""Models in other programs' formats.

`onnx_file` writes a graph of standard operators, and `libsvm_export` a LIBSVM model file. In the
other direction, `libsvm_import` reads such a file, and `sklearn` converts a fitted pipeline.
`imported_estimators` keeps those programs' rules of prediction where they differ from ours.
"""
